package transport

import (
	"context"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
)

type streamConn struct {
	stream  io.ReadWriteCloser
	writer  *jsonrpc.Writer
	closing atomic.Bool
	done    chan struct{}
}

// OverStream talks to another of toolpost's processes on a stream that is open
// already, one message a line. peer names that process in errors.
func OverStream(stream io.ReadWriteCloser, peer string, to Receiver) Conn {
	c := &streamConn{stream: stream, done: make(chan struct{})}
	c.writer = jsonrpc.NewWriter(stream, func(error) { _ = stream.Close() })
	go func() {
		defer close(c.done)
		err := readLines(stream, to)
		switch c.writer.Close(); {
		case c.closing.Load():
		case fault.Is(err, fault.ConnectionLost): // the stream knows better
			to.Lost(err)
		default:
			to.Lost(lost("%s closed the connection", peer))
		}
	}()
	return c
}

func readLines(stream io.Reader, to Receiver) error {
	for lines := jsonrpc.NewReader(stream); ; {
		messages, line, err := lines.Next()
		if err != nil {
			return err
		}
		deliver(to, messages, line)
	}
}

func (c *streamConn) Send(_ context.Context, m *jsonrpc.Message, _ http.Header) error {
	if err := c.writer.Send(m); err != nil {
		return gone(err)
	}
	return nil
}

func (c *streamConn) Ready(string) {}

func (c *streamConn) Close() {
	c.closing.Store(true)
	c.writer.Drain(flushPatience)
	_ = c.stream.Close()
	<-c.done
	<-c.writer.Done()
}
