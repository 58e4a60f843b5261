package httpgate

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/token"
)

// limits bounds what one token may hold, so that it cannot starve another.
type limits struct {
	body     int64 // bytes in one
	bodies   int64 // bytes in all that are in flight
	requests int64 // in flight
	sessions int64
	// idle is how long a session lasts with no request or stream open.
	idle time.Duration
	// idleWhenFull is the same, once a new session needs the place.
	idleWhenFull time.Duration
}

var defaultLimits = limits{
	body: jsonrpc.MaxMessage, bodies: 2 * jsonrpc.MaxMessage, requests: 1024, sessions: 512,
	idle: 30 * time.Minute, idleWhenFull: time.Minute,
}

// tenant is everything that one token holds.
type tenant struct {
	server *Server
	token  token.Token
	name   string // of its sessions in the engine, and so in the audit trail
	life   context.Context
	end    context.CancelFunc
	close  func() // waits for the first call to it

	requests, bodies atomic.Int64

	opening sync.Mutex // held while a conversation is opened, which reads files
	tools   gateway.ToolSet

	mu            sync.Mutex
	conversations map[address]*conversation
}

// address finds a conversation of a token.
type address struct {
	server  string // from the path, or ""
	session string // "" for the modern era
}

// conversation is one legacy MCP session, or all modern requests to one path.
type conversation struct {
	*gateway.Conn
	session *engine.Session
	address address
	life    context.Context
	close   func()

	// Guarded by the tenant's lock.
	users      int
	lastUse    time.Time
	stream     *answer
	dropStream context.CancelFunc
}

func (s *Server) allTenants(yield func(*tenant) bool) {
	s.tenants.Range(func(_, t any) bool { return yield(t.(*tenant)) })
}

// join admits a token on its first request.
func (s *Server) join(id token.ID) (*tenant, *refusal) {
	t := &tenant{server: s, name: "http", conversations: map[address]*conversation{}}
	if s.options.Tokens != nil {
		var ok bool
		if t.token, ok = s.options.Tokens.Get(id); !ok {
			return nil, invalidToken()
		}
		t.name = "token:" + t.token.Name
	}
	for earlier := range s.allTenants {
		if earlier.name == t.name && earlier.token.ID != id { // revoked, and its state is not the new one's to have
			earlier.close()
		}
	}
	s.joining.Lock()
	defer s.joining.Unlock()
	if other, ok := s.tenants.Load(id); ok {
		return other.(*tenant), nil
	}
	if s.draining.Err() != nil {
		return nil, shuttingDown()
	}
	t.life, t.end = context.WithCancel(context.Background())
	t.close = sync.OnceFunc(t.leave)
	s.tenants.Store(id, t)
	return t, nil
}

// leave cancels the token's calls, and stops its servers.
func (t *tenant) leave() {
	t.end()
	t.opening.Lock()
	defer t.opening.Unlock()
	var closing sync.WaitGroup
	for _, c := range t.remove(func(*conversation) bool { return true }) {
		closing.Go(c.close)
	}
	closing.Wait()
	t.server.options.Engine.Forget(t.name)
	t.server.tenants.Delete(t.token.ID)
}

func (t *tenant) drain(ctx context.Context) {
	var draining sync.WaitGroup
	for _, c := range t.all() {
		draining.Go(func() { c.Drain(ctx) })
	}
	draining.Wait()
}

// sweep ends what revoked tokens hold, and the conversations that are idle.
func (s *Server) sweep() {
	for t := range s.allTenants {
		if s.options.Tokens != nil && t.life.Err() == nil && !s.options.Tokens.Holds(t.token.ID) {
			t.end()
			s.background.Go(t.close)
		}
		for _, c := range t.remove(func(c *conversation) bool { return c.idleFor(s.limits.idle) }) {
			s.background.Go(c.close)
		}
	}
}

func (c *conversation) idleFor(d time.Duration) bool {
	return c.users == 0 && time.Since(c.lastUse) >= d
}

func (t *tenant) all() []*conversation {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.conversations))
}

func (t *tenant) sessions() int64 {
	return int64(len(slices.DeleteFunc(t.all(), func(c *conversation) bool { return c.address.session == "" })))
}

// remove takes out the conversations that match, which the caller must close.
func (t *tenant) remove(match func(*conversation) bool) (removed []*conversation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for at, c := range t.conversations {
		if match(c) {
			delete(t.conversations, at)
			removed = append(removed, c)
		}
	}
	return removed
}

// use returns a conversation, or nil. It does not expire until it is released.
func (t *tenant) use(at address) *conversation {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.conversations[at]
	if c != nil {
		c.users++
	}
	return c
}

func (t *tenant) release(c *conversation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.users, c.lastUse = c.users-1, time.Now()
}

// stateless returns, in use, the conversation that the token's modern requests share.
func (t *tenant) stateless(server string) (*conversation, *refusal) {
	if c := t.use(address{server: server}); c != nil {
		return c, nil
	}
	return t.open(address{server: server})
}

// begin returns a new legacy session, in use.
func (t *tenant) begin(server string) (*conversation, *refusal) {
	return t.open(address{server: server, session: rand.Text()})
}

func (t *tenant) open(at address) (*conversation, *refusal) {
	t.opening.Lock()
	defer t.opening.Unlock()
	switch c := t.use(at); {
	case c != nil:
		return c, nil
	case t.server.draining.Err() != nil:
		return nil, shuttingDown()
	case t.life.Err() != nil:
		return nil, invalidToken()
	case at.session != "" && !t.makeRoom():
		return nil, tooMany(t.server.limits.sessions, "sessions")
	}
	c, err := t.connect(at)
	switch {
	case fault.Is(err, fault.NotFound):
		return nil, refuse(http.StatusNotFound, badRequest, fault.From(err))
	case err != nil:
		return nil, refuse(http.StatusServiceUnavailable, unavailable, fault.From(err))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.conversations[at] = c
	return c, nil
}

// makeRoom reports whether there is place for a session. Many clients leave without ending theirs.
func (t *tenant) makeRoom() bool {
	limits := t.server.limits
	if t.sessions() < limits.sessions {
		return true
	}
	abandoned := t.remove(func(c *conversation) bool { return c.address.session != "" && c.idleFor(limits.idleWhenFull) })
	for _, c := range abandoned {
		c.close()
	}
	return abandoned != nil
}

// connect opens a session of the engine with the token's name and reach.
func (t *tenant) connect(at address) (*conversation, error) {
	gate := t.server.options
	options := gate.Session
	if at.server != "" && at.server != options.Only && (options.Only != "" || options.Adhoc != nil || gate.Tools != nil) {
		return nil, fault.New(fault.NotFound, "this gateway does not serve %q", at.server).WithHint("use the path %s", Path)
	}
	if info, err := os.Stat(t.token.Workspace); t.token.Workspace != "" && (err != nil || !info.IsDir()) {
		return nil, fault.New(fault.Config, "the token's workspace %s is not a folder", t.token.Workspace).WithHint("restore it, or make another token")
	}
	options.Route, options.Name, options.Persistent, options.Servers = policy.Host, t.name, true, t.token.Servers
	options.Only = cmp.Or(at.server, options.Only)
	if t.token.Workspace != "" {
		options.Source.Dir, options.Source.Exact, options.Confined = t.token.Workspace, true, true
	}
	if gate.Tools != nil {
		if options.Servers = []string{}; t.tools == nil {
			tools, err := gate.Tools(t.life, t.token)
			if err != nil {
				return nil, gate.Engine.Masked(err)
			}
			t.tools = tools
		}
	}
	session, err := gate.Engine.Open(options)
	if err != nil {
		return nil, err
	}
	life, end := context.WithCancel(t.life)
	conn := gateway.NewConn(session, gateway.Options{Tools: t.tools, Stateless: at.session == "", InFlight: t.server.options.InFlight})
	return &conversation{Conn: conn, session: session, address: at, life: life, users: 1, close: func() {
		end()
		conn.Close()
		session.Close()
	}}, nil
}
