package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/proc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
)

func TestMain(m *testing.M) {
	fakemcp.RunIfChild()
	runSDKIfChild()
	goleak.VerifyTestMain(m)
}

const clientCapabilities = `{"roots":{},"elicitation":{},"sampling":{}}`

// rig is an instance, and the owner that records what it reports.
type rig struct {
	*Instance
	t          testing.TB
	dial       Dialer
	cached     *catalog.Catalog
	dials      atomic.Int32
	discovered atomic.Int32
	contested  atomic.Int32

	mu   sync.Mutex
	news []string // log lines and notifications
}

func usualTiming() Timing {
	return Timing{Startup: time.Minute, Backoff: config.Backoff{Initial: 500 * time.Millisecond, Max: 30 * time.Second, Attempts: 10}}
}

func newRig(t testing.TB, kind config.Transport, dial Dialer) *rig {
	r := &rig{t: t, dial: dial}
	r.Instance = NewInstance(Spec{Name: "fake", Type: kind, Capabilities: rawjson.Value(clientCapabilities), Owner: r}, usualTiming())
	t.Cleanup(r.Close)
	return r
}

// onDemand turns off reconnecting in the background, so that a test can count the starts.
func (r *rig) onDemand() *rig {
	r.SetTiming(Timing{Startup: time.Minute})
	return r
}

func inMemory(t testing.TB, server *fakemcp.Server) *rig {
	return newRig(t, config.Stdio, func(_ context.Context, _ config.Transport, to transport.Receiver) (transport.Conn, error) {
		return server.Dial(to), nil
	})
}

func child(t testing.TB, flags ...string) *rig {
	path, args := fakemcp.Command(flags...)
	return command(t, path, args...)
}

func command(t testing.TB, path string, args ...string) *rig {
	home := t.TempDir()
	env := environ.Env{"HOME": home, "TOOLPOST_HOME": home, "GOCOVERDIR": home, "GORACE": "atexit_sleep_ms=0"}
	return newRig(t, config.Stdio, func(ctx context.Context, _ config.Transport, to transport.Receiver) (transport.Conn, error) {
		return transport.StartStdio(ctx, proc.Spec{Command: path, Args: args, Env: env}, to)
	})
}

func remote(t testing.TB, kind config.Transport, url string) *rig {
	return newRig(t, kind, func(ctx context.Context, kind config.Transport, to transport.Receiver) (transport.Conn, error) {
		client, err := transport.NewClient(nil, "")
		if err != nil {
			return nil, err
		}
		switch remote := (transport.Remote{URL: url, Client: client}); kind {
		case config.HTTP:
			return transport.NewHTTP(remote, to), nil
		case config.SSE:
			return transport.DialSSE(ctx, remote, to)
		default:
			return transport.DialWebSocket(ctx, remote, to)
		}
	})
}

// everyWay runs a test on the scripted server over each transport, in each era that it has.
func everyWay(t *testing.T, test func(*testing.T, *rig, fakemcp.Journal), flags ...string) {
	for _, way := range []string{"stdio legacy", "stdio modern", "http legacy", "http modern", "sse legacy", "ws legacy"} {
		t.Run(way, func(t *testing.T) {
			kind, era, _ := strings.Cut(way, " ")
			journal := fakemcp.NewJournal(t)
			flags := append([]string{"--era", era, journal.Flag()}, flags...)
			if kind == "stdio" {
				test(t, child(t, flags...), journal)
			} else {
				test(t, remote(t, config.Transport(kind), fakemcp.New(flags...).Listen(t)+"/"+kind), journal)
			}
		})
	}
}

func (r *rig) Prepare(context.Context) (Dialer, error) {
	return func(ctx context.Context, kind config.Transport, to transport.Receiver) (transport.Conn, error) {
		r.dials.Add(1)
		return r.dial(ctx, kind, to)
	}, nil
}

func (r *rig) Cached() *catalog.Catalog    { return r.cached }
func (r *rig) Redact(raw []byte) []byte    { return raw }
func (r *rig) Discovered(*catalog.Catalog) { r.discovered.Add(1) }
func (r *rig) StatusChanged()              {}
func (r *rig) Failed(reason *fault.Error)  { r.Log("failed", reason.Message) }

func (r *rig) Notified(method string, params rawjson.Value) { r.Log(method, string(params)) }

func (r *rig) Answer(_ context.Context, _ []protocol.Input, contested bool) ([]rawjson.Value, error) {
	if contested {
		r.contested.Add(1)
	}
	return []rawjson.Value{protocol.Declined()}, nil
}

func (r *rig) Log(kind, text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.news = append(r.news, kind+": "+text)
}

func (r *rig) heard(words string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.news, func(line string) bool { return strings.Contains(line, words) })
}

// person is a caller who takes some time to answer.
type person struct {
	name      string
	delay     time.Duration
	level     string
	progress  atomic.Int32
	logs      atomic.Int32
	withdrawn atomic.Int32
}

func (p *person) Client() any                 { return p }
func (p *person) Capabilities() rawjson.Value { return rawjson.Value(clientCapabilities) }
func (p *person) LogLevel() string            { return p.level }

func (p *person) Notify(method string, _ rawjson.Value) {
	if method == protocol.Progress {
		p.progress.Add(1)
	} else {
		p.logs.Add(1)
	}
}

func (p *person) Answer(ctx context.Context, _ []protocol.Input) ([]rawjson.Value, error) {
	select {
	case <-time.After(p.delay):
		return []rawjson.Value{fmt.Appendf(nil, `{"action":"accept","content":{"name":%q}}`, p.name)}, nil
	case <-ctx.Done():
		p.withdrawn.Add(1)
		return nil, ctx.Err()
	}
}

const callTimeout = time.Minute

func toolCall(caller Caller, tool, arguments string) *Request {
	params := fmt.Appendf(nil, `{"name":%q,"arguments":%s}`, tool, arguments)
	return &Request{Method: protocol.CallTool, Params: params, Timeout: callTimeout, Caller: caller}
}

func (r *rig) try(tool, arguments string) (string, error) {
	return r.tryAs(new(person), tool, arguments)
}

func (r *rig) tryAs(caller Caller, tool, arguments string) (string, error) {
	result, err := r.Do(r.t.Context(), toolCall(caller, tool, arguments))
	return protocol.ParseResult(result).Text(), err
}

func (r *rig) call(tool, arguments string) string {
	r.t.Helper()
	text, err := r.try(tool, arguments)
	if err != nil {
		r.t.Fatal(err)
	}
	return text
}

// begin makes a call in the background.
func (r *rig) begin(ctx context.Context, tool, arguments string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := r.Do(ctx, toolCall(new(person), tool, arguments))
		done <- err
	}()
	return done
}

func (r *rig) connect() *catalog.Catalog {
	r.t.Helper()
	c, err := r.Connect(r.t.Context())
	if err != nil {
		r.t.Fatal(err)
	}
	return c
}

func (r *rig) toolNames() string {
	var names []string
	for _, tool := range r.Catalog().Tools.All {
		names = append(names, tool.Name)
	}
	return strings.Join(names, ",")
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectFault(t testing.TB, err error, code fault.Code, ran fault.Ran, words ...string) {
	t.Helper()
	failure, ok := errors.AsType[*fault.Error](err)
	if !ok {
		t.Fatalf("got %v, want a fault", err)
	}
	text := failure.Message + "; " + failure.Hint
	if failure.Code != code || failure.Ran != ran || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(text, w) }) {
		t.Errorf("got %s, ran %s: %s\nwant %s, ran %s, and %q", failure.Code, failure.Ran, text, code, ran, words)
	}
}
