// Package model talks to language models through the vendors' SDKs.
//
// Start with [Resolve], then [New]. Only the one service that is needed is built
// from each SDK: a whole client would read this process's variables rather than
// the caller's, and would link every other service too.
package model

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	// maxSilence is long because a model may think without sending anything.
	maxSilence    = 10 * time.Minute
	maxReplyBytes = 16 << 20
)

// ErrTooLong is wrapped by the error for a request that the model's window cannot hold.
var ErrTooLong = errors.New("the conversation does not fit the model's window")

// Tool is what a model is told about a tool.
type Tool struct {
	Name        string
	Description string
	Schema      rawjson.Value // an object schema
}

// Request asks for the next reply. In Messages, the results of a reply's calls
// follow it directly, one for each call.
type Request struct {
	System   string
	Tools    []Tool
	Messages []convo.Message
}

// Reply is what the model wrote.
type Reply struct {
	Text   string
	Calls  []convo.ToolCall
	Native rawjson.Value    // see convo.Extra
	Stop   convo.StopReason // EndTurn, with or without calls; MaxTokens; Refusal
	Usage  convo.Usage
}

// api is one vendor's way to stream a reply. It calls received for each piece
// that arrives, with the piece's size and any text for the user in it. Stop is
// empty in a reply that was cut off.
type api interface {
	stream(ctx context.Context, request Request, received func(size int, text string)) (Reply, error)
}

// Model is one model at one provider.
type Model struct {
	Target
	api api
}

// New prepares requests to target, whose APIKey has been evaluated.
func New(target Target, client *http.Client) *Model {
	direct := *client
	// net/http would take the x-api-key header along to another origin.
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if target.API == anthropicAPI {
		return &Model{target, newAnthropic(target, &direct)}
	}
	return &Model{target, newOpenAI(target, &direct)}
}

// Stream asks for a reply and passes its text to onText as it comes. With an
// error, the Reply holds only the text so far.
func (m *Model) Stream(ctx context.Context, request Request, onText func(string)) (Reply, error) {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	silence := time.AfterFunc(maxSilence, func() {
		abort(fault.New(fault.Timeout, "%s sent nothing for %v", m.Target, maxSilence).WithHint("send the message again"))
	})
	defer silence.Stop()
	var text strings.Builder
	var total int
	reply, err := m.api.stream(ctx, request, func(size int, more string) {
		silence.Reset(maxSilence)
		if total += size; total > maxReplyBytes {
			abort(fault.New(fault.Limit, "a reply of %s passed the limit of 16 MiB", m.Target).WithHint("ask for less at once"))
		} else if more != "" {
			text.WriteString(more)
			onText(more)
		}
	})
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case err != nil:
		err = m.explain(err)
	case reply.Stop == "":
		err = fault.New(fault.ConnectionLost, "the reply of %s ended early", m.Target).
			WithHint("send the message again; if it persists, check the api and baseUrl of provider %q", m.Provider)
	}
	if err != nil {
		reply = Reply{}
	}
	reply.Text = text.String()
	return reply, err
}

// refusal is an API's own error, whichever SDK reported it.
type refusal struct {
	status  int
	message string
	tooLong bool
}

func (r *refusal) Error() string { return r.message }

func (m *Model) explain(err error) error {
	message := err.Error()
	if m.APIKey != "" {
		message = strings.ReplaceAll(message, m.APIKey, "[api key]")
	}
	message = inert.Clip(message, 500)
	refused, answered := errors.AsType[*refusal](err)
	if !answered {
		return fault.New(fault.Unavailable, "ask %s: %s", m.Target, message).
			WithHint("check the network, and the baseUrl of provider %q", m.Provider)
	}
	message = cmp.Or(message, http.StatusText(refused.status))
	failure := func(code fault.Code) *fault.Error {
		return fault.New(code, "%s answered %d: %s", m.Target, refused.status, message)
	}
	switch status := refused.status; {
	case refused.tooLong || status == http.StatusRequestEntityTooLarge:
		return fault.New(fault.Limit, "%w: %s", ErrTooLong, message).
			WithHint("set contextTokens of provider %q to the model's window", m.Provider)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return failure(fault.Config).WithHint("check the API key of provider %q", m.Provider)
	case status == http.StatusNotFound || status/100 == 3:
		return failure(fault.Config).WithHint("check the model's name, and the baseUrl of provider %q", m.Provider)
	case status == http.StatusTooManyRequests || status/100 != 4:
		return failure(fault.Unavailable).WithHint("try again in a while")
	default:
		return failure(fault.Failed).WithHint("if the conversation is too long, lower contextTokens of provider %q", m.Provider)
	}
}

// newCall makes a call whose arguments are an object whatever the model wrote.
func newCall(id, name, arguments string) convo.ToolCall {
	call := convo.ToolCall{ID: id, Name: name, Arguments: rawjson.Value("{}")}
	switch arguments = strings.TrimSpace(arguments); {
	case arguments == "" || arguments == "null":
	case arguments[0] == '{' && rawjson.Valid([]byte(arguments)):
		call.Arguments = rawjson.Encode(rawjson.Value(arguments))
	default:
		call.Malformed = arguments
	}
	return call
}
