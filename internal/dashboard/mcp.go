package dashboard

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"net/http"

	"github.com/coder/websocket"

	"github.com/toolpost/toolpost/internal/jsonrpc"
)

// serveMCP joins a page's WebSocket to an MCP stream, a message to a line. A page
// keeps one open, which is also how the dashboard knows that it is there.
func (s *site) serveMCP(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mcp"}})
	if err != nil {
		return // Accept has answered
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(jsonrpc.MaxMessage)
	s.pages.enter()
	defer s.pages.leave()

	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	stream, err := s.client.Stream(ctx)
	if err != nil {
		_ = socket.Close(websocket.StatusTryAgainLater, "") // the page's status shows why
		return
	}
	defer func() { _ = stream.Close() }() // which cancels the page's calls
	go func() {
		defer cancel()
		toPage(ctx, socket, stream)
	}()
	for {
		_, message, err := socket.Read(ctx)
		if err != nil {
			return
		}
		s.engine.FollowConfigs() // the page may have just edited one
		// In JSON a line end can only be white space.
		if _, err := stream.Write(append(bytes.ReplaceAll(message, []byte("\n"), []byte(" ")), '\n')); err != nil {
			return
		}
	}
}

func toPage(ctx context.Context, socket *websocket.Conn, stream net.Conn) {
	for lines := bufio.NewReader(stream); ; {
		line, err := lines.ReadBytes('\n')
		// Binary, since a browser drops the connection over a text message with a byte that is not UTF-8.
		if err != nil || socket.Write(ctx, websocket.MessageBinary, line) != nil {
			return
		}
	}
}
