package fakemcp

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/transport"
)

const junk = "Fake server v1 is ready!\n\n{\"level\":\"info\",\"id\":1,\"msg\":\"listening\"}\n[1, 2, 3]\n"

// Serve speaks one message a line, until in ends or the server cuts the
// connection, which is an error. Requests that wait for nothing are still answered.
func (s *Server) Serve(in io.Reader, out io.Writer) error {
	var writing sync.Mutex
	c := s.open(func(m *jsonrpc.Message) {
		writing.Lock()
		defer writing.Unlock()
		if s.junk {
			_, _ = io.WriteString(out, junk)
		}
		_, _ = out.Write(append(m.Bytes(), '\n'))
	})
	go func() {
		for lines := jsonrpc.NewReader(in); ; {
			messages, _, err := lines.Next()
			if err != nil {
				c.end(nil)
				return
			}
			for _, m := range messages {
				c.accept(m)
			}
		}
	}()
	<-c.ctx.Done()
	if cause := context.Cause(c.ctx); errors.Is(cause, errCut) {
		return cause
	}
	c.answering.Wait()
	return nil
}

// Dial connects in memory, with no bytes in between.
func (s *Server) Dial(to transport.Receiver) transport.Conn {
	c := s.open(func(m *jsonrpc.Message) { to.Receive(m, nil) })
	context.AfterFunc(c.ctx, func() {
		if cause := context.Cause(c.ctx); errors.Is(cause, errCut) {
			to.Lost(fault.New(fault.ConnectionLost, "%w", cause))
		}
	})
	return memoryConn{c}
}

type memoryConn struct{ session *session }

func (c memoryConn) Send(_ context.Context, m *jsonrpc.Message, _ http.Header) error {
	if c.session.ctx.Err() != nil {
		return fault.New(fault.Unavailable, "%w", transport.ErrGone)
	}
	c.session.accept(m)
	return nil
}

func (c memoryConn) Ready(string) {}
func (c memoryConn) Close()       { c.session.end(nil) }
