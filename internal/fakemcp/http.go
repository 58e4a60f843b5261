package fakemcp

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/coder/websocket"

	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
)

// Listen serves on loopback until the test ends, and returns a URL with no path.
func (s *Server) Listen(t testing.TB) string {
	server := httptest.NewServer(s)
	t.Cleanup(func() {
		s.Restart()
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

// ServeHTTP speaks legacy SSE at /sse, WebSocket at /ws, and Streamable HTTP elsewhere.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == "/ws":
		s.serveSocket(w, r)
	case r.URL.Path == "/sse" && r.Method == http.MethodGet:
		s.serveEvents(w, r)
	case r.URL.Path == "/sse":
		w.WriteHeader(http.StatusMethodNotAllowed)
	case r.URL.Path == "/messages":
		if c := s.find(w, r.URL.Query().Get("session")); c != nil {
			if m := readMessage(w, r); m != nil {
				c.accept(m)
				w.WriteHeader(http.StatusAccepted)
			}
		}
	case r.Method == http.MethodPost:
		s.servePost(w, r)
	case s.era == "modern":
		w.WriteHeader(http.StatusMethodNotAllowed)
	default:
		s.serveSession(w, r)
	}
}

func (s *Server) find(w http.ResponseWriter, id string) *session {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.sessions[id]; c != nil && c.ctx.Err() == nil {
		return c
	}
	http.Error(w, "no such session", http.StatusNotFound)
	return nil
}

func readMessage(w http.ResponseWriter, r *http.Request) *jsonrpc.Message {
	messages, _, _ := jsonrpc.ReadAll(r.Body)
	if len(messages) != 1 {
		http.Error(w, "send one message", http.StatusBadRequest)
		return nil
	}
	return messages[0]
}

func (s *Server) servePost(w http.ResponseWriter, r *http.Request) {
	m := readMessage(w, r)
	var c *session
	switch {
	case m == nil:
	case isModern(m) || s.era == "modern":
		c = s.open(nil)
		defer c.end(nil)
	case m.Method == protocol.Initialize:
		c = s.open(nil)
		w.Header().Set(protocol.HeaderSession, c.id)
	default:
		c = s.find(w, r.Header.Get(protocol.HeaderSession))
	}
	if c == nil {
		return
	}
	out := &events{w: w}
	defer out.close()
	request := c.receive(m, out.send)
	if request == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	out.write(": working\n\n")
	if request.modern {
		defer context.AfterFunc(r.Context(), request.abandon)()
	}
	request.run()
}

// serveSession takes the GET stream and the DELETE of a legacy session.
func (s *Server) serveSession(w http.ResponseWriter, r *http.Request) {
	switch c := s.find(w, r.Header.Get(protocol.HeaderSession)); {
	case c == nil:
	case r.Method == http.MethodDelete:
		c.end(nil)
	default:
		out := &events{w: w}
		send := sink(out.send)
		c.unasked.Store(&send)
		out.hold(r.Context(), c, ": listening\n\n")
	}
}

func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	out := &events{w: w}
	c := s.open(out.send)
	defer c.end(nil)
	out.hold(r.Context(), c, "event: endpoint\ndata: messages?session="+c.id+"\n\n")
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mcp"}})
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }()
	socket.SetReadLimit(jsonrpc.MaxMessage)
	c := s.open(func(m *jsonrpc.Message) { _ = socket.Write(r.Context(), websocket.MessageText, m.Bytes()) })
	defer c.end(nil)
	for {
		_, data, err := socket.Read(c.ctx)
		if err != nil {
			return
		}
		messages, _ := jsonrpc.Parse(data)
		for _, m := range messages {
			c.accept(m)
		}
	}
}

// events is an event stream, which drops what is sent after its handler has returned.
type events struct {
	mu     sync.Mutex
	w      http.ResponseWriter
	closed bool
}

func (e *events) send(m *jsonrpc.Message) { e.write("event: message\ndata: %s\n\n", m.Bytes()) }

func (e *events) write(format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.closed {
		e.w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(e.w, format, args...)
		_ = http.NewResponseController(e.w).Flush()
	}
}

func (e *events) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
}

// hold keeps the stream open until the client or the session has gone.
func (e *events) hold(ctx context.Context, c *session, opening string) {
	defer e.close()
	e.write("%s", opening)
	select {
	case <-ctx.Done():
	case <-c.ctx.Done():
	}
}
