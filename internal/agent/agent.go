// Package agent is the chat agent: a model whose tools are the MCP servers.
//
// Start with [Host], or with [Open], then [Agent.Submit] and [Agent.Await]. Each conversation has
// a lane (lane.go) that runs its inputs in order; a run (run.go) alternates
// between the model and the tools. Everything is stored before it is acted on,
// and a run is never resumed, so a crash loses no input and repeats no call.
//
// Whether a call is allowed is the engine's business, behind [Toolbox] (session.go).
package agent

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/store"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

const (
	maxInputBytes = 4 << 20
	maxQueued     = 1000
	defaultPage   = 50
	maxPage       = 1000
)

var (
	errShutdown  = errors.New("the agent is shutting down")
	errCancelled = errors.New("the run was cancelled")
)

// Agent runs the conversations of one profile. It is safe for concurrent use.
type Agent struct {
	store  *store.Store
	open   Opener
	events *eventLog

	ctx  context.Context // ends with errShutdown
	stop context.CancelCauseFunc

	mu      sync.Mutex
	lanes   map[string]*lane
	resting map[time.Duration][]*lane // idle with their servers, by how long they may be; the oldest first
	revoked map[string]bool           // owners
}

// Open opens the profile's conversations. It starts no input that was left queued.
func Open(ctx context.Context, dirs home.Dirs, open Opener) (*Agent, error) {
	stored, err := store.Open(ctx, dirs)
	if err != nil {
		return nil, err
	}
	a := &Agent{store: stored, open: open, events: newEventLog(), lanes: map[string]*lane{}}
	a.resting, a.revoked = map[time.Duration][]*lane{}, map[string]bool{}
	a.ctx, a.stop = context.WithCancelCause(context.Background())
	return a, nil
}

// Close interrupts the runs in progress, waits for them and stops their servers.
// Queued input stays queued.
func (a *Agent) Close() error {
	a.stop(errShutdown)
	var closing sync.WaitGroup
	for _, l := range a.allLanes() {
		closing.Go(func() {
			l.awaitIdle()
			l.tools.close()
		})
	}
	closing.Wait()
	return a.store.Close()
}

// Attach returns the state of a conversation, starting one for an empty id, and
// readies its tools. A conversation that never gets input is never listed.
func (a *Agent) Attach(ctx context.Context, caller Caller, ref convo.Ref) (convo.Snapshot, error) {
	l, err := a.holdOrCreate(caller, ref.SessionID)
	if err != nil {
		return convo.Snapshot{}, err
	}
	defer l.release()
	if _, err := l.openTools(ctx, caller, false); err != nil {
		return convo.Snapshot{}, err
	}
	return l.snapshot()
}

// Detach stops a conversation's servers, unless it is running or suspended.
func (a *Agent) Detach(_ context.Context, caller Caller, ref convo.Ref) error {
	l, err := a.hold(caller, ref.SessionID)
	if err != nil {
		return err
	}
	defer l.release()
	return l.detach()
}

// Submit stores an input and returns at once. The input runs after those before it.
func (a *Agent) Submit(ctx context.Context, caller Caller, input convo.Input) (convo.Receipt, error) {
	if err := checkInput(&input); err != nil {
		return convo.Receipt{}, err
	}
	l, err := a.holdOrCreate(caller, input.SessionID)
	if err != nil {
		return convo.Receipt{}, err
	}
	defer l.release()
	return l.submit(ctx, caller, input)
}

func checkInput(input *convo.Input) error {
	switch {
	case strings.TrimSpace(input.Text) == "" && len(input.Images) == 0:
		return fault.New(fault.Usage, "the message is empty").WithHint("give some text to send")
	case len(input.Text) > maxInputBytes:
		return fault.New(fault.Limit, "the message is longer than the limit of 4 MiB").WithHint("put it in a file that a server can read")
	case input.MaxSteps < 0:
		return fault.New(fault.Usage, "the limit on steps is negative").WithHint("leave it out for the default of %d", defaultMaxSteps)
	}
	for i, image := range input.Images {
		var ok bool
		if input.Images[i], ok = usableImage(image); !ok {
			return fault.New(fault.Usage, "image %d cannot be sent to a model", i+1).WithHint("send %s", usableImages)
		}
	}
	return nil
}

// Cancel stops a run and waits until it has stopped. The next queued input then starts.
func (a *Agent) Cancel(ctx context.Context, caller Caller, cancel convo.Cancel) error {
	l, err := a.hold(caller, cancel.SessionID)
	if err != nil {
		return err
	}
	defer l.release()
	return l.cancel(ctx, cancel.SubmissionID)
}

// Clear drops the queued inputs. A run in progress goes on.
func (a *Agent) Clear(_ context.Context, caller Caller, ref convo.Ref) (convo.Cleared, error) {
	l, err := a.hold(caller, ref.SessionID)
	if err != nil {
		return convo.Cleared{}, err
	}
	defer l.release()
	ids, err := l.clear("")
	return convo.Cleared{SubmissionIDs: ids}, err
}

// EndRuns stops the runs, queued inputs and servers of one owner's conversations, which
// stay stored. It is for good: an input of that owner's that was on its way is refused.
func (a *Agent) EndRuns(ctx context.Context, owner string) error {
	a.mu.Lock()
	a.revoked[owner] = true
	a.mu.Unlock()
	var ending errgroup.Group
	for _, l := range a.allLanes() {
		if l.owner != owner {
			continue
		}
		ending.Go(func() error {
			held, err := a.hold(Caller{Owner: owner}, l.id)
			if err != nil {
				return nil // it has been deleted, which stops it too
			}
			defer held.release()
			defer held.tools.close()
			return held.halt(ctx)
		})
	}
	return ending.Wait()
}

// admits says why a caller may not submit, or returns nil.
func (a *Agent) admits(caller Caller) error {
	if err := context.Cause(a.ctx); err != nil {
		return fault.New(fault.Unavailable, "%w", err).WithHint("send the message again")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.revoked[caller.Owner] {
		return fault.New(fault.Denied, "the token was revoked").WithHint("ask for another")
	}
	return nil
}

// Delete stops whatever a conversation is doing and removes it.
func (a *Agent) Delete(ctx context.Context, caller Caller, ref convo.Ref) error {
	l, err := a.hold(caller, ref.SessionID)
	if err != nil {
		return err
	}
	defer l.release()
	return l.delete(ctx)
}

// Get returns the state of a conversation.
func (a *Agent) Get(_ context.Context, caller Caller, ref convo.Ref) (convo.Snapshot, error) {
	l, err := a.hold(caller, ref.SessionID)
	if err != nil {
		return convo.Snapshot{}, err
	}
	defer l.release()
	return l.snapshot()
}

// List returns a page of the caller's conversations.
func (a *Agent) List(_ context.Context, caller Caller, query convo.ListQuery) (convo.ConversationPage, error) {
	query.Limit = pageSize(query.Limit)
	return a.store.List(caller.Owner, query)
}

// History returns a page of a conversation's messages.
func (a *Agent) History(_ context.Context, caller Caller, query convo.HistoryQuery) (convo.MessagePage, error) {
	if _, err := a.store.Get(caller.Owner, query.SessionID); err != nil {
		return convo.MessagePage{}, err
	}
	query.Limit = pageSize(query.Limit)
	return a.store.History(query)
}

func pageSize(limit int) int {
	if limit <= 0 {
		return defaultPage
	}
	return min(limit, maxPage)
}
