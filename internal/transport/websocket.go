package transport

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
)

type socketConn struct {
	socket  *websocket.Conn
	writer  *jsonrpc.Writer
	cancel  context.CancelCauseFunc // drops the socket
	closing atomic.Bool
	done    chan struct{}
}

// DialWebSocket speaks the WebSocket subprotocol "mcp", with one JSON-RPC message
// in each text message. ctx bounds connecting only.
func DialWebSocket(ctx context.Context, remote Remote, to Receiver) (Conn, error) {
	target, err := remote.parseURL()
	if err != nil {
		return nil, err
	}
	socket, err := remote.upgrade(ctx, target)
	if err != nil {
		return nil, notConnected(ctx, err)
	}
	socket.SetReadLimit(-1) // jsonrpc.ReadAll has the limit, and keeps the connection past it
	life, cancel := context.WithCancelCause(context.Background())
	c := &socketConn{socket: socket, cancel: cancel, done: make(chan struct{})}
	c.writer = jsonrpc.NewWriter(&socketWriter{ctx: life, socket: socket}, cancel)
	go func() {
		defer close(c.done)
		err := c.read(life, to)
		c.writer.Close()
		if cancel(err); !c.closing.Load() {
			to.Lost(lost("the WebSocket to %s ended: %w", SafeURL(target), context.Cause(life)))
		}
		_ = socket.CloseNow()
		<-c.writer.Done()
	}()
	return c, nil
}

func (r Remote) upgrade(ctx context.Context, target *url.URL) (socket *websocket.Conn, err error) {
	response, err := r.authorized(ctx, nil, func(header http.Header) (response *http.Response, err error) {
		options := &websocket.DialOptions{HTTPClient: r.Client, HTTPHeader: header, Host: header.Get("Host"), Subprotocols: []string{"mcp"}}
		socket, response, err = websocket.Dial(ctx, r.URL, options)
		if err != nil && (response == nil || response.StatusCode == http.StatusSwitchingProtocols) {
			return nil, Unreachable(target, err)
		}
		return response, nil
	})
	switch {
	case err != nil || socket != nil:
		return socket, err
	case succeeded(response):
		return nil, fault.New(fault.Unavailable, "%s did not switch to WebSocket", SafeURL(target)).
			WithHint(`check the server's "url" and "type"`).WithRetry(false)
	default:
		return nil, r.readRefusal(response).failure()
	}
}

func (c *socketConn) read(ctx context.Context, to Receiver) error {
	for {
		_, frames, err := c.socket.Reader(ctx)
		if err != nil {
			return err
		}
		messages, text, err := jsonrpc.ReadAll(frames)
		if err != nil && !errors.Is(err, jsonrpc.ErrNotMessage) {
			return err
		}
		deliver(to, messages, text)
	}
}

func (c *socketConn) Send(_ context.Context, m *jsonrpc.Message, _ http.Header) error {
	if err := c.writer.Send(m); err != nil {
		return gone(err)
	}
	return nil
}

func (c *socketConn) Ready(string) {}

func (c *socketConn) Close() {
	if !c.closing.Swap(true) {
		c.writer.Drain(flushPatience)
		defer time.AfterFunc(closePatience, func() { c.cancel(errClosed) }).Stop()
		_ = c.socket.Close(websocket.StatusNormalClosure, "")
	}
	<-c.done
}

// socketWriter sends each line that is written to it as one message.
type socketWriter struct {
	ctx     context.Context
	socket  *websocket.Conn
	partial []byte
}

func (w *socketWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		piece, ended := bytes.CutSuffix(piece, []byte("\n"))
		if w.partial = append(w.partial, piece...); !ended {
			break
		}
		if err := w.socket.Write(w.ctx, websocket.MessageText, w.partial); err != nil {
			return 0, err
		}
		w.partial = nil
	}
	return len(p), nil
}
