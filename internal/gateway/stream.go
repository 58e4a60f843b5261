package gateway

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
)

// flushPatience is how long the last answers wait for a client that is slow to read.
const flushPatience = 2 * time.Second

// Serve speaks MCP on a byte stream, one message a line, until the input or ctx ends.
// It fails only if the client stops reading. It does not close in, out or the session.
func Serve(ctx context.Context, session *engine.Session, in io.Reader, out io.Writer, options Options) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	writer := jsonrpc.NewWriter(out, stop)
	c := NewConn(session, options)
	c.queue = session.NewQueue()
	c.SetStream(writer)

	ended := make(chan struct{})
	go func() {
		defer close(ended)
		c.read(in, writer)
	}()
	select {
	case <-ended:
		lingering, cancel := context.WithTimeout(ctx, options.Linger)
		c.asked.End(jsonrpc.ErrClosed)
		c.Drain(lingering)
		cancel()
	case <-ctx.Done():
	}
	c.Close()
	writer.Drain(flushPatience)
	if cause := context.Cause(ctx); errors.Is(cause, jsonrpc.ErrNotReading) {
		return fault.New(fault.Limit, "the client was disconnected: %w", cause).WithRan(fault.RanUnknown)
	}
	return nil
}

func (c *Conn) read(in io.Reader, out Sink) {
	var crew crew
	defer crew.dismiss()
	for lines := jsonrpc.NewReader(in); ; {
		messages, _, err := lines.Next()
		if err != nil {
			return
		}
		if len(messages) == 0 {
			_ = out.SendLatest("", &jsonrpc.Message{Error: jsonrpc.Errorf(jsonrpc.CodeParse, "%v", jsonrpc.ErrNotMessage)})
		}
		for _, m := range messages {
			if work := c.Accept(context.Background(), m, out); work != nil {
				crew.run(work)
			}
		}
	}
}
