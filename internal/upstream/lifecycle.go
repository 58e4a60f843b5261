package upstream

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/transport"
)

const (
	// discoveryLinger keeps a server that was only listed up for a call that follows at once.
	discoveryLinger = 2 * time.Second
	// stableAfter is how long a connection that served nothing must last to count as a success.
	stableAfter = 10 * time.Second
	// pingPatience is how long a server has to show life after a call timed out.
	pingPatience = 2 * time.Second
	// refreshPause spaces out refreshes when a server floods list changes.
	refreshPause = 100 * time.Millisecond
	// passingRetries is how often a passing HTTP failure is retried within one attempt.
	passingRetries = 2
)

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
		return fault.From(fmt.Errorf("while the server was starting: %w", ctx.Err())).WithRan(fault.RanNo)
	}
}

// backoff returns the delay after the given number of failures, with full jitter.
func backoff(initial, longest time.Duration, failures int) time.Duration {
	if initial <= longest>>failures {
		longest = initial << failures
	}
	return rand.N(max(1, longest))
}

func (i *Instance) enterLocked(state State) {
	if i.status.State != state {
		i.status.State, i.status.Since = state, time.Now()
		go i.spec.Owner.StatusChanged()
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

// discard closes a connection in the background, as a hung server takes seconds to stop.
func (i *Instance) discard(c *connection) {
	c.Lost(errStopped)
	i.work.Go(func() { i.close(c) })
}

func (i *Instance) close(c *connection) {
	c.close()
	i.mu.Lock()
	defer i.mu.Unlock()
	delete(i.unclosed, c)
}

// passing reports whether a remote server's failure may be over in a moment.
func (i *Instance) passing(err error) bool {
	if status, ok := errors.AsType[*transport.StatusError](err); ok {
		return status.Code >= http.StatusInternalServerError || status.Code == http.StatusTooManyRequests || status.Code == http.StatusRequestTimeout
	}
	return i.spec.Type != config.Stdio && (fault.Is(err, fault.ConnectionLost) || errors.Is(err, transport.ErrGone) && fault.From(err).Retryable)
}

func (i *Instance) refresh(ctx context.Context, c *connection) error {
	fresh, err := c.readCatalog(ctx, i.Catalog())
	if err != nil {
		i.spec.Owner.Log(LogEvent, "cannot refresh the catalogue: "+err.Error())
		return err
	}
	if old := i.Catalog(); old != nil && old.Digest == fresh.Digest {
		fresh = old // with its compiled schemas
	}
	i.catalog.Store(fresh)
	i.spec.Owner.Discovered(fresh)
	return nil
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

// failedLocked moves to the state that follows a failure, and plans the next try.
func (i *Instance) failedLocked(reason *fault.Error) {
	plan := i.timing.Backoff
	i.failures++
	switch {
	case reason.Code == fault.SignInRequired:
		i.enterLocked(NeedsSignIn)
	case !reason.Retryable || i.failures > plan.Attempts || i.retired:
		i.enterLocked(Failed)
	default:
		if i.status.State == Connecting {
			i.enterLocked(Failed)
		} else {
			i.enterLocked(Reconnecting)
		}
		var timer *time.Timer
		timer = time.AfterFunc(backoff(plan.Initial, plan.Max, i.failures-1), func() {
			i.mu.Lock()
			defer i.mu.Unlock()
			if i.retry == timer && i.conn == nil && i.pending == nil && !i.retired {
				i.connectLocked()
			}
		})
		i.retry = timer
	}
}

// watch follows one connection to its end, and then closes it.
func (i *Instance) watch(c *connection) {
	log := i.spec.Owner.Log
	log(LogEvent, fmt.Sprintf("connected over %s with protocol %s", c.kind, c.offer.ProtocolVersion))
	for c.alive() {
		select {
		case <-c.outdated:
			i.follow(c)
		case <-c.ctx.Done():
		}
	}
	cause := context.Cause(c.ctx)
	i.dropped(c, cause)
	log(LogEvent, "disconnected: "+cause.Error())
	i.close(c)
}

// follow refreshes the catalogue after the server said that it changed.
func (i *Instance) follow(c *connection) {
	i.mu.Lock()
	patience := i.timing.Startup
	i.mu.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	err := i.refresh(ctx, c)
	i.mu.Lock()
	if stale := err != nil; i.conn == c && c.alive() && i.status.Stale != stale {
		i.status.Stale = stale
		go i.spec.Owner.StatusChanged()
	}
	i.mu.Unlock()
	select {
	case <-time.After(refreshPause):
	case <-c.ctx.Done():
	}
}

// dropped notes that a connection is finished, unless another has replaced it.
func (i *Instance) dropped(c *connection, cause error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.conn != c {
		return
	}
	i.detachLocked()
	i.status.LastError = fault.New(fault.Unavailable, "server %q disconnected: %s", i.spec.Name, cause.Error())
	if i.called {
		i.failedLocked(i.status.LastError)
	} else {
		i.enterLocked(Idle)
	}
}

// detachLocked takes the connection out of use. Requests that are still on it
// finish by themselves: each learns for itself whether it ran.
func (i *Instance) detachLocked() {
	c := i.conn
	if i.conn = nil; c.served.Load() || time.Since(i.status.Since) > stableAfter {
		i.failures = 0
	}
	stopTimer(i.idle)
	if c.users == 0 {
		c.Lost(transport.ErrGone)
	}
}

// park waits for a sign-in after the server stopped accepting the credential.
func (i *Instance) park(c *connection, cause error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.conn == c {
		i.detachLocked()
		i.status.LastError = fault.From(cause)
		i.enterLocked(NeedsSignIn)
	}
}

// probeLocked checks on a server that let a call time out, and drops it if it is hung and has no
// other call. New requests wait meanwhile, or a stream of them would keep a hung server for ever.
func (i *Instance) probeLocked(c *connection) {
	ctx, a := i.beginLocked()
	i.work.Go(func() {
		defer close(a.done)
		defer a.cancel(nil)
		method := protocol.Ping
		if c.modern {
			method = protocol.Discover
		}
		for {
			i.mu.Lock()
			unused := c.users == 0
			i.mu.Unlock()
			// Any answer shows life, an error too.
			if _, err := c.exchange(ctx, &Request{Method: method, Timeout: pingPatience}); !errors.Is(err, errTimedOut) {
				break
			}
			if unused {
				hung := errors.New("it stopped answering")
				i.dropped(c, hung)
				c.Lost(hung)
				break
			}
		}
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.pending == a {
			i.pending = nil
		}
	})
}

// checkIdleLocked stops a server that has been unused for too long, or looks again when it could be.
func (i *Instance) checkIdleLocked() {
	stopTimer(i.idle)
	limit := i.timing.Idle
	if !i.called {
		limit = discoveryLinger
	}
	if i.conn == nil || limit == 0 {
		return
	}
	left := limit - time.Since(i.lastUse)
	if i.status.InFlight > 0 || i.subscribers.Load() > 0 {
		left = limit
	}
	if left <= 0 {
		i.stopLocked()
		return
	}
	i.idle = time.AfterFunc(left, func() {
		i.mu.Lock()
		defer i.mu.Unlock()
		i.checkIdleLocked()
	})
}

// stopLocked returns to idle. The connection's watcher closes it.
func (i *Instance) stopLocked() {
	stopTimer(i.retry)
	stopTimer(i.idle)
	if i.pending != nil {
		i.pending.cancel(errStopped)
	}
	for c := range i.unclosed {
		c.Lost(errStopped)
	}
	i.conn, i.pending, i.retry, i.failures, i.called = nil, nil, nil, 0, false
	i.enterLocked(Idle)
}

func stopTimer(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}
