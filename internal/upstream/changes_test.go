package upstream

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/protocol"
)

// deployment is one URL with changing programs behind it.
type deployment struct{ atomic.Pointer[http.Handler] }

func (d *deployment) deploy(handler http.Handler) { d.Store(&handler) }

func (d *deployment) ServeHTTP(w http.ResponseWriter, r *http.Request) { (*d.Load()).ServeHTTP(w, r) }

func TestServerThatChangesEraUnderAConnectionIsFollowed(t *testing.T) {
	sdk := func(stateless bool) http.Handler {
		server := sdkServer()
		t.Cleanup(func() {
			for session := range server.Sessions() {
				_ = session.Close()
			}
		})
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
	}
	programs := map[string]func() http.Handler{
		"legacy":            func() http.Handler { return fakemcp.New() },
		"modern":            func() http.Handler { return fakemcp.New("--era", "modern") },
		"SDK with sessions": func() http.Handler { return sdk(false) },
		"SDK without":       func() http.Handler { return sdk(true) },
		"legacy without sessions": func() http.Handler {
			handler := sdk(true)
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !refuse(w, http.StatusBadRequest, r.Header.Get(protocol.HeaderVersion) == protocol.Modern) {
					handler.ServeHTTP(w, r)
				}
			})
		},
	}
	for before, first := range programs {
		for after, second := range programs {
			t.Run(before+" to "+after, func(t *testing.T) {
				var d deployment
				d.deploy(first())
				r := remote(t, config.HTTP, serve(t, &d))
				r.call("echo", "{}")
				d.deploy(second())
				eventually(t, "a call to succeed", func() bool {
					_, err := r.try("echo", "{}")
					return err == nil
				})
			})
		}
	}
}

func TestSessionThatExpiresUnderItsGetStreamIsRenewed(t *testing.T) {
	journal := fakemcp.NewJournal(t)
	var d deployment
	d.deploy(fakemcp.New())
	server := httptest.NewServer(&d)
	t.Cleanup(server.Close)
	r := remote(t, config.HTTP, server.URL)
	if _, err := r.Subscribe(t.Context(), "fake://note"); err != nil {
		t.Fatal(err)
	}
	d.deploy(fakemcp.New(journal.Flag()))
	server.CloseClientConnections()
	journal.Await(t, protocol.Subscribe, 1)
}

func TestToolThatAnswersWithAVersionErrorIsNotCalledAgain(t *testing.T) {
	journal := fakemcp.NewJournal(t)
	r := remote(t, config.HTTP, fakemcp.New(journal.Flag()).Listen(t))
	if _, err := r.try("raw", `{"error":{"code":-32022,"message":"from a server behind this one"}}`); err == nil {
		t.Fatal("the call did not fail")
	}
	expect(t, "calls", journal.Count("call raw"), 1)
}

func TestRefusalOfOneCallKeepsTheSession(t *testing.T) {
	r := remote(t, config.HTTP, fakemcp.New().Listen(t))
	if _, err := r.try("no-such-tool", "{}"); err == nil {
		t.Fatal("the call was not refused")
	}
	dials := r.dials.Load()
	r.call("echo", "{}")
	expect(t, "connections", r.dials.Load(), dials)
}

func TestRateLimitKeepsTheSession(t *testing.T) {
	var limited atomic.Bool
	r := remote(t, config.HTTP, behind(t, fakemcp.New(), func(w http.ResponseWriter, _ *http.Request, method string) bool {
		w.Header().Set("Content-Type", "application/json")
		refused := refuse(w, http.StatusTooManyRequests, method != "" && limited.Load())
		if refused {
			_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"Rate limit exceeded"}}`)
		}
		return refused
	}))
	r.call("echo", "{}")
	dials := r.dials.Load()
	limited.Store(true)
	if _, err := r.try("echo", "{}"); err == nil {
		t.Fatal("the call was not refused")
	}
	limited.Store(false)
	r.call("echo", "{}")
	expect(t, "connections", r.dials.Load(), dials)
}

// sleeper is a listener whose connections, like a laptop's, are dead but open once it has slept.
type sleeper struct {
	net.Listener
	sleeps atomic.Int32
}

type sleeperConn struct {
	net.Conn
	dead func() bool
}

func (s *sleeper) Accept() (net.Conn, error) {
	conn, err := s.Listener.Accept()
	born := s.sleeps.Load()
	return &sleeperConn{conn, func() bool { return s.sleeps.Load() != born }}, err
}

func (c *sleeperConn) Write(p []byte) (int, error) {
	if c.dead() {
		return io.Discard.Write(p)
	}
	return c.Conn.Write(p)
}

func TestStreamThatDiedDuringSleepCostsNoCall(t *testing.T) {
	for _, kind := range []config.Transport{config.SSE, config.WebSocket} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			server := httptest.NewUnstartedServer(fakemcp.New())
			network := &sleeper{Listener: server.Listener}
			server.Listener = network
			server.Start()
			t.Cleanup(server.Close)
			r := remote(t, kind, server.URL+"/"+string(kind))
			r.call("echo", "{}")
			network.sleeps.Add(1)
			r.Woke()
			r.call("echo", "{}")
		})
	}
}
