package fakemcp

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

var errCut = errors.New("the connection was cut")

// sink sends a message to the client.
type sink func(*jsonrpc.Message)

// session is one client's connection.
type session struct {
	server *Server
	id     string
	ctx    context.Context
	end    context.CancelCauseFunc

	unasked   atomic.Pointer[sink] // for what belongs to no request
	hung      atomic.Bool
	running   sync.Map // a request's id → *request
	watched   sync.Map // the URIs that a legacy client follows; "" stands for the list of tools
	answering sync.WaitGroup
	questions jsonrpc.Calls[struct{}]
}

// request is one of the client's, with the way back.
type request struct {
	*jsonrpc.Message
	session *session
	ctx     context.Context
	cancel  context.CancelFunc
	send    sink
	modern  bool
	tool    string
	args    rawjson.Value

	abandoned atomic.Bool
}

// open begins a session, which the caller must end. unasked may be nil.
func (s *Server) open(unasked sink) *session {
	c := &session{server: s, id: rand.Text()}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	if unasked != nil {
		c.unasked.Store(&unasked)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions[c.id] = c
	context.AfterFunc(c.ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.sessions, c.id)
	})
	return c
}

// receive takes a message in its turn. For a request it returns what is left to run.
func (c *session) receive(m *jsonrpc.Message, send sink) *request {
	if m.IsResponse() {
		c.questions.Resolve(m)
		return nil
	}
	r := &request{Message: m, session: c, send: send, modern: isModern(m)}
	if m.Method == protocol.CallTool {
		r.tool, r.args = rawjson.Text(r.param("name")), r.param("arguments")
		c.server.record("call "+r.tool, r.args)
	} else {
		c.server.record(m.Method, m.Params)
	}
	if m.Method == protocol.Cancelled {
		if other, ok := c.running.Load(string(r.param("requestId"))); ok {
			other.(*request).abandon()
		}
	}
	if !m.IsRequest() {
		return nil
	}
	r.ctx, r.cancel = context.WithCancel(c.ctx)
	c.running.Store(string(m.ID), r)
	return r
}

// accept is receive for a stream, whose reader must not wait.
func (c *session) accept(m *jsonrpc.Message) {
	if r := c.receive(m, *c.unasked.Load()); r != nil {
		c.answering.Go(r.run)
	}
}

func isModern(m *jsonrpc.Message) bool {
	return rawjson.Get(m.Params, "_meta", protocol.MetaVersion) != nil
}

func (r *request) run() {
	defer r.cancel()
	defer r.session.running.Delete(string(r.ID))
	if r.session.server.silent || r.session.hung.Load() {
		<-r.ctx.Done()
		return
	}
	result, err := r.answer()
	if !r.abandoned.Load() && !errors.Is(context.Cause(r.session.ctx), errCut) {
		r.send(&jsonrpc.Message{ID: r.ID, Result: result, Error: err})
	}
}

func (r *request) abandon() {
	if r.abandoned.Store(true); r.tool != "" && r.ctx.Err() == nil {
		r.session.server.record("cancel "+r.tool, r.args)
	}
	r.cancel()
}

func (r *request) param(path ...string) rawjson.Value { return rawjson.Get(r.Params, path...) }

func (r *request) notify(method string, params rawjson.Value) {
	r.send(&jsonrpc.Message{Method: method, Params: params})
}

// notifyListener sends a notification on the subscription that r opened.
func (r *request) notifyListener(method string, params rawjson.Value) {
	r.notify(method, rawjson.Set(params, "_meta", object(protocol.MetaSubscription, r.ID)))
}

// announce tells every client that wants to know of a change: to the resource
// with the given URI, or else to the tools.
func (s *Server) announce(uri string) {
	method, params := protocol.ToolsChanged, rawjson.Value(nil)
	if uri != "" {
		method, params = protocol.ResourceUpdated, object("uri", rawjson.String(uri))
	}
	for _, c := range s.connected() {
		_, watched := c.watched.Load(uri)
		if send := c.unasked.Load(); send != nil && watched {
			(*send)(&jsonrpc.Message{Method: method, Params: params})
		}
		for _, value := range c.running.Range {
			if r := value.(*request); r.Method == protocol.Listen && r.wants(uri) {
				r.notifyListener(method, params)
			}
		}
	}
}

func (r *request) wants(uri string) bool {
	for wanted := range rawjson.Elements(r.param("notifications", "resourceSubscriptions")) {
		if rawjson.Text(wanted) == uri {
			return true
		}
	}
	return uri == "" && rawjson.IsTrue(r.param("notifications", "toolsListChanged"))
}

func object(name string, value rawjson.Value) rawjson.Value {
	return new(rawjson.Object).Add(name, value).Value()
}
