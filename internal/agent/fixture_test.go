package agent

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/agent/modeltest"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const patienceMs = 60_000

func TestMain(m *testing.M) {
	fakemcp.RunIfChild()
	runIfDoomed()
	goleak.VerifyTestMain(m)
}

// fixture is an agent with a scripted model, and is that agent's Toolbox.
type fixture struct {
	*Agent
	t      *testing.T
	dirs   home.Dirs
	model  *modeltest.Server
	target model.Target
	caller Caller
	closed chan struct{}                               // if set, hears of each Close
	handle func(context.Context, Call) (Result, error) // nil echoes the arguments

	mu       sync.Mutex
	declared []model.Tool
	deferred []model.Tool
	summary  string
	calls    []Call
	changed  func()
	open     int
	opener   Caller
}

func newFixture(t *testing.T, api string, script modeltest.Script) *fixture {
	t.Helper()
	f := &fixture{t: t, dirs: home.Dirs{State: t.TempDir()}, model: modeltest.Start(t, script)}
	f.target = model.Target{Provider: "mock", Name: "m", API: api, BaseURL: f.model.URL, APIKey: "sk-test-key", Window: 200_000}
	f.declared = []model.Tool{tool("s__echo", `{"type":"object"}`)}
	f.Agent = f.openAgent()
	return f
}

func (f *fixture) openAgent() *Agent {
	f.t.Helper()
	a, err := Open(f.t.Context(), f.dirs, func(_ context.Context, caller Caller, _ string, changed func()) (Toolbox, error) {
		f.change(func() { f.changed, f.opener, f.open = changed, caller, f.open+1 })
		return fixtureBox{f}, nil
	})
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { a.Close() })
	return a
}

func eachAPI(t *testing.T, test func(t *testing.T, api string)) {
	for _, api := range modeltest.APIs() {
		t.Run(api, func(t *testing.T) { test(t, api) })
	}
}

func tool(name, schema string) model.Tool {
	return model.Tool{Name: name, Description: "About " + name, Schema: rawjson.Value(schema)}
}

func (f *fixture) change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
}

func (f *fixture) called() (calls []Call) {
	f.change(func() { calls = slices.Clone(f.calls) })
	return calls
}

type fixtureBox struct{ f *fixture }

func (b fixtureBox) Model(_ context.Context, name string) (*model.Model, error) {
	if name == "missing" {
		return nil, fault.New(fault.Config, "no such model")
	}
	return model.New(b.f.target, http.DefaultClient), nil
}

func (b fixtureBox) Summary(context.Context) (summary string) {
	b.f.change(func() { summary = b.f.summary })
	return summary
}

func (b fixtureBox) Declarations() (tools []model.Tool) {
	b.f.change(func() { tools = slices.Clone(b.f.declared) })
	return tools
}

func (b fixtureBox) Tools(context.Context) (tools []model.Tool) {
	b.f.change(func() { tools = slices.Concat(b.f.declared, b.f.deferred) })
	return tools
}

func (fixtureBox) LineUp(calls []convo.ToolCall) []*engine.Place {
	return make([]*engine.Place, len(calls))
}

func (b fixtureBox) Call(ctx context.Context, call Call) (Result, error) {
	b.f.change(func() { b.f.calls = append(b.f.calls, call) })
	if b.f.handle == nil {
		return Result{Text: string(call.Arguments)}, nil
	}
	return b.f.handle(ctx, call)
}

func (b fixtureBox) Close() {
	if b.f.change(func() { b.f.open-- }); b.f.closed != nil {
		b.f.closed <- struct{}{}
	}
}

func (f *fixture) submit(input convo.Input) convo.Receipt {
	f.t.Helper()
	receipt, err := f.Submit(f.t.Context(), f.caller, input)
	if err != nil {
		f.t.Fatal(err)
	}
	return receipt
}

func (f *fixture) awaitFor(receipt convo.Receipt, timeoutMs int64) convo.Awaited {
	f.t.Helper()
	awaited, err := f.Await(f.t.Context(), f.caller, convo.Await{ExecutionID: receipt.ExecutionID, SubmissionID: receipt.SubmissionID, TimeoutMs: timeoutMs})
	if err != nil {
		f.t.Fatal(err)
	}
	return awaited
}

func (f *fixture) await(receipt convo.Receipt) convo.Awaited {
	f.t.Helper()
	awaited := f.awaitFor(receipt, patienceMs)
	if awaited.TimedOut {
		f.t.Fatalf("the run never ended: %+v", awaited.Execution)
	}
	return awaited
}

func (f *fixture) say(session, text string) convo.Awaited {
	f.t.Helper()
	return f.await(f.submit(convo.Input{SessionID: session, Text: text}))
}

// event waits for the first event of a type after the receipt.
func (f *fixture) event(receipt convo.Receipt, kind convo.EventType) convo.Event {
	f.t.Helper()
	query := convo.EventQuery{SessionID: receipt.SessionID, Cursor: receipt.Cursor, TimeoutMs: patienceMs, Deltas: true}
	for {
		page, err := f.Events(f.t.Context(), f.caller, query)
		if err != nil || len(page.Events) == 0 {
			f.t.Fatalf("no %s event came: %v", kind, err)
		}
		if at := slices.IndexFunc(page.Events, func(e convo.Event) bool { return e.Type == kind }); at >= 0 {
			return page.Events[at]
		}
		query.Cursor = page.NextCursor
	}
}

// echoing answers each input with its own text.
func echoing(r modeltest.Request) modeltest.Reply {
	return modeltest.Reply{Text: "re " + r.Last().Text}
}

// gated is echoing, except that the reply to "hold" waits for release to be closed.
func gated(release <-chan struct{}) modeltest.Script {
	return func(r modeltest.Request) modeltest.Reply {
		reply := echoing(r)
		if r.Last().Text == "hold" {
			reply.Midway = func() bool {
				select {
				case <-release:
					return true
				case <-r.Context.Done():
					return false
				}
			}
		}
		return reply
	}
}

func transcript(messages []convo.Message) string {
	var lines []string
	for _, m := range messages {
		line := fmt.Sprintf("%s: %s", m.Role, m.Text)
		for _, call := range m.Calls {
			line += fmt.Sprintf("[%s %s]", call.Name, call.Arguments)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, " | ")
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s = %.600q, want %q in it", what, got, want)
	}
}

func ended(t *testing.T, got convo.Awaited, outcome convo.Outcome, reason convo.StopReason) {
	t.Helper()
	if e := got.Execution; e.State != convo.Finished || e.Outcome != outcome || e.StopReason != reason {
		t.Fatalf("the run is %s, %s, %s (error %v); want finished, %s, %s", e.State, e.Outcome, e.StopReason, e.Error, outcome, reason)
	}
}
