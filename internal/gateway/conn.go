// Package gateway serves an engine's session to an MCP client, in either era of the protocol.
//
// Start with [Serve] for a byte stream such as stdio. A [Conn] is one client's
// conversation, whatever carries it. It translates requests into engine calls and
// results into the client's era; what may be called is for the engine to decide.
package gateway

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// maxInFlight bounds the requests of one client that are being worked on.
const maxInFlight = 4096

// Sink takes messages for a client without blocking, as a [jsonrpc.Writer] does.
type Sink interface {
	// SendLatest queues m. With a key, a later message may replace it.
	SendLatest(key string, m *jsonrpc.Message) error
}

// Inspector is a [Sink] whose carrier has rules of its own for a tool call.
type Inspector interface {
	// InspectCall returns the *jsonrpc.Error with which the call is refused, or nil.
	InspectCall(inputSchema, arguments rawjson.Value) error
}

// ToolSet is the tools that a client gets.
type ToolSet interface {
	Declarations(ctx context.Context) []rawjson.Value
	Call(ctx context.Context, call engine.Call) (rawjson.Value, error)
}

// Options adjusts a [Conn].
type Options struct {
	// Tools, when set, is served in place of everything that the session has.
	Tools ToolSet
	// Stateless is for the modern era over HTTP, where requests come from any number
	// of clients and each is cancelled by its context alone.
	Stateless bool
	// Linger is how long [Serve] lets calls finish after its input has ended.
	Linger time.Duration
	// InFlight, when set, is told as each tool call begins (1) and ends (-1).
	InFlight func(change int32)
}

// Conn is one client's conversation. It is safe for concurrent use.
type Conn struct {
	session *engine.Session
	options Options
	tools   ToolSet
	queue   *engine.Queue // nil unless requests come on one stream, and so have an order

	life    context.Context
	end     context.CancelFunc
	open    context.Context // ends when no new request is taken
	shut    context.CancelFunc
	working sync.WaitGroup // requests that have been accepted
	helpers sync.WaitGroup // goroutines that end with life
	asked   jsonrpc.Calls[struct{}]
	changes chan struct{}

	watching atomic.Int32 // subscriptions to resources
	client   atomic.Pointer[client]
	locating atomic.Pointer[chan struct{}] // closed once the host's root is known

	mu        sync.Mutex
	stream    Sink                        // for what belongs to no request; may be nil
	missed    map[string]*jsonrpc.Message // news that waits for a stream
	inFlight  map[string]context.CancelFunc
	parked    map[string]*parkedCall
	listeners map[*listener]bool
	// subscriptions holds the way to end each of a legacy client's, by URI.
	subscriptions map[string]func()
	announced     map[string]string // a digest of each list, by its notification
}

// client is what a client has said of itself.
type client struct {
	initialized  bool // it speaks the legacy era
	capabilities rawjson.Value
	logLevel     string
}

// NewConn begins a conversation on a session, which the caller closes after the Conn.
func NewConn(session *engine.Session, options Options) *Conn {
	c := &Conn{
		session: session, options: options, tools: options.Tools, changes: make(chan struct{}, 1),
		inFlight: map[string]context.CancelFunc{}, parked: map[string]*parkedCall{}, listeners: map[*listener]bool{},
		subscriptions: map[string]func(){}, announced: map[string]string{},
	}
	if c.tools == nil {
		c.tools = session
	}
	c.life, c.end = context.WithCancel(context.Background())
	c.open, c.shut = context.WithCancel(c.life)
	c.client.Store(&client{})
	session.Attach(peer{c})
	c.helpers.Go(c.announce)
	return c
}

// SetStream names the way to the client for what belongs to no request. nil is none.
func (c *Conn) SetStream(stream Sink) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stream = stream; stream != nil {
		for key, m := range c.missed {
			_ = stream.SendLatest(key, m)
		}
		c.missed = nil
	}
}

// Accept takes the next message from the client. For a request it returns the work,
// which the caller must run: that sends all about the request to out, the response last,
// unless ctx ends or the client cancels. Messages must be accepted in their order.
func (c *Conn) Accept(ctx context.Context, m *jsonrpc.Message, out Sink) (work func()) {
	switch {
	case m.Refused != nil && (m.IsRequest() || m.IsResponse() && c.asked.Find(m.ID) == nil):
		_ = out.SendLatest("", &jsonrpc.Message{ID: m.ID, Error: protocol.WrapFault(jsonrpc.CodeInvalidRequest, fault.From(m.Refused))})
	case m.IsResponse():
		c.asked.Resolve(m)
	case !m.IsRequest():
		c.notified(m)
	default:
		r := &request{conn: c, id: m.ID, method: m.Method, out: out, visitor: engine.Visitor{Session: c}}
		err := r.parse(m.Params)
		if err == nil {
			ctx, err = c.admit(ctx, r)
		}
		if err == nil {
			if r.method == protocol.CallTool && c.queue != nil {
				r.call.Place = c.queue.Join(r.call.Name, r.call.Arguments)
			}
			return func() { c.work(ctx, r) }
		}
		r.reply(nil, err)
	}
	return nil
}

func (c *Conn) admit(ctx context.Context, r *request) (context.Context, error) {
	if r.key = string(r.id); c.options.Stateless {
		r.key = fmt.Sprintf("%p", r)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.open.Err() != nil:
		return nil, fault.New(fault.Unavailable, "the gateway is shutting down")
	case len(c.inFlight) >= maxInFlight:
		return nil, fault.New(fault.Limit, "this client is at the limit of %d requests in flight", maxInFlight).WithRetry(true)
	case c.inFlight[r.key] != nil:
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "a request with the id %s is still in flight", r.id)
	}
	ctx, c.inFlight[r.key] = context.WithCancel(ctx)
	c.working.Add(1)
	return ctx, nil
}

func (c *Conn) work(ctx context.Context, r *request) {
	defer c.working.Done()
	if tell := c.options.InFlight; tell != nil && r.method == protocol.CallTool {
		tell(1)
		defer tell(-1)
	}
	if located := c.locating.Load(); located != nil {
		<-*located
	}
	result, err := r.handle(ctx)
	r.call.Place.Leave()
	wanted := ctx.Err() == nil

	c.mu.Lock()
	cancel := c.inFlight[r.key]
	delete(c.inFlight, r.key)
	c.mu.Unlock()
	cancel()
	if wanted {
		r.reply(result, err)
	}
}

func (c *Conn) notified(m *jsonrpc.Message) {
	switch m.Method {
	case protocol.Cancelled:
		c.mu.Lock()
		defer c.mu.Unlock()
		if cancel := c.inFlight[string(rawjson.Get(m.Params, "requestId"))]; cancel != nil {
			cancel()
		}
	case protocol.Initialized:
		c.adoptRoot()
	case protocol.RootsChanged:
		c.session.RootsChanged(c.life)
	}
}

// Drain takes no new request, ends the client's subscriptions in good order, and waits for
// its other requests until ctx ends.
func (c *Conn) Drain(ctx context.Context) {
	c.mu.Lock()
	c.shut()
	c.mu.Unlock()
	done := make(chan struct{})
	go func() {
		c.working.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// Close cancels the client's requests and waits for them.
func (c *Conn) Close() {
	c.mu.Lock()
	c.end()
	for _, cancel := range c.inFlight {
		cancel()
	}
	c.mu.Unlock()
	c.asked.End(jsonrpc.ErrClosed)
	c.working.Wait()
	c.helpers.Wait()
	for _, stop := range c.subscriptions {
		stop()
	}
}
