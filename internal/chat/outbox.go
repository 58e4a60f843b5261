package chat

import (
	"context"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/agent/convo"
)

// leavePatience bounds the requests made on the way out.
const leavePatience = 5 * time.Second

// sent is one input in the chain of those that this screen has sent.
type sent struct {
	previous *sent
	done     chan struct{}
	id       string // set before done is closed, unless the input was refused
}

func (s *sent) wait(ctx context.Context) bool {
	if s == nil {
		return true
	}
	select {
	case <-s.done:
		return true
	case <-ctx.Done():
		return false
	}
}

// submit sends inputs in the order typed. One that is refused returns to the input line.
func (m *model) submit(input convo.Input) tea.Cmd {
	input.SessionID, input.Model, input.MaxSteps, input.Interactive = m.conversation.ID, m.Model, m.MaxSteps, true
	s := &sent{previous: m.outbox, done: make(chan struct{})}
	m.outbox = s
	// Leaving must learn the submission's id, so it does not end the request.
	return async(context.WithoutCancel(m.ctx), func(ctx context.Context) (convo.Receipt, error) {
		defer close(s.done)
		s.previous.wait(ctx)
		receipt, err := m.Conversations.Submit(ctx, input)
		s.id = receipt.SubmissionID
		return receipt, err
	}, func(_ convo.Receipt, err error) tea.Cmd {
		if err != nil {
			if m.transcript.failure(err); len(m.input.text) == 0 {
				m.input.set(input.Text)
			}
		}
		return nil
	})
}

// leave cancels this screen's unfinished inputs, the latest first so that none starts
// meanwhile. Those of another client go on.
func (m *model) leave(id string, latest *sent) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(m.ctx), leavePatience)
	defer cancel()
	if !latest.wait(ctx) {
		return
	}
	now, _ := m.Conversations.Get(ctx, convo.Ref{SessionID: id})
	unfinished := map[string]bool{now.Execution.SubmissionID: !now.Execution.Settled()}
	for _, queued := range now.Queue {
		unfinished[queued.SubmissionID] = !now.Execution.Settled() // after a crash the queue waits for the user
	}
	for s := latest; s != nil; s = s.previous {
		if s.id != "" && unfinished[s.id] {
			_ = m.Conversations.Cancel(ctx, convo.Cancel{SessionID: id, SubmissionID: s.id})
		}
	}
	_ = m.Conversations.Detach(ctx, convo.Ref{SessionID: id})
}
