package agent

import (
	"context"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/store"
	"github.com/toolpost/toolpost/internal/fault"
)

// lane runs one conversation's inputs, one at a time. The queue is in the store.
type lane struct {
	agent       *Agent
	id, owner   string
	servers     []string // the only ones in reach; nil for all
	tools       laneTools
	deleted     <-chan struct{}
	markDeleted func()

	// Guarded by agent.mu.
	holders int
	expiry  *time.Timer
	life    time.Duration // that expiry was set to

	mu      sync.Mutex
	run     *run              // nil while idle
	claim   *store.Claim      // held while there is a run
	callers map[string]Caller // of queued inputs; an environment is never stored
	last    convo.State       // how the last run here ended
	changed chan struct{}     // closed and replaced whenever an input is settled
}

func (l *lane) emit(event convo.Event) {
	event.SessionID = l.id
	l.agent.events.add(l.owner, event)
}

func (l *lane) current() *run {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.run
}

func (l *lane) submit(ctx context.Context, caller Caller, input convo.Input) (convo.Receipt, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.agent.admits(caller); err != nil {
		return convo.Receipt{}, err
	}
	if len(l.callers) >= maxQueued {
		return convo.Receipt{}, fault.New(fault.Limit, "%d inputs are queued already", maxQueued).WithHint("wait for them, or clear the queue")
	}
	if l.claim == nil {
		claim, err := l.agent.store.Claim(ctx, l.id)
		if err != nil {
			return convo.Receipt{}, err
		}
		l.claim = claim
	}
	id, err := l.claim.Admit(input)
	if err != nil {
		l.releaseClaimIfIdle()
		return convo.Receipt{}, err
	}
	receipt := convo.Receipt{SubmissionID: id, SessionID: l.id, ExecutionID: l.id, Cursor: l.agent.events.cursor()}
	l.callers[id] = caller
	if e, err := l.execution(id); err == nil {
		l.emit(convo.Event{Type: convo.EventState, SubmissionID: id, Execution: &e, Text: input.Text})
	}
	if l.run == nil {
		l.startNext(caller)
	}
	return receipt, nil
}

// startNext starts the first queued input. One that an earlier process admitted
// runs for fallback, who may not be watching for questions.
func (l *lane) startNext(fallback Caller) {
	defer l.releaseClaimIfIdle()
	next, err := l.claim.StartNext()
	if err != nil {
		l.emit(convo.Event{Type: convo.EventNotice, Text: "The next input could not be started: " + err.Error()})
	}
	if next == nil {
		clear(l.callers)
		return
	}
	caller, known := l.callers[next.ID]
	delete(l.callers, next.ID)
	if !known {
		caller, next.Input.Interactive = fallback, false
	}
	ctx, cancel := context.WithCancelCause(l.agent.ctx)
	r := &run{lane: l, claim: l.claim, caller: caller, id: next.ID, input: next.Input, cancel: cancel, done: make(chan struct{})}
	l.run = r
	l.announce(r.id)
	l.holdAgain()
	go func() {
		defer close(r.done)
		defer l.release()
		defer cancel(nil)
		l.finish(r, r.execute(ctx))
	}()
}

func (l *lane) finish(r *run, ended convo.Execution) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.run, l.last = nil, ended.State
	err := l.claim.Settle(ended)
	if err != nil { // once the claim is gone, the run reads as crashed
		l.emit(convo.Event{Type: convo.EventNotice, Text: "The end of the run could not be stored: " + err.Error()})
	}
	l.announce(r.id)
	if err == nil && l.agent.ctx.Err() == nil {
		l.startNext(r.caller)
	}
	l.releaseClaimIfIdle()
	l.wake()
}

func (l *lane) releaseClaimIfIdle() {
	if l.run == nil && l.claim != nil {
		l.claim.Release()
		l.claim = nil
	}
}

func (l *lane) wake() {
	close(l.changed)
	l.changed = make(chan struct{})
}

// execution describes a submission's run, or the lane. l.mu is held.
func (l *lane) execution(submission string) (convo.Execution, error) {
	if l.claim == nil {
		if err := l.agent.store.Recover(l.id); err != nil {
			return convo.Execution{}, err
		}
	}
	e, err := l.agent.store.Execution(l.id, submission)
	if l.run != nil && l.run.id == e.SubmissionID && len(l.run.questions) > 0 {
		e.State = convo.Waiting
	}
	return e, err
}

// announce emits a submission's state. l.mu is held.
func (l *lane) announce(submission string) {
	if e, err := l.execution(submission); err == nil {
		l.emit(convo.Event{Type: convo.EventState, SubmissionID: submission, Execution: &e})
	}
}

func (l *lane) snapshot() (s convo.Snapshot, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s.Cursor = l.agent.events.cursor()
	if s.Execution, err = l.execution(""); err != nil {
		return s, err
	}
	if l.run != nil {
		s.Partial = l.run.partial.String()
		for _, open := range l.run.questions {
			s.Questions = append(s.Questions, open.Question)
		}
	}
	queue, err := l.agent.store.Queue(l.id)
	if err != nil {
		return s, err
	}
	for _, queued := range queue {
		s.Queue = append(s.Queue, convo.Pending{SubmissionID: queued.ID, Text: queued.Input.Text})
	}
	s.Conversation, err = l.agent.store.Get(l.owner, l.id)
	return s, err
}

func (l *lane) clear(submission string) ([]string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	cleared, err := l.agent.store.Clear(l.id, submission)
	for _, id := range cleared {
		delete(l.callers, id)
		l.announce(id)
	}
	l.wake()
	return cleared, err
}

func (l *lane) cancel(ctx context.Context, submission string) error {
	if submission != "" {
		if _, err := l.clear(submission); err != nil {
			return err
		}
	}
	r := l.current()
	if r == nil || submission != "" && submission != r.id {
		return nil
	}
	r.cancel(errCancelled)
	select {
	case <-r.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *lane) awaitIdle() {
	for r := l.current(); r != nil; r = l.current() {
		<-r.done
	}
}

func (l *lane) detach() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.run != nil || l.last == convo.Suspended {
		return nil
	}
	l.tools.close()
	return l.agent.store.DeleteUnused(l.id)
}

// halt drops the queued inputs, and stops the run.
func (l *lane) halt(ctx context.Context) error {
	if _, err := l.clear(""); err != nil {
		return err
	}
	return l.cancel(ctx, "")
}

func (l *lane) delete(ctx context.Context) error {
	l.mu.Lock()
	for l.run != nil {
		l.mu.Unlock()
		if err := l.halt(ctx); err != nil {
			return err
		}
		l.mu.Lock()
	}
	defer l.mu.Unlock()
	claim, err := l.agent.store.Claim(ctx, l.id)
	if err != nil {
		return err
	}
	l.tools.close()
	l.agent.events.forget(l.id)
	defer l.wake()
	if err := claim.Delete(); err != nil {
		return err
	}
	l.markDeleted()
	return nil
}
