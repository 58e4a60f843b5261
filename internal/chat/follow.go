package chat

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
)

const (
	historyPage   = 200
	eventPage     = 1000
	eventWaitMs   = 60_000
	reattachDelay = time.Second
	namesInNote   = 5
)

// opened is a conversation with its newest messages.
type opened struct {
	convo.Snapshot
	messages []convo.Message
}

func (m *model) load(ctx context.Context, id string) (opened, error) {
	snapshot, err := m.Conversations.Attach(ctx, convo.Ref{SessionID: id})
	if err != nil {
		return opened{}, err
	}
	page, err := m.Conversations.History(ctx, convo.HistoryQuery{SessionID: snapshot.Conversation.ID, Limit: historyPage, Backward: true})
	return opened{snapshot, page.Messages}, err
}

// show brings the screen up to date with a conversation, and follows it from there.
func (m *model) show(o opened) tea.Cmd {
	m.stopFollowing()
	for id := range m.questions {
		m.closeQuestion(id)
	}
	if o.Conversation.ID != m.conversation.ID || len(o.messages) > 0 && o.messages[0].Seq > m.transcript.last+1 {
		m.transcript = transcript{}
		if len(o.messages) == 0 {
			m.transcript.add(m.drawWelcome)
		}
	}
	m.conversation, m.pending, m.running = o.Conversation, o.Queue, ""
	m.transcript.settle()
	for _, message := range o.messages {
		m.transcript.message(message, !o.Execution.Settled() && message.SubmissionID == o.Execution.SubmissionID)
	}
	m.transcript.reply.WriteString(o.Partial)
	if m.stateChanged(o.Execution, ""); !m.busy() && len(m.pending) > 0 {
		m.transcript.note("The queued input will run before your next message. /clear-queue drops it.")
	}
	for _, question := range o.Questions {
		m.openQuestion(question)
	}
	ctx, cancel := context.WithCancel(m.ctx)
	m.stopFollowing = cancel
	return tea.Batch(m.follow(ctx, o.Cursor), m.refreshServers())
}

func (m *model) follow(ctx context.Context, cursor int64) tea.Cmd {
	query := convo.EventQuery{SessionID: m.conversation.ID, Cursor: cursor, Limit: eventPage, TimeoutMs: eventWaitMs, Deltas: true}
	return async(ctx, func(ctx context.Context) (convo.EventPage, error) {
		return m.Conversations.Events(ctx, query)
	}, func(page convo.EventPage, err error) tea.Cmd {
		if err != nil || page.Missed {
			return m.reattach(ctx)
		}
		commands := []tea.Cmd{m.follow(ctx, page.NextCursor)}
		for _, event := range page.Events {
			commands = append(commands, m.apply(event))
		}
		return tea.Batch(commands...)
	})
}

// reattach recovers from a daemon that restarted, or a conversation that was deleted.
func (m *model) reattach(ctx context.Context) tea.Cmd {
	id := m.conversation.ID
	return async(ctx, func(ctx context.Context) (opened, error) {
		select {
		case <-time.After(reattachDelay):
		case <-ctx.Done():
		}
		o, err := m.load(ctx, id)
		if fault.Is(err, fault.NotFound) {
			return m.load(ctx, "")
		}
		return o, err
	}, func(o opened, err error) tea.Cmd {
		if err != nil {
			m.flash = "Reconnecting: " + err.Error()
			return m.reattach(ctx)
		}
		m.flash = ""
		return m.show(o)
	})
}

func (m *model) apply(event convo.Event) tea.Cmd {
	switch event.Type {
	case convo.EventText:
		m.transcript.reply.WriteString(event.Text)
	case convo.EventMessage:
		if event.Message.Role == convo.Assistant { // also when it is shown already
			m.transcript.reply.Reset()
		}
		m.transcript.message(*event.Message, true)
	case convo.EventToolProgress:
		m.transcript.change(event.Call.ID, func(c *toolCall) { c.progress = event.Text })
	case convo.EventQuestion:
		m.openQuestion(*event.Question)
	case convo.EventQuestionClosed:
		m.closeQuestion(event.Question.ID)
	case convo.EventTools:
		m.transcript.note("%s", toolsNote(event.Added, event.Removed))
	case convo.EventServers:
		return m.refreshServers()
	case convo.EventState:
		m.stateChanged(*event.Execution, event.Text)
	case convo.EventNotice:
		m.transcript.note("%s", event.Text)
	default:
	}
	return nil
}

func (m *model) stateChanged(e convo.Execution, text string) {
	m.pending = slices.DeleteFunc(m.pending, func(p convo.Pending) bool { return p.SubmissionID == e.SubmissionID })
	switch {
	case e.State == convo.Queued:
		m.pending = append(m.pending, convo.Pending{SubmissionID: e.SubmissionID, Text: text})
	case e.State == convo.Running || e.State == convo.Waiting:
		m.running = e.SubmissionID
	case e.Settled() && e.StopReason != convo.InputCleared:
		m.running = ""
		m.transcript.settle()
		if e.StopReason == convo.Cancelled {
			m.transcript.note("Cancelled.")
		} else if err := e.Err(); err != nil {
			m.transcript.failure(err)
		}
	}
}

func toolsNote(added, removed []string) string {
	var parts []string
	for i, names := range [][]string{added, removed} {
		if len(names) == 0 {
			continue
		}
		part := []string{"Tools added: ", "Tools removed: "}[i] + strings.Join(names[:min(len(names), namesInNote)], ", ")
		if more := len(names) - namesInNote; more > 0 {
			part += " and " + count(more, "other")
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "\n")
}

// scroll moves the transcript, and loads older messages on reaching its top.
func (m *model) scroll(by int) tea.Cmd {
	t := &m.transcript
	if t.scroll(by); t.top > 0 || t.first <= 1 || m.loadingOlder {
		return nil
	}
	m.loadingOlder = true
	query := convo.HistoryQuery{SessionID: m.conversation.ID, Cursor: t.first, Limit: historyPage, Backward: true}
	return async(m.ctx, func(ctx context.Context) (convo.MessagePage, error) {
		return m.Conversations.History(ctx, query)
	}, func(page convo.MessagePage, err error) tea.Cmd {
		if m.loadingOlder = false; err != nil {
			m.flash = err.Error()
		} else if query.SessionID == m.conversation.ID && query.Cursor == t.first {
			t.prepend(page.Messages, m.width)
		}
		return nil
	})
}
