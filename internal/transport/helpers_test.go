package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// TestMain lets the test binary play a stdio server.
func TestMain(m *testing.M) {
	if os.Getenv("PLAY_SERVER") != "" {
		_ = sdkServer().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	goleak.VerifyTestMain(m)
}

// sdkServer has one tool, which returns as many letters as it is asked for.
func sdkServer() *mcp.Server {
	type arguments struct {
		Size int `json:"size"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "letters", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "letters"}, func(_ context.Context, _ *mcp.CallToolRequest, in arguments) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.Repeat("z", in.Size)}}}, nil, nil
	})
	return server
}

// inbox is a Receiver. A second Lost would block, and so fail the test.
type inbox struct {
	messages chan *jsonrpc.Message
	lost     chan error

	mu    sync.Mutex
	notes []string
}

func newInbox() *inbox {
	return &inbox{messages: make(chan *jsonrpc.Message, 100), lost: make(chan error, 1)}
}

func (in *inbox) Receive(m *jsonrpc.Message, _ rawjson.Value) { in.messages <- m }
func (in *inbox) Lost(err error)                              { in.lost <- err }

func (in *inbox) Note(text string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.notes = append(in.notes, text)
}

// peer is a Conn with what it has received.
type peer struct {
	Conn
	*inbox
	t testing.TB
}

type dialer func(context.Context, Remote, Receiver) (Conn, error)

func dialHTTP(_ context.Context, remote Remote, to Receiver) (Conn, error) {
	return NewHTTP(remote, to), nil
}

func client(t testing.TB, env environ.Env, caFile string) *http.Client {
	t.Helper()
	c, err := NewClient(env, caFile)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.CloseIdleConnections)
	return c
}

func tryConnect(t testing.TB, dial dialer, remote Remote) (peer, error) {
	if remote.Client == nil {
		remote.Client = client(t, nil, "")
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // which must not end the connection
	in := newInbox()
	conn, err := dial(ctx, remote, in)
	if err == nil {
		t.Cleanup(conn.Close)
	}
	return peer{conn, in, t}, err
}

func connect(t testing.TB, dial dialer, remote Remote) peer {
	t.Helper()
	p, err := tryConnect(t, dial, remote)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (p peer) try(method, params string) error {
	m := &jsonrpc.Message{Method: method, Params: rawjson.Value(params)}
	if !strings.HasPrefix(method, "notifications/") {
		m.ID = rawjson.Int(1)
	}
	return p.Send(p.t.Context(), m, nil)
}

func (p peer) send(method, params string) {
	p.t.Helper()
	if err := p.try(method, params); err != nil {
		p.t.Fatal(err)
	}
}

func (p peer) call(method, params string) *jsonrpc.Message {
	p.t.Helper()
	p.send(method, params)
	for {
		select {
		case m := <-p.messages:
			if m.IsResponse() {
				return m
			}
		case err := <-p.lost:
			p.t.Fatal(err)
		}
	}
}

func (p peer) handshake() peer {
	p.t.Helper()
	p.call(protocol.Initialize, `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`)
	p.Ready(protocol.LatestLegacy)
	p.send(protocol.Initialized, "{}")
	return p
}

func (p peer) expectLetters(size int) {
	p.t.Helper()
	m := p.call(protocol.CallTool, fmt.Sprintf(`{"name":"letters","arguments":{"size":%d}}`, size))
	if got := bytes.Count(m.Result, []byte("z")); got != size {
		p.t.Fatalf("got %d letters of %d: %.200s", got, size, m.Bytes())
	}
}

const emptyResult = `{"jsonrpc":"2.0","id":1,"result":{}}`

func methodOf(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	return rawjson.Text(rawjson.Get(body, "method"))
}

func stream(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", eventsType)
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

// inSession serves the handshake of a session, and leaves the rest to the two handlers.
func inSession(t testing.TB, get http.HandlerFunc, post func(w http.ResponseWriter, method string)) Remote {
	return Remote{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch method := methodOf(r); {
		case r.Method == http.MethodGet:
			get(w, r)
		case method == protocol.Initialize:
			w.Header().Set(protocol.HeaderSession, "one")
			_, _ = io.WriteString(w, emptyResult)
		case method != protocol.Initialized && r.Method == http.MethodPost:
			post(w, method)
		}
	})}
}

func answer(w http.ResponseWriter, _ string) { _, _ = io.WriteString(w, emptyResult) }

// outcome is what a caller learns from a failure.
type outcome struct {
	ran    fault.Ran
	gone   bool
	status int
}

func expectFailure(t *testing.T, err error, want outcome, words string) {
	t.Helper()
	failure, ok := errors.AsType[*fault.Error](err)
	if !ok {
		t.Fatalf("got %v, want a fault", err)
	}
	got := outcome{ran: failure.Ran, gone: errors.Is(err, ErrGone)}
	if status, ok := errors.AsType[*StatusError](err); ok {
		got.status = status.Code
	}
	if text := failure.Message + "; " + failure.Hint; got != want || !strings.Contains(text, words) || strings.Contains(text, "s3cret") {
		t.Errorf("got %+v: %s\nwant %+v, %q and no secret", got, text, want, words)
	}
}
