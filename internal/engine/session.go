package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/result"
	"github.com/toolpost/toolpost/internal/tracing"
	"github.com/toolpost/toolpost/internal/upstream"
)

// SessionOptions says who a session is for.
type SessionOptions struct {
	Source config.Source
	// Route is the audience: Shell, Library, Dashboard, Host or Chat.
	Route policy.Route
	// Name appears in the audit trail. Sessions of one name share running servers,
	// result handles and approvals. The shell and the dashboard have theirs per
	// workspace; anyone else without one gets a new one.
	Name string
	// Persistent keeps all that for the next session of the name, until it is idle.
	Persistent bool
	// Agent marks a shell that a coding agent runs, which counts as a model.
	Agent bool

	// Only fronts one server under its own names. Adhoc does so for an unsaved one.
	Only  string
	Adhoc *config.Entry
	// Servers, when not nil, are the only ones in reach.
	Servers []string
	// Confined keeps the workspace as the only root, whatever roots a host has.
	Confined bool
	// DefersTools says that the host searches tools itself, so auto exposure is direct.
	DefersTools bool
	// Lent is for another engine, which runs the gate itself.
	Lent bool
	// Fresh starts instances of the session's own. Stderr, if set, gets what they print.
	Fresh  bool
	Stderr io.Writer
}

// Caller is whoever waits for a call: it gets the progress, and is asked the
// server's questions and the gate's (see [approval.PromptOf]).
type Caller = upstream.Caller

// Visitor is the client of one stateless request.
type Visitor = upstream.Visitor

// Peer is the client behind a session, for what belongs to no one call.
type Peer interface {
	Caller
	// Changed says that tools, prompts or the state of a server may have changed. It must not block.
	Changed()
}

// Session is one caller's view of the servers. It follows edits to the config,
// and is safe for concurrent use.
type Session struct {
	engine  *Engine
	options SessionOptions
	owner   *owner
	tracer  *tracing.Tracer
	private string // the scope of instances that are this session's alone

	peer     atomic.Pointer[Peer]
	settings atomic.Pointer[settings]
	// generation counts the changes that outdate a view.
	generation atomic.Uint64
	view       atomic.Pointer[view]
	viewing    sync.Mutex

	reloading sync.Mutex
	toggles   map[string]bool // servers turned on or off for this session

	invitations sync.Map // a server's name to its *invitation

	closed bool // guarded by the engine's lock
}

// Open reads the caller's config and returns a session on it.
func (e *Engine) Open(options SessionOptions) (*Session, error) {
	options.Source.Dirs = home.Dirs{Config: cmp.Or(options.Source.Dirs.Config, e.options.Dirs.Config), State: e.options.Dirs.State}
	s := &Session{engine: e, options: options, toggles: map[string]bool{}}
	set, err := s.load(options.Source)
	if err != nil {
		return nil, e.masked(err)
	}
	s.settings.Store(set)
	if overHTTP := options.Route == policy.Host && options.Persistent; options.Fresh || options.Adhoc != nil && !overHTTP {
		s.private = rand.Text()
	}

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.life.Err() != nil {
		return nil, errClosed()
	}
	s.tracer = tracing.New(options.Source.Env)
	s.owner = e.joinOwnerLocked(sessionName(options, set.config.Workspace), options.Persistent)
	e.sessions[s] = true
	return s, nil
}

func sessionName(options SessionOptions, workspace string) string {
	switch {
	case options.Route == policy.Shell || options.Route == policy.Dashboard:
		return cmp.Or(options.Name, "shell") + "@" + workspace
	case options.Name != "":
		return options.Name
	default:
		return string(options.Route) + "-" + strings.ToLower(rand.Text()[:8])
	}
}

func errClosed() error {
	return fault.New(fault.Unavailable, "the session has ended").WithRetry(false)
}

// Close ends the session, and waits for the servers that end with it. Closing twice is safe.
func (s *Session) Close() {
	e := s.engine
	var stopping []*slot
	e.mu.Lock()
	if s.closed {
		e.mu.Unlock()
		return
	}
	s.closed = true
	delete(e.sessions, s)
	for _, m := range s.settings.Load().members {
		if sl := m.slot.Swap(nil); sl != nil && e.releaseLocked(s, sl) {
			e.background.Go(sl.instance.Close)
			stopping = append(stopping, sl)
		}
	}
	e.leaveOwnerLocked(s.owner)
	e.mu.Unlock()

	for _, sl := range stopping {
		<-sl.gone
	}
	if err := s.tracer.Close(); err != nil {
		e.warn("cannot export traces: " + err.Error())
	}
}

// Attach names the client behind the session. Call it before the first listing
// or call, since a server is offered the capabilities that the client has.
func (s *Session) Attach(peer Peer) { s.peer.Store(&peer) }

// Engine returns the engine that the session is on.
func (s *Session) Engine() *Engine { return s.engine }

// Options returns what the session was opened with.
func (s *Session) Options() SessionOptions { return s.options }

// Name returns the session's name in the audit trail.
func (s *Session) Name() string { return s.owner.name }

// Config returns the settings in force.
func (s *Session) Config() *config.Config { return s.settings.Load().config }

// Results returns the store of the session's shortened results.
func (s *Session) Results() *result.Store { return s.owner.results }

// FrontsOne reports whether the session shows one server under its own names.
func (s *Session) FrontsOne() bool { return s.options.Only != "" || s.options.Adhoc != nil }

func (s *Session) forModel() bool {
	return s.options.Route == policy.Host || s.options.Route == policy.Chat || s.options.Agent
}

// client returns the session's peer, or a stand-in that can be asked nothing.
func (s *Session) client() Peer {
	if peer := s.peer.Load(); peer != nil {
		return *peer
	}
	return nobody{s}
}

// outdate says that the settings or a catalogue changed.
func (s *Session) outdate() {
	s.generation.Add(1)
	s.client().Changed()
}

// RootsChanged passes on a host's notice to the servers that take their roots from it.
func (s *Session) RootsChanged(ctx context.Context) {
	for _, m := range s.settings.Load().members {
		if sl := m.slot.Load(); sl != nil && s.lendsRoots(m.server) {
			sl.instance.RootsChanged(ctx)
		}
	}
}

// nobody is the caller that takes no news and answers nothing.
type nobody struct{ session *Session }

func (n nobody) Client() any                { return n.session }
func (nobody) Capabilities() rawjson.Value  { return nil }
func (nobody) LogLevel() string             { return "" }
func (nobody) Notify(string, rawjson.Value) {}
func (nobody) Changed()                     {}
func (nobody) Answer(context.Context, []protocol.Input) ([]rawjson.Value, error) {
	return nil, fault.New(fault.Failed, "there is nobody to ask")
}
