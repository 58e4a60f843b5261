// Package assistant offers the chat agent's conversations as MCP tools.
//
// Start with [Open]. It has no tool that answers an approval: a call that needs
// one waits in the inbox for a person.
package assistant

import (
	"context"
	"slices"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
)

// Conversations is the agent, as one caller sees it.
type Conversations interface {
	List(context.Context, convo.ListQuery) (convo.ConversationPage, error)
	Get(context.Context, convo.Ref) (convo.Snapshot, error)
	History(context.Context, convo.HistoryQuery) (convo.MessagePage, error)
	Events(context.Context, convo.EventQuery) (convo.EventPage, error)
	Submit(context.Context, convo.Input) (convo.Receipt, error)
	Await(context.Context, convo.Await) (convo.Awaited, error)
}

// Assistant is the tools of one caller. It is safe for concurrent use.
type Assistant struct {
	conversations Conversations
	tools         []tool
}

// New offers the tools of the given scopes, which the config has checked. Nil means all.
func New(conversations Conversations, scopes []string) *Assistant {
	outOfScope := func(t tool) bool { return scopes != nil && !slices.Contains(scopes, t.scope) }
	return &Assistant{conversations, slices.DeleteFunc(allTools(), outOfScope)}
}

// Declarations returns the definitions for tools/list.
func (a *Assistant) Declarations(context.Context) []rawjson.Value {
	var definitions []rawjson.Value
	for _, t := range a.tools {
		definitions = append(definitions, t.definition())
	}
	return definitions
}

// Call returns the result of a tool. The only error is for a name that is not listed.
func (a *Assistant) Call(ctx context.Context, call engine.Call) (rawjson.Value, error) {
	at := slices.IndexFunc(a.tools, func(t tool) bool { return t.name == call.Name })
	if at < 0 {
		return nil, fault.New(fault.NotFound, "there is no tool %q", call.Name).WithHint("list the tools; assistant.scopes decides which there are")
	}
	answer, err := a.run(ctx, a.tools[at], call.Arguments)
	if err != nil {
		return result(struct {
			Error *fault.Error `json:"error"`
		}{fault.From(err)}, true), nil
	}
	sent, isSend := answer.(Sent)
	return result(answer, isSend && !sent.OK()), nil
}

func (a *Assistant) run(ctx context.Context, t tool, raw rawjson.Value) (any, error) {
	if err := schema.Compile(t.input()).Validate(raw); err != nil {
		return nil, err
	}
	var args arguments
	if !rawjson.IsNull(raw) {
		if err := rawjson.Decode(raw, &args); err != nil {
			return nil, fault.New(fault.InvalidArgs, "read the arguments: %w", err).WithHint("write numbers as plain integers")
		}
	}
	return t.run(ctx, a.conversations, args)
}

func result(answer any, isError bool) rawjson.Value {
	encoded := rawjson.Encode(answer)
	whole := rawjson.Set(protocol.TextResult(string(encoded), isError), "structuredContent", encoded)
	return rawjson.Set(whole, "isError", rawjson.Encode(isError))
}

// Sent is an input's receipt, and how far its run had come when the waiting ended.
type Sent struct {
	Submission convo.Receipt   `json:"submission"`
	Execution  convo.Execution `json:"execution"`
	Messages   []convo.Message `json:"messages"`
	TimedOut   bool            `json:"timed_out"`
	// Error says why the waiting failed. The input is stored all the same.
	Error *fault.Error `json:"error,omitzero"`
}

// OK reports whether the run succeeded or is suspended on a question to the user.
func (s Sent) OK() bool { return !s.TimedOut && s.Execution.OK() }

func send(ctx context.Context, c Conversations, input convo.Input, timeoutMs int64) (Sent, error) {
	receipt, err := c.Submit(ctx, input)
	if err != nil {
		return Sent{}, err
	}
	awaited, err := c.Await(ctx, convo.Await{ExecutionID: receipt.ExecutionID, SubmissionID: receipt.SubmissionID, TimeoutMs: timeoutMs})
	sent := Sent{Submission: receipt, Execution: awaited.Execution, Messages: awaited.Messages, TimedOut: awaited.TimedOut}
	if err != nil {
		sent.Execution = convo.Execution{ID: receipt.ExecutionID, SubmissionID: receipt.SubmissionID, State: convo.Unknown}
		sent.Error = fault.From(err).WithRan(fault.RanUnknown).WithRetry(false).WithHint("do not send it again: read the conversation")
	}
	return sent, nil
}
