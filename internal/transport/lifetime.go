package transport

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
)

const (
	// closePatience bounds each courtesy of closing, such as ending the session.
	closePatience = time.Second
	maxDiscard    = 64 << 10
)

// lifetime tracks the HTTP exchanges of one Conn, so that Close can end them and wait.
type lifetime struct {
	mu        sync.Mutex
	over      error // why no exchange may begin
	exchanges map[*exchange]struct{}
	running   sync.WaitGroup
}

// exchange is a request and the reading of its reply, which may outlast the caller.
type exchange struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	detach func() bool // from the caller's context
	life   *lifetime
}

// begin starts an exchange that ends with the caller's context until it is detached.
// The caller must see to one call of end or discard.
func (l *lifetime) begin(caller context.Context) (*exchange, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.over != nil {
		return nil, gone(l.over)
	}
	if caller.Err() != nil {
		return nil, interrupted(caller, fault.RanNo)
	}
	x := &exchange{life: l}
	x.ctx, x.cancel = context.WithCancelCause(context.WithoutCancel(caller))
	x.detach = context.AfterFunc(caller, func() { x.cancel(context.Cause(caller)) })
	if l.exchanges == nil {
		l.exchanges = map[*exchange]struct{}{}
	}
	l.exchanges[x] = struct{}{}
	l.running.Add(1)
	return x, nil
}

func (x *exchange) end() {
	x.detach()
	x.cancel(nil)
	x.life.mu.Lock()
	delete(x.life.exchanges, x)
	x.life.mu.Unlock()
	x.life.running.Done()
}

// discard ends the exchange after reading the rest of body in the background. A
// connection is reused only once its body has ended, and the caller need not wait for that.
func (x *exchange) discard(body io.ReadCloser) {
	x.detach()
	go func() {
		defer x.end()
		defer body.Close()
		defer time.AfterFunc(closePatience, func() { x.cancel(nil) }).Stop()
		_, _ = io.CopyN(io.Discard, body, maxDiscard)
	}()
}

// finish refuses new exchanges, and reports whether it was the first to do so.
func (l *lifetime) finish(cause error) (first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if first = l.over == nil; first {
		l.over = cause
	}
	return first
}

// finishIfAlone is finish for the only exchange that is running.
func (l *lifetime) finishIfAlone(cause error) (finished bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if finished = l.over == nil && len(l.exchanges) == 1; finished {
		l.over = cause
	}
	return finished
}

// close gives running exchanges up to patience, then ends them and waits.
func (l *lifetime) close(patience time.Duration) {
	l.finish(errClosed)
	defer time.AfterFunc(patience, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for x := range l.exchanges {
			x.cancel(errClosed)
		}
	}).Stop()
	l.running.Wait()
}
