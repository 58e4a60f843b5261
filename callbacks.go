package toolpost

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Approval is a call that needs a person's consent. Its text comes from servers and models.
type Approval struct {
	Server, Tool string
	Arguments    json.RawMessage
}

// Choice is the answer to an [Approval].
type Choice = approval.Choice

// The choices. [Always] counts as [ForSession] for a tool that policy.ask names, and any other value as [No].
const (
	Once       = approval.Once
	ForSession = approval.ForSession
	Always     = approval.Always
	No         = approval.No
)

// Elicitation is a server's question: a form to fill in, or a URL to visit.
type Elicitation struct {
	Server, Message string
	Schema          json.RawMessage // of the form; nil for a URL
	URL             string
}

// Answer is the answer to an [Elicitation]. The zero value declines.
type Answer struct {
	Accept  bool
	Content json.RawMessage // the form's values, as an object
}

// Progress is a server's report on a call.
type Progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total"` // 0 when unknown
	Message  string  `json:"message"`
}

type progressKey struct{}

// WithProgress returns a context whose calls report their progress to report, which must not block.
func WithProgress(ctx context.Context, report func(Progress)) context.Context {
	return context.WithValue(ctx, progressKey{}, report)
}

// caller is the program, as the engine asks and tells it.
type caller struct {
	client     *Client
	onProgress func(Progress)
}

func (c *caller) Client() any    { return c.client }
func (*caller) LogLevel() string { return "" }
func (*caller) Changed()         {}

func (c *caller) Capabilities() rawjson.Value {
	if c.client.options.Approve == nil && c.client.options.Elicit == nil {
		return nil
	}
	return rawjson.Value(`{"elicitation":{"form":{},"url":{}}}`)
}

func (c *caller) Notify(method string, params rawjson.Value) {
	var progress Progress
	if method == protocol.Progress && c.onProgress != nil && rawjson.Decode(params, &progress) == nil {
		c.onProgress(progress)
	}
}

func (c *caller) Answer(ctx context.Context, inputs []protocol.Input) ([]rawjson.Value, error) {
	results := make([]rawjson.Value, len(inputs))
	for i, input := range inputs {
		var err error
		if prompt, ok := approval.PromptOf(input); ok {
			results[i], err = c.approve(ctx, prompt)
		} else {
			results[i], err = c.elicit(ctx, input.Params)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (c *caller) approve(ctx context.Context, prompt approval.Prompt) (rawjson.Value, error) {
	ask := c.client.options.Approve
	if ask == nil {
		return nil, errors.New("the program has no Approve")
	}
	choice := ask(ctx, Approval{prompt.Server, prompt.Tool, json.RawMessage(prompt.Arguments)})
	switch {
	case slices.Contains(prompt.Choices, choice):
	case choice == Always:
		choice = ForSession
	default:
		choice = No
	}
	return choice.Answer(), nil
}

func (c *caller) elicit(ctx context.Context, params rawjson.Value) (rawjson.Value, error) {
	ask := c.client.options.Elicit
	if ask == nil {
		return protocol.Declined(), nil
	}
	answer, err := ask(ctx, Elicitation{
		Server: rawjson.Text(rawjson.Get(params, "_meta", protocol.MetaAsker)), Message: rawjson.Text(rawjson.Get(params, "message")),
		Schema: json.RawMessage(rawjson.Get(params, "requestedSchema")), URL: rawjson.Text(rawjson.Get(params, "url")),
	})
	switch {
	case err != nil || !answer.Accept:
		return protocol.Declined(), err
	case answer.Content != nil && !rawjson.Valid(answer.Content):
		return nil, errors.New("the answer's content is not valid JSON")
	default:
		return new(rawjson.Object).Add("action", rawjson.String("accept")).Add("content", rawjson.Value(answer.Content)).Value(), nil
	}
}
