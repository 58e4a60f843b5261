package agent

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/agent/store"
	"github.com/toolpost/toolpost/internal/fault"
)

const defaultMaxSteps = 50

// run takes one input to its end.
type run struct {
	lane   *lane
	claim  *store.Claim
	caller Caller
	id     string
	input  convo.Input
	cancel context.CancelCauseFunc
	done   chan struct{}

	// Guarded by lane.mu.
	questions []*openQuestion
	partial   strings.Builder

	// Set once, before the first step.
	box    Toolbox
	model  *model.Model
	system string

	usage      convo.Usage
	imagesFrom int64 // see convo.Extra

	recording sync.Mutex // parallel calls record their results
	window    []convo.Message
}

func (r *run) emit(event convo.Event) {
	event.SubmissionID = r.id
	r.lane.emit(event)
}

// execute runs the input and says how that ended.
func (r *run) execute(ctx context.Context) convo.Execution {
	stop, err := r.converse(ctx)
	e := convo.Execution{SubmissionID: r.id, State: convo.Finished, StopReason: stop, Usage: r.usage}
	switch {
	case err == nil && stop == convo.AskedUser:
		e.State, e.Question = convo.Suspended, unansweredQuestion(r.window)
	case err == nil:
		e.Outcome = convo.Success
	case errors.Is(context.Cause(ctx), errShutdown):
		e.Outcome, e.StopReason = convo.Interrupted, convo.Shutdown
	case ctx.Err() != nil:
		e.Outcome, e.StopReason = convo.Interrupted, convo.Cancelled
	default:
		e.Outcome, e.StopReason, e.Error = convo.Failed, cmp.Or(stop, convo.Error), fault.From(err)
	}
	return e
}

func (r *run) converse(ctx context.Context) (convo.StopReason, error) {
	if err := r.begin(ctx); err != nil {
		return "", err
	}
	steps := cmp.Or(r.input.MaxSteps, defaultMaxSteps)
	for range steps {
		if stop, err := r.step(ctx); stop != "" || err != nil {
			return stop, err
		}
	}
	return convo.MaxSteps, fault.New(fault.Limit, "the run reached its limit of %d steps", steps).
		WithRan(fault.RanYes).WithHint("send another message to go on")
}

// begin records the input first, so that it stays in the conversation whatever fails next.
func (r *run) begin(ctx context.Context) (err error) {
	if r.window, err = r.claim.Window(); err != nil {
		return err
	}
	for _, m := range r.window {
		r.imagesFrom = max(r.imagesFrom, m.Extra.ImagesFrom)
	}
	r.hideImages(r.imagesFrom)
	message := convo.Message{Role: convo.User, Text: r.input.Text, Extra: convo.Extra{Images: r.input.Images}}
	if asked := unansweredQuestion(r.window); asked != nil {
		message.CallID, message.Tool = asked.CallID, convo.AskUser
	}
	if err := r.record(message); err != nil {
		return err
	}
	if r.box, err = r.lane.openTools(ctx, r.caller, true); err != nil {
		return err
	}
	if r.model, err = r.box.Model(ctx, r.input.Model); err != nil {
		return err
	}
	r.system = systemPrompt(r.caller.Source.Dir, r.box.Summary(ctx))
	return nil
}

// step asks the model once and runs the calls in its reply. An empty reason means "go on".
func (r *run) step(ctx context.Context) (convo.StopReason, error) {
	shown := r.declare(ctx)
	message, stop, err := r.reply(ctx, shown)
	if strings.TrimSpace(message.Text) != "" || len(message.Calls) > 0 {
		err = cmp.Or(r.record(message), err)
	}
	switch {
	case err != nil:
		return "", err
	case stop == convo.MaxTokens:
		return stop, fault.New(fault.Limit, "the reply of %s was cut off at its length limit", r.model).
			WithRan(fault.RanYes).WithHint("send another message to go on")
	case stop == convo.Refusal:
		return stop, fault.New(fault.Failed, "%s declined to answer", r.model).WithHint("rephrase the message, or start a new conversation")
	case r.window[len(r.window)-1].Role == convo.User:
		return "", fault.New(fault.Failed, "the reply of %s was empty", r.model).WithHint("send another message, or try another model")
	case len(message.Calls) == 0:
		return convo.EndTurn, nil
	}
	return r.runCalls(ctx, message.Calls, shown)
}

// reply streams the model's next message. A request that the API finds too long
// is sent again with less history, for as long as there is some to drop, and one
// that it refuses otherwise is sent again without images.
func (r *run) reply(ctx context.Context, shown []model.Tool) (convo.Message, convo.StopReason, error) {
	request := model.Request{System: r.system, Tools: forModel(shown)}
	if _, err := r.fit(r.room(request)); err != nil {
		return convo.Message{}, "", err
	}
	for imagesFrom := r.imagesFrom; ; {
		prefix := r.prefix(request)
		request.Messages = render(r.window, prefix, r.model.Window)
		reply, err := r.model.Stream(ctx, request, r.showText)
		if errors.Is(err, model.ErrTooLong) {
			if moved, fitErr := r.fit(r.tokens() - 1); moved && fitErr == nil {
				continue
			}
		}
		if errors.Is(err, model.ErrContent) && r.hideSuspectImages() {
			continue
		}
		r.usage.Add(reply.Usage)
		message := convo.Message{Role: convo.Assistant, Text: reply.Text}
		if reply.Stop == convo.EndTurn { // the calls of a reply that was cut short may be incomplete
			message.Calls = reply.Calls
			if renamed := r.nameCalls(message.Calls); reply.Native != nil && (!renamed || !r.model.SignsHistory()) {
				message.Extra = convo.Extra{Native: reply.Native, Prefix: prefix}
			}
		}
		if err == nil && r.imagesFrom != imagesFrom {
			message.Extra.ImagesFrom = r.imagesFrom
			r.emit(convo.Event{Type: convo.EventNotice, Text: "The model refused an image, so it is no longer sent those so far."})
		}
		return message, reply.Stop, err
	}
}

func (r *run) showText(text string) {
	r.lane.mu.Lock()
	defer r.lane.mu.Unlock()
	r.partial.WriteString(text)
	r.emit(convo.Event{Type: convo.EventText, Text: text})
}

// nameCalls gives each call an id that is new and that both APIs accept, as
// some compatible servers send none, or the same one each time.
func (r *run) nameCalls(calls []convo.ToolCall) (renamed bool) {
	const maxID = 40
	taken := map[string]bool{"": true}
	for _, m := range r.window {
		for _, call := range m.Calls {
			taken[call.ID] = true
		}
	}
	for i, call := range calls {
		if taken[call.ID] || call.ID != identifier(call.ID, maxID) {
			calls[i].ID, renamed = "call_"+store.NewID(), true
		}
		taken[calls[i].ID] = true
	}
	return renamed
}

// record stores a message, adds it to the window and announces it.
func (r *run) record(m convo.Message) error {
	r.recording.Lock()
	defer r.recording.Unlock()
	m.SubmissionID = r.id
	if err := r.claim.Append(&m); err != nil {
		return fault.New(fault.Failed, "store a message: %w", err).WithHint("check the free space in the state folder")
	}
	r.window = append(r.window, m)
	m.Extra = convo.Extra{}
	r.lane.mu.Lock()
	defer r.lane.mu.Unlock()
	r.partial.Reset()
	r.emit(convo.Event{Type: convo.EventMessage, Message: &m})
	return nil
}
