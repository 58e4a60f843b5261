// Package remote is the chat agent's part of the control API.
//
// Start with [Client]. Package agent answers the operations; this one names
// them, so that a caller need not link the model SDKs or SQLite.
package remote

import (
	"context"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/control"
)

// Operations on conversations. Each is the Agent method of the same name.
const (
	List    control.Op[convo.ListQuery, convo.ConversationPage] = "session.list"
	Get     control.Op[convo.Ref, convo.Snapshot]               = "session.get"
	Attach  control.Op[convo.Ref, convo.Snapshot]               = "session.attach"
	Detach  control.Op[convo.Ref, control.None]                 = "session.detach"
	Delete  control.Op[convo.Ref, control.None]                 = "session.delete"
	History control.Op[convo.HistoryQuery, convo.MessagePage]   = "session.messages"
	Events  control.Op[convo.EventQuery, convo.EventPage]       = "session.events"
	Submit  control.Op[convo.Input, convo.Receipt]              = "session.submit"
	Clear   control.Op[convo.Ref, convo.Cleared]                = "session.clear"
	Answer  control.Op[convo.Answer, control.None]              = "session.answer"
	Await   control.Op[convo.Await, convo.Awaited]              = "execution.await"
	Cancel  control.Op[convo.Cancel, control.None]              = "execution.cancel"
)

// Client is the agent, as one caller reaches it.
type Client struct{ Control *control.Client }

func failure[T any](_ T, err error) error { return err }

// List returns a page of conversations.
func (c Client) List(ctx context.Context, query convo.ListQuery) (convo.ConversationPage, error) {
	return List.Call(ctx, c.Control, query)
}

// Get returns the state of a conversation.
func (c Client) Get(ctx context.Context, ref convo.Ref) (convo.Snapshot, error) {
	return Get.Call(ctx, c.Control, ref)
}

// Attach is Get that also readies the tools, and starts a conversation for an empty id.
func (c Client) Attach(ctx context.Context, ref convo.Ref) (convo.Snapshot, error) {
	return Attach.Call(ctx, c.Control, ref)
}

// Detach stops the servers of an idle conversation.
func (c Client) Detach(ctx context.Context, ref convo.Ref) error {
	return failure(Detach.Call(ctx, c.Control, ref))
}

// History returns a page of messages.
func (c Client) History(ctx context.Context, query convo.HistoryQuery) (convo.MessagePage, error) {
	return History.Call(ctx, c.Control, query)
}

// Events waits for the events after a cursor.
func (c Client) Events(ctx context.Context, query convo.EventQuery) (convo.EventPage, error) {
	return Events.Call(ctx, c.Control, query)
}

// Submit stores an input, which then runs in its turn.
func (c Client) Submit(ctx context.Context, input convo.Input) (convo.Receipt, error) {
	return Submit.Call(ctx, c.Control, input)
}

// Clear drops the queued input.
func (c Client) Clear(ctx context.Context, ref convo.Ref) (convo.Cleared, error) {
	return Clear.Call(ctx, c.Control, ref)
}

// Answer settles a question.
func (c Client) Answer(ctx context.Context, answer convo.Answer) error {
	return failure(Answer.Call(ctx, c.Control, answer))
}

// Await waits for the end of a run.
func (c Client) Await(ctx context.Context, await convo.Await) (convo.Awaited, error) {
	return Await.Call(ctx, c.Control, await)
}

// Cancel stops a run.
func (c Client) Cancel(ctx context.Context, cancel convo.Cancel) error {
	return failure(Cancel.Call(ctx, c.Control, cancel))
}
