package auth

import (
	"errors"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
)

type deaf struct{}

func (deaf) Receive(*jsonrpc.Message, rawjson.Value) {}
func (deaf) Note(string)                             {}
func (deaf) Lost(error)                              {}

// connect signs in and opens a session over the real transport.
func (u *user) connect() transport.Conn {
	u.login()
	conn := transport.NewHTTP(transport.Remote{URL: u.Endpoint.URL, Client: u.Client, Auth: u.Authorizer(u.Target)}, deaf{})
	u.t.Cleanup(conn.Close)
	must(u.t, u.send(conn, protocol.Initialize, `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`))
	return conn
}

func (u *user) send(conn transport.Conn, method, params string) error {
	return conn.Send(u.t.Context(), &jsonrpc.Message{ID: rawjson.Int(1), Method: method, Params: rawjson.Value(params)}, nil)
}

func TestClosingSpendsNoRefreshToken(t *testing.T) {
	u := newUser(t, authtest.Options{MCP: fakemcp.New()})
	conn := u.connect()
	u.age(-time.Hour)
	conn.Close()
	equal(t, "refreshes", u.server.Stats().Refreshes, 0)
}

func TestMissingScopeIsKnownRightAfterARefresh(t *testing.T) {
	u := newUser(t, authtest.Options{Scope: "read", ToolScopes: map[string]string{"write": "write"}})
	conn := u.connect()
	u.server.Expire()
	err := u.send(conn, protocol.CallTool, `{"name":"write"}`)
	equal(t, "the connection is kept", errors.Is(err, transport.ErrScope), true)
	equal(t, "the next login asks for it", u.WantsLogin(u.Target), true)
}
