package upstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
)

// connection is one MCP conversation with a server, from handshake to hang-up.
// It is the [transport.Receiver] of its link.
type connection struct {
	spec *Spec
	kind config.Transport
	link transport.Conn
	// dialled is closed once link is set. A server may speak before that.
	dialled chan struct{}
	// modern and offer are set by the handshake, before the connection is shared.
	modern bool
	offer  catalog.Offer

	calls jsonrpc.Calls[*flight]
	// ctx ends with the connection; its cause says why.
	ctx context.Context
	end context.CancelCauseFunc
	// outdated is signalled when the server says that a list has changed.
	outdated chan struct{}

	users  int          // requests that hold it; guarded by the instance's lock
	inLine atomic.Int32 // those of them that wait for their turn to be sent
	served atomic.Bool  // it has answered a request
	// suspect is set when a request has timed out, until the server is probed.
	suspect atomic.Bool
	// cancelling is held for reading by each cancellation on its way, so that close can wait for them.
	cancelling sync.RWMutex

	questions     sync.Map // id of a server's request → context.CancelFunc
	openQuestions atomic.Int32
	logLevel      atomic.Value // string: the last one sent to a legacy server
}

var errStopped = errors.New("toolpost stopped the server")

func dial(ctx context.Context, spec *Spec, dialer Dialer, kind config.Transport) (*connection, error) {
	c := &connection{spec: spec, kind: kind, dialled: make(chan struct{}), outdated: make(chan struct{}, 1)}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	link, err := dialer(ctx, kind, c)
	if err != nil {
		c.Lost(err)
		return nil, err
	}
	c.link = link
	close(c.dialled)
	return c, nil
}

func (c *connection) close() {
	c.Lost(errStopped)
	c.cancelling.Lock()
	defer c.cancelling.Unlock()
	c.link.Close()
}

func (c *connection) alive() bool { return c.ctx.Err() == nil }

func (c *connection) pid() int {
	if process, ok := c.link.(interface{ PID() int }); ok {
		return process.PID()
	}
	return 0
}

// Lost implements [transport.Receiver].
func (c *connection) Lost(err error) {
	c.end(err)
	c.calls.End(err)
}

// Note implements [transport.Receiver].
func (c *connection) Note(text string) { c.spec.Owner.Log(LogOutput, text) }

// Receive implements [transport.Receiver].
func (c *connection) Receive(m *jsonrpc.Message, related rawjson.Value) {
	switch {
	case m.IsResponse() && c.calls.Resolve(m):
	case m.IsRequest():
		c.serve(m, related)
	case m.Refused != nil:
		c.spec.Owner.Log(LogEvent, fmt.Sprint("dropped a message: ", m.Refused))
	case m.Error != nil && m.ID == nil:
		c.spec.Owner.Log(LogEvent, fmt.Sprint("the server reported: ", m.Error))
	case !m.IsResponse():
		c.notified(m, related)
	}
}

func (c *connection) notified(m *jsonrpc.Message, related rawjson.Value) {
	switch m.Method {
	case protocol.Progress:
		if call := c.calls.Find(rawjson.Get(m.Params, protocol.MetaProgress)); call != nil {
			call.Data.progressed(m.Params)
		}
	case protocol.Cancelled:
		if cancel, ok := c.questions.Load(string(rawjson.Get(m.Params, "requestId"))); ok {
			cancel.(context.CancelFunc)()
		}
	case protocol.ToolsChanged, protocol.PromptsChanged:
		c.spec.Owner.Notified(m.Method, nil)
		c.outdate()
	case protocol.ListenAcknowledged:
		if call := c.calls.Find(rawjson.Get(m.Params, "_meta", protocol.MetaSubscription)); call != nil {
			call.Data.progressed(m.Params)
		}
	case protocol.LogMessage:
		c.spec.Owner.Log(LogMessage, describeLog(m.Params))
		if flights, contested := c.askers(related); len(flights) > 0 {
			flights[0].caller.Notify(m.Method, m.Params)
		} else if !contested {
			c.spec.Owner.Notified(m.Method, m.Params)
		}
	default:
		c.spec.Owner.Notified(m.Method, m.Params)
	}
}

func (c *connection) outdate() {
	select {
	case c.outdated <- struct{}{}:
	default:
	}
}

func describeLog(params rawjson.Value) string {
	data := rawjson.Get(params, "data")
	text := string(data)
	if data.Kind() == '"' {
		text = rawjson.Text(data)
	}
	return rawjson.Text(rawjson.Get(params, "level")) + ": " + text
}

// notify sends a notification.
func (c *connection) notify(ctx context.Context, method string, params rawjson.Value) error {
	m := &jsonrpc.Message{Method: method, Params: params}
	return c.link.Send(ctx, m, c.headers(m, nil))
}

// gone is the error for a request that was never sent because the connection had ended.
func gone(reason error) *fault.Error {
	return fault.New(fault.Unavailable, "%w: %s", transport.ErrGone, reason.Error()) // the reason's code must not become this error's
}
