package auth

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
)

// losses receives nothing but the end of a connection.
type losses chan error

func (losses) Receive(*jsonrpc.Message, rawjson.Value) {}
func (losses) Note(string)                             {}
func (l losses) Lost(err error)                        { l <- err }

// connect signs in and opens a session over the real transport.
func (u *user) connect() (transport.Conn, losses) {
	lost := make(losses, 1)
	u.login()
	conn := transport.NewHTTP(transport.Remote{URL: u.Endpoint.URL, Client: u.Client, Auth: u.Authorizer(u.Target)}, lost)
	u.t.Cleanup(conn.Close)
	must(u.t, u.send(conn, protocol.Initialize, `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`))
	return conn, lost
}

func (u *user) send(conn transport.Conn, method, params string) error {
	return conn.Send(u.t.Context(), &jsonrpc.Message{ID: rawjson.Int(1), Method: method, Params: rawjson.Value(params)}, nil)
}

func TestClosingSpendsNoRefreshToken(t *testing.T) {
	u := newUser(t, authtest.Options{MCP: fakemcp.New()})
	conn, _ := u.connect()
	u.age(-time.Hour)
	conn.Close()
	equal(t, "refreshes", u.server.Stats().Refreshes, 0)
}

func TestMissingScopeIsKnownRightAfterARefresh(t *testing.T) {
	u := newUser(t, authtest.Options{Scope: "read", ToolScopes: map[string]string{"write": "write"}})
	conn, _ := u.connect()
	u.server.Expire()
	err := u.send(conn, protocol.CallTool, `{"name":"write"}`)
	equal(t, "the connection is kept", errors.Is(err, transport.ErrScope), true)
	equal(t, "the next login asks for it", u.WantsLogin(u.Target), true)
}

func TestTokenThatExpiresInMidCallCostsNothing(t *testing.T) {
	var u *user
	var calls atomic.Int32
	u = newUser(t, authtest.Options{MCP: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), protocol.CallTool) {
			calls.Add(1)
			u.server.Expire()
			_, _ = io.WriteString(w, "id: 1\ndata:\n\n")
		} else {
			_, _ = io.WriteString(w, `data: {"jsonrpc":"2.0","id":1,"result":{}}`+"\n\n")
		}
	})})
	conn, _ := u.connect()
	must(t, u.send(conn, protocol.CallTool, `{"name":"read"}`))
	equal(t, "calls", calls.Load(), 1)
	equal(t, "refreshes", u.server.Stats().Refreshes, 1)
}

func TestSignInThatLapsesUnderTheGetStreamEndsTheConnection(t *testing.T) {
	var u *user
	server := fakemcp.New()
	u = newUser(t, authtest.Options{MCP: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			server.ServeHTTP(w, r)
			return
		}
		u.server.Revoke()
		w.Header().Set("Content-Type", "text/event-stream")
	})})
	conn, lost := u.connect()
	must(t, conn.Send(t.Context(), &jsonrpc.Message{Method: protocol.Initialized}, nil))
	select {
	case err := <-lost:
		equal(t, err.Error(), strings.Contains(err.Error(), "lapsed"), true)
	case <-time.After(time.Minute):
		t.Fatal("the connection went on with no stream, and would hear nothing after the next login")
	}
}
