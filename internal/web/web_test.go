package web

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync"
	"testing"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const publicAddress = "93.184.216.34"

// network is a fake one. Names resolve from a table, and whatever address is
// dialled, the connection is a pipe to the test's own handler.
type network struct {
	*Client
	names map[string][]string // others resolve to publicAddress

	mu      sync.Mutex
	dialled []string

	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newNetwork(t *testing.T, handler http.HandlerFunc) *network {
	n := &network{names: map[string][]string{}, conns: make(chan net.Conn), closed: make(chan struct{})}
	n.Client = New(Options{Resolver: n.resolve, Dial: n.dial, Redact: func(s string) string { return strings.ReplaceAll(s, "top_*secret", "[masked]") }})
	server := &httptest.Server{Listener: n, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return n
}

func (n *network) resolve(_ context.Context, _, host string) (addresses []netip.Addr, err error) {
	answers, known := n.names[host]
	if !known {
		answers = []string{publicAddress}
	} else if len(answers) == 0 {
		return nil, errors.New("no such host")
	}
	for _, answer := range answers {
		addresses = append(addresses, netip.MustParseAddr(answer))
	}
	return addresses, nil
}

func (n *network) dial(_ context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	n.dialled = append(n.dialled, address)
	n.mu.Unlock()
	near, far := net.Pipe()
	n.conns <- far
	return near, nil
}

func (n *network) dials() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Join(n.dialled, " ")
}

func (n *network) Accept() (net.Conn, error) {
	select {
	case conn := <-n.conns:
		return conn, nil
	case <-n.closed:
		return nil, net.ErrClosed
	}
}

func (n *network) Close() error {
	n.once.Do(func() { close(n.closed) })
	return nil
}

func (n *network) Addr() net.Addr { return &net.TCPAddr{} }

func permitAll(context.Context, string) error { return nil }

func urlArgs(url string) rawjson.Value {
	return rawjson.Set(rawjson.Value("{}"), "url", rawjson.String(url))
}

func (n *network) fetch(t *testing.T, args string) string {
	t.Helper()
	result, err := n.Fetch(t.Context(), rawjson.Value(args), permitAll)
	if err != nil {
		t.Fatal(err)
	}
	return protocol.ParseResult(result).Text()
}

func serve(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

func redirectByQuery(w http.ResponseWriter, r *http.Request) {
	if to := r.URL.Query().Get("to"); to != "" {
		http.Redirect(w, r, to, http.StatusFound)
		return
	}
	_, _ = io.WriteString(w, "arrived at "+r.Host)
}

func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if part, unwanted := strings.CutPrefix(part, "NOT "); strings.Contains(text, part) == unwanted {
			t.Errorf("%q present: %v, in:\n%.1500s", part, unwanted, text)
		}
	}
}

func TestDefinitionsAreTools(t *testing.T) {
	for name, definition := range map[string]string{FetchTool: FetchDefinition, SearchTool: SearchDefinition} {
		if raw := rawjson.Value(definition); !rawjson.Valid(raw) || rawjson.Text(rawjson.Get(raw, "name")) != name {
			t.Errorf("%s: %s", name, definition)
		}
	}
}

func TestSubject(t *testing.T) {
	for args, want := range map[string]string{
		`{"url":"HTTPS://Example.COM.:8443/a"}`: "example.com", `{"url":"http://аpple.com"}`: "xn--pple-43d.com",
		`{"url":"http://good.test@evil.test"}`: "", `{"url":"file:///etc/hosts"}`: "", `{"url":5}`: "", `{"url":"http://a.test","offset":-1}`: "",
	} {
		if got, err := Subject(FetchTool, rawjson.Value(args)); got != want || (err != nil) != (want == "") {
			t.Errorf("%s: %q, %v", args, got, err)
		}
	}
	if got, _ := Subject(SearchTool, rawjson.Value(`{"query":" go "}`)); got != "go" {
		t.Errorf("query: %q", got)
	}
}
