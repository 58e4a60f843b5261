package agent

import (
	"context"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
)

// foreignPoll is how often to look at a conversation that another process may be running.
const foreignPoll = 200 * time.Millisecond

// Await waits until a submission's run is settled or, without a submission,
// until nothing is running in the lane. It only observes: it starts no input,
// and a timeout or the end of ctx leaves the work going.
func (a *Agent) Await(ctx context.Context, caller Caller, await convo.Await) (convo.Awaited, error) {
	l, err := a.hold(caller, await.ExecutionID)
	if err != nil {
		return convo.Awaited{}, err
	}
	defer l.release()
	var timeout <-chan time.Time
	if await.TimeoutMs != 0 {
		timeout = time.After(milliseconds(await.TimeoutMs))
	}
	for timedOut := false; ; {
		l.mu.Lock()
		e, err := l.execution(await.SubmissionID)
		changed, local := l.changed, l.run != nil
		l.mu.Unlock()
		awaited := convo.Awaited{Execution: e, SubmissionID: e.SubmissionID}
		switch {
		case err != nil:
			return convo.Awaited{}, err
		case e.Settled() || e.State == convo.Idle:
			awaited.Messages, err = a.store.RunMessages(e.SubmissionID)
			return awaited, err
		case timedOut:
			awaited.TimedOut = true
			return awaited, nil
		}
		var poll <-chan time.Time
		if !local {
			poll = time.After(foreignPoll)
		}
		select {
		case <-changed:
		case <-poll:
		case <-timeout:
			timedOut = true
		case <-ctx.Done():
			return convo.Awaited{}, ctx.Err()
		}
	}
}

// milliseconds converts a caller's timeout, which may be large enough to overflow.
func milliseconds(ms int64) time.Duration {
	const year = 365 * 24 * 60 * 60 * 1000
	return time.Duration(min(max(ms, 0), year)) * time.Millisecond
}
