package remote

import (
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Operations on the engine's session of one conversation.
const (
	Overview  control.Op[Target, Servers]        = "session.servers"
	Tools     control.Op[Target, []engine.Tool]  = "session.tools"
	GetPrompt control.Op[Target, rawjson.Value]  = "session.prompt"
	Reconnect control.Op[Target, []engine.Check] = "session.reconnect"
	Toggle    control.Op[Target, control.None]   = "session.toggle"
	Reload    control.Op[Target, control.None]   = "session.reload"
)

// Target names a conversation and, as the operation needs, what to do in it.
type Target struct {
	SessionID string        `json:"session_id"`
	Server    string        `json:"server,omitzero"`
	Enabled   bool          `json:"enabled,omitzero"`
	Prompt    rawjson.Value `json:"prompt,omitzero"` // the params of prompts/get
}

// Servers is what is known of a conversation's servers without starting any.
type Servers struct {
	control.ServerList
	Prompts []engine.Prompt `json:"prompts"`
	Model   string          `json:"model"` // the config's
}
