// Package model talks to language models through the vendors' SDKs.
//
// Start with [Resolve], then [New]. Only the one service that is needed is built
// from each SDK: a whole client would read this process's variables rather than
// the caller's, and would link every other service too.
package model

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	// maxSilence is long because a model may think without sending anything.
	maxSilence    = 10 * time.Minute
	maxReplyBytes = 16 << 20
	// The SDKs repeat a request that is refused outright as often, and after as long.
	maxRetries = 2
	retryDelay = 500 * time.Millisecond
)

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

// SignsHistory reports whether a reply's Native form holds only with its own call
// ids, and after the very request that led to it.
func (m *Model) SignsHistory() bool { return m.API == anthropicAPI }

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
	received := func(size int, more string) {
		silence.Reset(maxSilence)
		if total += size; total > maxReplyBytes {
			abort(fault.New(fault.Limit, "a reply of %s passed the limit of 16 MiB", m.Target).WithHint("ask for less at once"))
		} else if more != "" {
			text.WriteString(more)
			onText(more)
		}
	}
	reply, err := m.api.stream(ctx, request, received)
	for retry := 0; retry < maxRetries && passing(err) && text.Len() == 0; retry++ {
		select {
		case <-time.After(retryDelay << retry):
		case <-ctx.Done():
		}
		reply, err = m.api.stream(ctx, request, received)
	}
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
