package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/schema"
)

const maxParallelCalls = 16

// runCalls runs a reply's calls in parallel and records a result for each, apart
// from one question to the user, which the next input answers.
func (r *run) runCalls(ctx context.Context, calls []convo.ToolCall, shown []model.Tool) (convo.StopReason, error) {
	var group errgroup.Group
	group.SetLimit(maxParallelCalls)
	var question *convo.ToolCall
	places := r.box.LineUp(calls)
	for i, call := range calls {
		request, err := prepare(call, shown)
		request.Place = places[i]
		if err == nil && call.Name == convo.AskUser {
			if question == nil {
				question = &call
				continue
			}
			err = fault.New(fault.Usage, "only one question can be asked at a time").WithHint("ask it after the first is answered")
		}
		group.Go(func() error {
			defer request.Place.Leave()
			r.emit(convo.Event{Type: convo.EventToolStarted, Call: &call})
			if err != nil {
				return r.recordResult(call, failure(err))
			}
			return r.recordResult(call, r.call(ctx, call.ID, request))
		})
	}
	switch err := group.Wait(); {
	case err != nil:
		return "", err
	case question == nil:
		return "", ctx.Err()
	case ctx.Err() == nil:
		return convo.AskedUser, nil
	}
	if err := r.recordResult(*question, failure(cancelled(fault.RanNo))); err != nil {
		return "", err
	}
	return "", ctx.Err()
}

// prepare checks a call against the schema behind the declaration that the model
// saw, even if the tool has changed since. An undeclared tool is the engine's to check.
func prepare(call convo.ToolCall, shown []model.Tool) (Call, error) {
	request := Call{Name: call.Name, Arguments: call.Arguments}
	if call.Malformed != "" {
		return request, fault.New(fault.InvalidArgs, "the arguments are not a JSON object: %s", inert.Clip(call.Malformed, 200)).
			WithHint("call again with valid JSON")
	}
	at := slices.IndexFunc(shown, func(tool model.Tool) bool { return tool.Name == call.Name })
	if at < 0 {
		return request, nil
	}
	original := schema.Compile(shown[at].Schema)
	request.Arguments, request.Validated = original.Coerce(call.Arguments), true
	return request, original.Validate(request.Arguments)
}

func (r *run) call(ctx context.Context, id string, request Call) Result {
	if ctx.Err() != nil {
		return failure(cancelled(fault.RanNo))
	}
	request.Progress = func(text string) {
		r.emit(convo.Event{Type: convo.EventToolProgress, Call: &convo.ToolCall{ID: id, Name: request.Name}, Text: text})
	}
	if r.input.Interactive {
		request.Ask = func(ctx context.Context, question convo.Question) (convo.Answer, error) {
			question.CallID = id
			return r.ask(ctx, question)
		}
	}
	result, err := r.box.Call(ctx, request)
	switch {
	case err == nil:
		return result
	case ctx.Err() != nil:
		return failure(cancelled(fault.From(err).Ran))
	default:
		return failure(err)
	}
}

func cancelled(ran fault.Ran) error {
	return fault.New(fault.Cancelled, "the run was cancelled").WithRan(ran)
}

// failure tells the model what went wrong and whether the tool ran. What to do next is its choice.
func failure(err error) Result {
	e := fault.From(err)
	lines := []string{e.Message}
	switch e.Ran {
	case fault.RanNo:
		lines = append(lines, "The call did not run.")
	case fault.RanUnknown:
		lines = append(lines, "The call may have run.")
	default:
	}
	if e.Hint != "" {
		lines = append(lines, "Hint: "+e.Hint)
	}
	return Result{Text: strings.Join(lines, "\n"), IsError: true}
}

func (r *run) recordResult(call convo.ToolCall, result Result) error {
	m := convo.Message{Role: convo.Tool, CallID: call.ID, Tool: call.Name, Text: result.Text, IsError: result.IsError}
	m.Extra.Found = result.Found
	for _, image := range result.Images {
		if usable, ok := usableImage(image); ok {
			m.Extra.Images = append(m.Extra.Images, usable)
		} else {
			m.Text += fmt.Sprintf("\n[Left out: content of type %q that is not %s.]", inert.Clip(image.MIMEType, 40), usableImages)
		}
	}
	if strings.TrimSpace(m.Text) == "" {
		m.Text = "(no text)"
	}
	return r.record(m)
}
