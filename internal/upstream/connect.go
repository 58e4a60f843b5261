package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/transport"
)

// passingRetries is how often a passing HTTP failure is retried within one attempt.
const passingRetries = 2

// attempt is a connect or a probe in progress.
type attempt struct {
	cancel context.CancelCauseFunc
	done   chan struct{}
	// Set before done is closed. A probe sets neither.
	conn *connection
	err  *fault.Error
}

func (a *attempt) wait(ctx context.Context) error {
	select {
	case <-a.done:
		if a.err != nil {
			return a.err
		}
		return nil
	case <-ctx.Done():
		failure := fault.From(fmt.Errorf("while the server was starting: %w", ctx.Err())).WithRan(fault.RanNo)
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			failure.Message, failure.Hint = "time ran out while the server was starting, so nothing was sent", "try again, or allow more time"
		}
		return failure
	}
}

func (i *Instance) beginLocked() (context.Context, *attempt) {
	ctx, cancel := context.WithCancelCause(context.Background())
	i.pending = &attempt{cancel: cancel, done: make(chan struct{})}
	return ctx, i.pending
}

func (i *Instance) connectLocked() {
	stopTimer(i.retry)
	if i.conn != nil { // dead, and its watcher has yet to notice
		i.detachLocked()
	}
	if i.status.State != Reconnecting {
		i.enterLocked(Connecting)
	}
	ctx, a := i.beginLocked()
	known, patience := i.known, i.timing.Startup
	i.work.Go(func() {
		defer close(a.done)
		defer a.cancel(nil)
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		c, stale, err := i.connect(ctx, known)
		if err != nil {
			a.err = i.unavailable(ctx, err, patience)
		}
		if current := i.settle(a, c, stale); current && err != nil {
			i.spec.Owner.Failed(a.err)
		}
	})
}

// connect opens a connection and reads the catalogue. When only the second
// fails, an earlier catalogue stands in, and is stale.
func (i *Instance) connect(ctx context.Context, known *approach) (c *connection, stale bool, err error) {
	dialer, err := i.spec.Owner.Prepare(ctx)
	if err != nil {
		return nil, false, err
	}
	c, err = i.open(ctx, dialer, known)
	for try := 0; try < passingRetries && i.passing(err) && ctx.Err() == nil; try++ {
		select {
		case <-time.After(100 * time.Millisecond << try):
			c, err = i.open(ctx, dialer, known)
		case <-ctx.Done():
		}
	}
	if err != nil {
		return nil, false, err
	}
	c.watchLists(ctx)
	if err = i.refresh(ctx, c); err != nil {
		if i.Catalog() == nil {
			i.catalog.Store(i.spec.Owner.Cached())
		}
		if i.Catalog() == nil || !c.alive() || fault.Is(err, fault.SignInRequired) || errors.Is(err, transport.ErrGone) {
			i.discard(c)
			return nil, false, err
		}
	}
	i.resubscribe(ctx, c)
	return c, err != nil, nil
}

// passing reports whether a remote server's failure may be over in a moment.
func (i *Instance) passing(err error) bool {
	if status, ok := errors.AsType[*transport.StatusError](err); ok {
		return status.Code >= http.StatusInternalServerError || status.Code == http.StatusTooManyRequests || status.Code == http.StatusRequestTimeout
	}
	return i.spec.Type != config.Stdio && (fault.Is(err, fault.ConnectionLost) || errors.Is(err, transport.ErrGone) && fault.From(err).Retryable)
}

// unavailable turns a failure to connect into the error that callers get. Whatever
// happened to the handshake, their own request did not run.
func (i *Instance) unavailable(ctx context.Context, err error, patience time.Duration) *fault.Error {
	name, cause := i.spec.Name, i.named(fault.From(err))
	lead := fmt.Sprintf("server %q is unavailable: ", name) // an engine that lends the server has said so already
	failure := fault.New(fault.Unavailable, "%s%s", lead, strings.TrimPrefix(cause.Message, lead))
	if cause.Code != fault.ConnectionLost && (i.spec.Type != config.Stdio || !errors.Is(err, transport.ErrGone)) {
		failure.Hint = cause.Hint // the others speak of a call in flight
	}
	switch {
	case cause.Code == fault.SignInRequired:
		return cause
	case errors.Is(context.Cause(ctx), errStopped):
		return fault.New(fault.Unavailable, "server %q was stopped while it was starting", name)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fault.New(fault.Unavailable, "server %q did not answer within %v of starting", name, patience).
			WithHint("see `toolpost logs %s`; if it is only slow, raise its startupTimeoutMs", shellword.Quote(name))
	case cause.Code == fault.Config || cause.Code == fault.NotFound || cause.Code == fault.Untrusted:
		failure.Code, failure.Retryable = fault.Config, false
	case cause.Code == fault.Unavailable:
		failure.Retryable = cause.Retryable
	case cause.Code == fault.ServerError || cause.Code == fault.Limit:
		failure.Retryable = false
	}
	if failure.Hint == "" && name == config.AdhocName {
		return failure.WithHint("check its URL or command")
	}
	if failure.Hint == "" {
		return failure.WithHint("see `toolpost logs %s`, then try `toolpost test %[1]s`", shellword.Quote(name))
	}
	return failure
}

// settle ends an attempt to connect, and reports whether it was still wanted.
func (i *Instance) settle(a *attempt, c *connection, stale bool) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.pending != a {
		if c != nil {
			i.discard(c)
			a.err = fault.New(fault.Unavailable, "server %q was stopped while it was starting", i.spec.Name)
		}
		return false
	}
	i.pending = nil
	if c == nil {
		i.known, i.status.LastError = nil, a.err
		i.failedLocked(a.err)
		return true
	}
	a.conn, i.conn, i.known = c, c, &approach{c.kind, c.modern}
	i.status.Stale = stale
	if !i.called { // a reconnect is not a use, or a server that keeps dropping would never be idle
		i.lastUse = time.Now()
	}
	i.enterLocked(Ready)
	i.checkIdleLocked()
	i.work.Go(func() { i.watch(c) })
	return true
}
