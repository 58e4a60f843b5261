package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
	"github.com/toolpost/toolpost/internal/version"
)

// link is the shell's MCP conversation with an engine, for one request.
type link struct {
	app     *App
	ctx     context.Context // ends with the request
	conn    transport.Conn
	ready   chan struct{} // closed once conn is set
	calls   jsonrpc.Calls[struct{}]
	trace   bool
	started time.Time
	warned  sync.Once

	// terminal is held while a question or the progress is being shown.
	terminal sync.Mutex
	progress bool // a line of progress is on the screen
	// questions holds the way to withdraw each open question, by its id.
	questions sync.Map
	// unapproved says that the gate has asked about a call, and has had no answer.
	unapproved atomic.Bool
}

// request sends one MCP request on the shell's session, and shows its progress and questions.
func (a *App) request(ctx context.Context, method string, params, meta rawjson.Value, trace bool) (rawjson.Value, error) {
	l := &link{app: a, trace: trace, started: time.Now(), ready: make(chan struct{})}
	client, err := a.Client(ctx)
	if err != nil {
		return nil, err
	}
	stream, err := client.Stream(ctx)
	if err != nil {
		return nil, err
	}
	var cancel context.CancelFunc
	l.ctx, cancel = context.WithCancel(ctx)
	l.conn = transport.OverStream(stream, "the daemon", l)
	close(l.ready)
	defer l.conn.Close() // which cancels the request, if it is still running
	defer l.clearProgress()
	defer cancel()

	// The engine takes messages in order, so nothing needs to wait for the handshake.
	hello := new(rawjson.Object).Add("protocolVersion", rawjson.String(protocol.LatestLegacy)).
		Add("capabilities", a.capabilities()).Add("clientInfo", version.Implementation())
	if _, err := l.start(protocol.Initialize, hello.Value()); err != nil {
		return nil, err
	}
	if IsTerminal(a.Err) || trace {
		meta = rawjson.Set(meta, protocol.MetaProgress, rawjson.Int(1))
	}
	call, err := l.start(method, rawjson.Set(params, "_meta", meta))
	if err != nil {
		return nil, err
	}
	select {
	case response := <-call.Reply:
		return l.outcome(response)
	case <-ctx.Done():
		if l.unapproved.Load() && rawjson.Text(rawjson.Get(params, "name")) != engine.ScriptTool { // a script may have made other calls
			return nil, fault.New(fault.Denied, "the call was not approved, and did not run")
		}
		return nil, fault.New(fault.Cancelled, "the call was cancelled, and may have run").WithHint("check whether it took effect before repeating it")
	}
}

func (l *link) start(method string, params rawjson.Value) (*jsonrpc.Call[struct{}], error) {
	call, err := l.calls.Start(struct{}{})
	if err != nil {
		return nil, fault.New(fault.Unavailable, "%s", err.Error())
	}
	return call, l.send(&jsonrpc.Message{ID: call.ID, Method: method, Params: params})
}

func (l *link) send(m *jsonrpc.Message) error {
	<-l.ready
	l.show("→", m)
	return l.conn.Send(l.ctx, m, nil)
}

func (l *link) outcome(response *jsonrpc.Message) (rawjson.Value, error) {
	switch {
	case response == nil:
		return nil, outcomeUnknown(l.calls.Err())
	case response.Refused != nil:
		return nil, fault.From(response.Refused).WithRan(fault.RanYes)
	case response.Error != nil:
		return nil, protocol.UnwrapFault(response.Error)
	default:
		return response.Result, nil
	}
}

func outcomeUnknown(cause error) *fault.Error {
	hint := "check whether it took effect before repeating it"
	if errors.Is(cause, control.ErrFrozen) {
		hint = "run `toolpost daemon stop`, and " + hint
	}
	return fault.New(fault.ConnectionLost, "%s; the outcome is unknown: the call may have run", cause.Error()).WithHint("%s", hint)
}

func (l *link) show(arrow string, m *jsonrpc.Message) {
	if l.trace {
		l.app.Notef("%7.1f ms %s %s", float64(time.Since(l.started).Microseconds())/1000, arrow, m.Bytes())
	}
}

// Receive implements [transport.Receiver].
func (l *link) Receive(m *jsonrpc.Message, _ rawjson.Value) {
	l.show("←", m)
	switch {
	case m.IsResponse():
		l.calls.Resolve(m)
	case m.IsRequest():
		ctx, withdraw := context.WithCancel(l.ctx)
		l.questions.Store(string(m.ID), withdraw)
		go l.serve(ctx, m)
	case m.Method == protocol.Cancelled:
		l.withdraw(rawjson.Get(m.Params, "requestId"))
	case m.Method == protocol.OwnWarning:
		l.warned.Do(func() { l.app.Notef("toolpost: %s", rawjson.Text(rawjson.Get(m.Params, "text"))) })
	case m.Method == protocol.Progress && !l.trace:
		l.showProgress(m.Params)
	}
}

// Note implements [transport.Receiver].
func (l *link) Note(string) {}

// Lost implements [transport.Receiver].
func (l *link) Lost(err error) { l.calls.End(err) }

func (l *link) withdraw(id rawjson.Value) {
	if cancel, open := l.questions.LoadAndDelete(string(id)); open {
		cancel.(context.CancelFunc)()
	}
}

func (l *link) serve(ctx context.Context, request *jsonrpc.Message) {
	defer l.withdraw(request.ID)
	l.terminal.Lock()
	defer l.terminal.Unlock()
	if ctx.Err() != nil {
		return
	}
	l.clearLocked()
	input := protocol.Input{Method: request.Method, Params: request.Params}
	_, fromGate := approval.PromptOf(input)
	l.unapproved.Store(fromGate)
	result, err := l.app.answer(ctx, input)
	if ctx.Err() != nil {
		return
	}
	l.unapproved.Store(false)
	response := &jsonrpc.Message{ID: request.ID}
	if response.Result = result; err != nil {
		response.Error = jsonrpc.Errorf(jsonrpc.CodeInternal, "%v", err)
	}
	_ = l.send(response) // the request learns of a lost connection
}

func (l *link) showProgress(params rawjson.Value) {
	if !l.terminal.TryLock() { // a question is on the screen
		return
	}
	defer l.terminal.Unlock()
	text := string(rawjson.Get(params, "progress"))
	if total := rawjson.Get(params, "total"); !rawjson.IsNull(total) {
		text += "/" + string(total)
	}
	const width = 78
	l.progress = true
	_, _ = fmt.Fprint(l.app.Err, "\r\x1b[K", inert.Clip(text+" "+rawjson.Text(rawjson.Get(params, "message")), width))
}

func (l *link) clearProgress() {
	l.terminal.Lock()
	defer l.terminal.Unlock()
	l.clearLocked()
}

func (l *link) clearLocked() {
	if l.progress {
		l.progress = false
		_, _ = fmt.Fprint(l.app.Err, "\r\x1b[K")
	}
}
