package chat

import (
	"context"
	"fmt"
	"io"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
)

// asking is one input on its way from a shell to its answer.
type asking struct {
	options
	text    io.Writer // takes the model's text as it comes
	notes   io.Writer
	program []tea.ProgramOption // for dialogs, when the input is interactive
	midLine bool
	refused bool // a call failed, so the user may want to go on
}

// run waits for the input's own run. If the waiting ends first, it cancels that run,
// which nobody would be watching.
func (a *asking) run(ctx context.Context, input convo.Input) (convo.Receipt, convo.Awaited, error) {
	receipt, err := a.Conversations.Submit(ctx, input)
	if err != nil {
		return receipt, convo.Awaited{}, err
	}
	a.SessionID = receipt.SessionID
	err = a.watch(ctx, receipt)
	abandoned := err != nil
	defer func() {
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), leavePatience)
		defer cancel()
		if abandoned {
			_ = a.Conversations.Cancel(leaving, convo.Cancel{SessionID: receipt.SessionID, SubmissionID: receipt.SubmissionID})
		}
		_ = a.Conversations.Detach(leaving, convo.Ref{SessionID: receipt.SessionID})
	}()
	if a.endLine(); err != nil {
		if ctx.Err() != nil {
			err = fault.New(fault.Cancelled, "the run was cancelled")
		}
		return receipt, convo.Awaited{}, fault.From(err).WithRan(fault.RanUnknown).WithHint("see `toolpost conversations show %s`", receipt.SessionID)
	}
	awaited, err := a.Conversations.Await(ctx, convo.Await{ExecutionID: receipt.ExecutionID, SubmissionID: receipt.SubmissionID})
	return receipt, awaited, err
}

func (a *asking) watch(ctx context.Context, receipt convo.Receipt) error {
	query := convo.EventQuery{SessionID: receipt.SessionID, Cursor: receipt.Cursor, Limit: eventPage, TimeoutMs: eventWaitMs, Deltas: true}
	for {
		page, err := a.Conversations.Events(ctx, query)
		if err != nil {
			return err
		}
		if page.Missed {
			return fault.New(fault.ConnectionLost, "part of the answer was missed")
		}
		for _, event := range page.Events {
			if event.SubmissionID != receipt.SubmissionID {
				continue
			}
			if event.Type == convo.EventState && event.Execution.Settled() {
				return nil
			}
			if err := a.show(ctx, event); err != nil {
				return err
			}
		}
		query.Cursor = page.NextCursor
	}
}

func (a *asking) show(ctx context.Context, event convo.Event) error {
	const width = 160
	switch {
	case event.Type == convo.EventText:
		a.midLine = !strings.HasSuffix(event.Text, "\n")
		_, err := fmt.Fprint(a.text, inert.Text(event.Text))
		return err
	case event.Type == convo.EventToolStarted:
		a.endLine()
		fmt.Fprintln(a.notes, "→", inert.Clip(event.Call.Name+" "+briefly(event.Call.Arguments), width))
	case event.Type == convo.EventMessage && event.Message.IsError:
		a.refused = true
		fmt.Fprintln(a.notes, "✗", inert.Clip(event.Message.Tool+": "+event.Message.Text, 3*width))
	case event.Type == convo.EventNotice:
		a.endLine()
		fmt.Fprintln(a.notes, "·", inert.Line(event.Text))
	case event.Type == convo.EventQuestion:
		return a.consult(ctx, *event.Question)
	}
	return nil
}

func (a *asking) endLine() {
	if a.midLine {
		fmt.Fprintln(a.text)
	}
	a.midLine = false
}

// consult shows the chat's own dialog for one question.
func (a *asking) consult(ctx context.Context, question convo.Question) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := newModel(ctx, a.options)
	m.conversation.ID = a.SessionID
	m.openQuestion(question)
	_, err := tea.NewProgram(&inline{model: m}, append(a.program, tea.WithContext(ctx))...).Run()
	if len(m.transcript.entries) > 0 {
		fmt.Fprint(a.notes, ansi.Strip(strings.Join(m.transcript.layout(m.width), "\n")))
	}
	return err
}

// inline shows a model's dialogs below the shell's prompt, and ends with the last of them.
type inline struct {
	*model
	ending bool
}

func (l *inline) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	_, cmd := l.model.Update(msg)
	if len(l.dialogs) == 0 && !l.ending {
		l.ending, cmd = true, tea.Sequence(cmd, tea.Quit)
	}
	return l, cmd
}

func (l *inline) View() tea.View {
	if l.ending {
		return tea.NewView("")
	}
	return tea.NewView(l.fit(append(l.drawDialog(), "  "+green.of(l.flash))))
}
