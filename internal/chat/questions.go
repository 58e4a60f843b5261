package chat

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/rawjson"
)

type openQuestion struct {
	convo.Question
	dialog dialog // nil for a sign-in, whose dialogs belong to the server
}

func (m *model) openQuestion(q convo.Question) {
	open := openQuestion{Question: q}
	switch {
	case q.Kind == convo.SignIn:
		m.offerSignIn(q.Server)
	case q.Kind == convo.Approval:
		open.dialog = m.approvalDialog(q)
	case rawjson.Text(rawjson.Get(q.Params, "mode")) == "url":
		open.dialog = m.linkDialog(q)
	default:
		open.dialog = newForm(q.Server+" asks", rawjson.Text(rawjson.Get(q.Params, "message")), rawjson.Get(q.Params, "requestedSchema"),
			func(action convo.Action, content rawjson.Value) tea.Cmd { return m.answer(q, action, content) })
	}
	if m.questions[q.ID] = open; open.dialog != nil {
		m.enqueue(open.dialog)
	}
}

func (m *model) closeQuestion(id string) {
	m.close(m.questions[id].dialog)
	delete(m.questions, id)
}

func (m *model) answer(q convo.Question, action convo.Action, content rawjson.Value) tea.Cmd {
	answer := convo.Answer{SessionID: m.conversation.ID, QuestionID: q.ID, Action: action, Content: content}
	return m.act(func(ctx context.Context) error { return m.Conversations.Answer(ctx, answer) })
}

func (m *model) answering(label string, q convo.Question, action convo.Action) choice {
	return choice{label, func() tea.Cmd { return m.answer(q, action, nil) }}
}

func (m *model) approvalDialog(q convo.Question) dialog {
	d := &menu{title: q.Approval.Question(), selected: -1, escape: choice{"cancel the run", m.cancel}}
	d.body = func(width int) []string { return drawArguments(q.Approval.Arguments, width) }
	for _, c := range q.Approval.Choices {
		d.choices = append(d.choices, m.answering(c.Label(), q, convo.Action(c)))
	}
	return d
}

// linkDialog shows the whole address, and opens nothing until it is told to.
func (m *model) linkDialog(q convo.Question) dialog {
	link := rawjson.Text(rawjson.Get(q.Params, "url"))
	return &menu{
		title: q.Server + " asks you to open a page", selected: -1, link: link,
		body: func(width int) []string {
			return slices.Concat(plain.wrap(rawjson.Text(rawjson.Get(q.Params, "message")), width), cyan.wrap(link, width))
		},
		choices: []choice{
			{"Open it in the browser", func() tea.Cmd {
				if err := m.OpenBrowser(link); err != nil {
					m.transcript.failure(err)
					m.transcript.note("Open it yourself: %s", link)
				}
				return m.answer(q, convo.Accept, nil)
			}},
			m.answering("I will open it myself", q, convo.Accept),
			m.answering("Decline", q, convo.Decline),
		},
		escape: m.answering("cancel", q, convo.Dismiss),
	}
}
