// Package convo is the vocabulary of conversations with the chat agent.
//
// A [Conversation] has one lane, which runs its submitted inputs one at a time.
// An [Execution] describes one such run, a [Message] is what a run leaves
// behind, and an [Event] reports either as it happens. These types are the JSON
// of the control API and of serve --assistant, so this package stays free of
// the model SDKs and of SQLite.
package convo

import (
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Conversation describes a stored conversation.
type Conversation struct {
	ID        string    `json:"session_id"`
	Title     string    `json:"title"`
	Workspace string    `json:"workspace"`
	Model     string    `json:"model,omitzero"`   // the last one asked for by name
	Owner     string    `json:"owner,omitzero"`   // the token that it belongs to
	Servers   []string  `json:"servers,omitzero"` // that token's, if it is limited to some
	Messages  int64     `json:"messages"`
	Created   time.Time `json:"created"`
	Updated   time.Time `json:"updated"`
}

// Role says who wrote a message.
type Role string

// The writers of messages.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one input, one reply of the model, or the result of one tool call.
type Message struct {
	Seq          int64      `json:"seq"` // from 1, without gaps
	SubmissionID string     `json:"submission_id"`
	Role         Role       `json:"role"`
	Time         time.Time  `json:"time"`
	Text         string     `json:"text"`
	ImageCount   int        `json:"images,omitzero"`
	Calls        []ToolCall `json:"tool_calls,omitzero"`
	// CallID names the call that a tool's result, or the user's answer, belongs to.
	CallID  string `json:"call_id,omitzero"`
	Tool    string `json:"tool,omitzero"`
	IsError bool   `json:"is_error,omitzero"`

	Extra Extra `json:"-"`
}

// OpensTurn reports whether m is input that does not answer a question of the model's.
func (m Message) OpensTurn() bool { return m.Role == User && m.CallID == "" }

// Extra is the part of a message that only a model needs. Readers never load it.
type Extra struct {
	Images []Image  `json:"images,omitzero"`
	Found  []string `json:"found,omitzero"` // the tools that a search turned up
	// Native is what a reply's API wants back of its reasoning, in that API's own form.
	// The API takes it back only after the same Prefix.
	Native rawjson.Value `json:"native,omitzero"`
	Prefix string        `json:"prefix,omitzero"`
	// ImagesFrom is set on a reply that came only once the images before that Seq were left out.
	ImagesFrom int64 `json:"images_from,omitzero"`
}

// Image is a picture for the model.
type Image struct {
	MIMEType string `json:"mime_type"`
	Data     string `json:"data"` // base64
}

// AskUser is the tool with which the model puts a question to the user.
const AskUser = "ask_user"

// ToolCall is the model's request to run a tool.
type ToolCall struct {
	ID        string        `json:"id"`
	Name      string        `json:"name"`
	Arguments rawjson.Value `json:"arguments,omitzero"` // always an object
	// Malformed holds what the model wrote when that was not a JSON object.
	Malformed string `json:"malformed,omitzero"`
}

// State says how far a run has come.
type State string

// The states of a run.
const (
	Idle      State = "idle" // a lane that has never run
	Queued    State = "queued"
	Running   State = "running"
	Waiting   State = "waiting"   // running, with a Question open
	Suspended State = "suspended" // the model asked the user; the next input answers
	Finished  State = "finished"
	Unknown   State = "unknown" // the agent could not be reached
)

// Outcome says how a finished run went.
type Outcome string

// The outcomes of a run.
const (
	Success     Outcome = "success"
	Failed      Outcome = "failed"
	Interrupted Outcome = "interrupted"
)

// StopReason says why a run stopped.
type StopReason string

// The reasons to stop.
const (
	EndTurn      StopReason = "end_turn"
	AskedUser    StopReason = "ask_user"
	Error        StopReason = "error"
	MaxSteps     StopReason = "max_steps"
	MaxTokens    StopReason = "max_tokens"
	Refusal      StopReason = "refusal"
	Cancelled    StopReason = "cancelled"
	InputCleared StopReason = "input_cleared"
	Shutdown     StopReason = "shutdown"
	Crashed      StopReason = "crashed"
)

// Execution describes the run of one submitted input.
type Execution struct {
	// ID names the lane, and equals its conversation's id.
	ID           string       `json:"execution_id"`
	SubmissionID string       `json:"submission_id,omitzero"`
	State        State        `json:"state"`
	Outcome      Outcome      `json:"outcome,omitzero"`
	StopReason   StopReason   `json:"stop_reason,omitzero"`
	Error        *fault.Error `json:"error,omitzero"`
	Question     *Asked       `json:"question,omitzero"` // while suspended
	Usage        Usage        `json:"usage,omitzero"`
	Queued       int          `json:"queued"` // inputs that wait in the lane
}

// Settled reports whether the run will do nothing more.
func (e Execution) Settled() bool { return e.State == Finished || e.State == Suspended }

// OK reports whether the run succeeded or is suspended on a question to the user.
func (e Execution) OK() bool { return e.Outcome == Success || e.State == Suspended }

// Err says why a finished run did not succeed, or is nil.
func (e Execution) Err() error {
	switch {
	case e.Error != nil:
		return e.Error
	case e.Outcome != Interrupted:
		return nil
	case e.StopReason == Crashed || e.StopReason == Shutdown:
		return fault.New(fault.ConnectionLost, "the run was interrupted because toolpost stopped").
			WithHint("no tool call is repeated; send another message to go on")
	default:
		return fault.New(fault.Cancelled, "the run was cancelled").WithHint("send the message again")
	}
}

// Asked is a question that the model put to the user.
type Asked struct {
	CallID string `json:"call_id"`
	Text   string `json:"text"`
}

// Usage counts tokens as the model's API reported them.
type Usage struct {
	Input  int64 `json:"input_tokens"` // cached ones included
	Cached int64 `json:"cached_tokens"`
	Output int64 `json:"output_tokens"`
}

// Add counts other too.
func (u *Usage) Add(other Usage) {
	u.Input += other.Input
	u.Cached += other.Cached
	u.Output += other.Output
}
