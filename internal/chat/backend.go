package chat

import (
	"context"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/upstream"
)

// Conversations is the agent, which runs in the daemon.
type Conversations interface {
	Attach(context.Context, convo.Ref) (convo.Snapshot, error)
	Detach(context.Context, convo.Ref) error
	History(context.Context, convo.HistoryQuery) (convo.MessagePage, error)
	Events(context.Context, convo.EventQuery) (convo.EventPage, error)
	Submit(context.Context, convo.Input) (convo.Receipt, error)
	Await(context.Context, convo.Await) (convo.Awaited, error)
	Cancel(context.Context, convo.Cancel) error
	Clear(context.Context, convo.Ref) (convo.Cleared, error)
	Answer(context.Context, convo.Answer) error
}

// Servers is the engine's session of one conversation.
type Servers interface {
	Status(ctx context.Context) ([]Server, error)
	Tools(ctx context.Context, server string) ([]Tool, error)
	Prompts(ctx context.Context) ([]Prompt, error)
	GetPrompt(ctx context.Context, prompt Prompt, arguments rawjson.Value) (rawjson.Value, error)
	Reconnect(ctx context.Context, server string) error
	Enable(ctx context.Context, server string, enabled bool) error
	Reload(ctx context.Context) error
	StartLogin(ctx context.Context, server string) (Login, error)
	Logout(ctx context.Context, server string) error
}

// Login is a sign-in that waits for a person.
type Login interface {
	Link() string
	Wait(ctx context.Context) error // ending ctx cancels the sign-in
	Paste(ctx context.Context, redirectURL string) error
}

// Server is a row of the panel.
type Server struct {
	Name, Type, Endpoint string
	State                upstream.State
	Tools                int
	Error                *fault.Error
	Auth                 auth.Status
}

// Tool is a line in a list of tools.
type Tool struct{ Name, Description string }

// Prompt is a server's prompt, which is offered as a command.
type Prompt struct {
	Server, Name, Description string
	Arguments                 []Argument
}

// Argument is one of a prompt's.
type Argument struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Required    bool   `json:"required"`
}
