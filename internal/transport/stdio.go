package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/proc"
)

const (
	// exitPatience is how long a broken pipe waits to be explained by an exit
	// status, and how long output is read after an exit.
	exitPatience = 500 * time.Millisecond
	// flushPatience is how long Close waits for queued messages to leave.
	flushPatience = 100 * time.Millisecond
)

type stdioConn struct {
	process *proc.Process
	writer  *jsonrpc.Writer
	to      Receiver
	closing atomic.Bool
	done    chan struct{}
}

// StartStdio starts a server and talks to it over its stdin and stdout. The Conn
// also has the method PID() int. Lines of stderr become notes, and are copied to
// spec.Stderr if that is set. ctx bounds starting only.
func StartStdio(ctx context.Context, spec proc.Spec, to Receiver) (Conn, error) {
	stderr := &noteWriter{to: to}
	if spec.Stderr == nil {
		spec.Stderr = stderr
	} else {
		spec.Stderr = io.MultiWriter(stderr, spec.Stderr)
	}
	process, err := proc.Start(ctx, spec)
	if err != nil {
		return nil, err
	}
	c := &stdioConn{process: process, to: to, done: make(chan struct{})}
	writeFailed := make(chan error, 1)
	c.writer = jsonrpc.NewWriter(process.Stdin, func(err error) { writeFailed <- err })
	go func() {
		defer close(c.done)
		c.run(writeFailed)
		stderr.flush()
	}()
	return c, nil
}

// run returns when the server and its descendants have gone.
func (c *stdioConn) run(writeFailed <-chan error) {
	readAll := make(chan struct{})
	go func() {
		defer close(readAll)
		_ = readLines(c.process.Stdout, c.to) // how the process ended says more
	}()
	cause := errors.New("the process closed its stdout")
	select {
	case <-readAll:
	case <-c.process.Done():
	case err := <-writeFailed:
		cause = fmt.Errorf("cannot write to the process: %w", err)
	}
	c.writer.Close()
	// Replies written just before the end still count, but a descendant may hold the pipe open.
	if c.process.Stdout.SetReadDeadline(time.Now().Add(exitPatience)) != nil {
		defer time.AfterFunc(exitPatience, func() { _ = c.process.Stdout.Close() }).Stop() // Windows pipes take no deadline
	}
	<-readAll
	if cause = c.explain(cause); !c.closing.Load() {
		c.to.Lost(lost("%w", cause))
	}
	c.process.Stop()
	<-c.writer.Done()
}

// deliver hands over the messages of one line or frame, or notes that it has none.
func deliver(to Receiver, messages []*jsonrpc.Message, text []byte) {
	if len(messages) == 0 {
		noteSkipped(to, text)
	}
	for _, m := range messages {
		to.Receive(m, nil)
	}
}

// explain prefers the exit status and stderr to what a pipe can tell.
func (c *stdioConn) explain(pipeFailure error) error {
	select {
	case <-c.process.Done():
		return c.process.Err()
	case <-time.After(exitPatience):
		return pipeFailure
	}
}

func (c *stdioConn) Send(_ context.Context, m *jsonrpc.Message, _ http.Header) error {
	if c.closing.Load() {
		return gone(errClosed)
	}
	if err := c.writer.Send(m); err != nil {
		return gone(c.explain(err))
	}
	return nil
}

func (c *stdioConn) Ready(string) {}

// PID is the id of the server's process.
func (c *stdioConn) PID() int { return c.process.PID() }

func (c *stdioConn) Close() {
	c.closing.Store(true)
	c.writer.Drain(flushPatience)
	c.process.Stop()
	<-c.done
}
