package upstream

import (
	"math/rand/v2"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/transport"
)

const (
	// discoveryLinger keeps a server that was only listed up for a call that follows at once.
	discoveryLinger = 2 * time.Second
	// stableAfter is how long a connection that served nothing must last to count as a success.
	stableAfter = 10 * time.Second
)

func (i *Instance) enterLocked(state State) {
	if i.status.State != state {
		i.status.State, i.status.Since = state, time.Now()
		go i.spec.Owner.StatusChanged()
	}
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

// backoff returns the delay after the given number of failures, with full jitter.
func backoff(initial, longest time.Duration, failures int) time.Duration {
	if initial <= longest>>failures {
		longest = initial << failures
	}
	return rand.N(max(1, longest))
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

func stopTimer(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}
