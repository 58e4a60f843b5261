package chat

import (
	"context"

	"github.com/toolpost/toolpost/internal/agent/convo"
)

// Conversations is what the screen asks of the agent, which runs in the daemon.
type Conversations interface {
	Attach(context.Context, convo.Ref) (convo.Snapshot, error)
	Get(context.Context, convo.Ref) (convo.Snapshot, error)
	Detach(context.Context, convo.Ref) error
	History(context.Context, convo.HistoryQuery) (convo.MessagePage, error)
	Events(context.Context, convo.EventQuery) (convo.EventPage, error)
	Submit(context.Context, convo.Input) (convo.Receipt, error)
	Await(context.Context, convo.Await) (convo.Awaited, error)
	Cancel(context.Context, convo.Cancel) error
	Clear(context.Context, convo.Ref) (convo.Cleared, error)
	Answer(context.Context, convo.Answer) error
}
