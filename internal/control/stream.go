package control

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
)

// streamOp turns a connection into an MCP stream. Its input names a server to lend, or none.
const streamOp = "mcp"

// Stream opens an MCP conversation with the caller's session, one message a line.
func (c *Client) Stream(ctx context.Context) (net.Conn, error) {
	if c.local == nil {
		conn, _, err := c.post(ctx, streamOp, nil)
		return conn, err
	}
	session, err := (&Request{c.Caller, c.local}).Open()
	if err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go c.local.serveStream(session, far, far)
	return near, nil
}

func (s *Server) upgrade(w http.ResponseWriter, request envelope) {
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: mcp\r\n\r\n")
	session, err := s.openStream(&Request{request.Caller, s}, rawjson.Text(rawjson.Get(request.Input, "name")))
	_, _ = conn.Write(answerLine(nil, err))
	if err != nil {
		_ = conn.Close()
		return
	}
	s.serveStream(session, buffered, conn)
}

func (s *Server) openStream(r *Request, lent string) (*engine.Session, error) {
	if lent == "" {
		return r.Open()
	}
	session, err := s.Engine.Open(engine.SessionOptions{Source: r.Source(), Route: policy.Host, Only: lent, Lent: true})
	if err != nil {
		return nil, err
	}
	// Connecting now lets the borrower see why that fails, as if it had tried itself.
	if err := session.Connect(s.life); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

func (s *Server) serveStream(session *engine.Session, in io.Reader, conn net.Conn) {
	defer session.Close()
	defer func() { _ = conn.Close() }()
	_ = gateway.Serve(s.life, session, in, conn, gateway.Options{}) // only a client that reads nothing fails it
}

// Lender returns the way in which a gateway borrows shared servers from the daemon.
func Lender(dirs home.Dirs) engine.Lender {
	return func(ctx context.Context, source config.Source, server string, to transport.Receiver) (transport.Conn, error) {
		client, err := Connect(ctx, dirs, Caller{Env: source.Env, Dir: source.Dir, File: source.File})
		if errors.Is(err, daemon.ErrCannotStart) {
			return nil, fault.New(fault.Unavailable, "%w: %w", engine.ErrNoLender, err)
		}
		if err != nil {
			return nil, err
		}
		client.watcher = nil // the borrower times its own calls
		conn, _, err := client.post(ctx, streamOp, rawjson.Encode(Named{server}))
		if err != nil {
			return nil, err
		}
		return transport.OverStream(conn, "the daemon", to), nil
	}
}
