package convo

import (
	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// EventType says which fields of an Event are set.
type EventType string

// The kinds of event.
const (
	EventText           EventType = "text"            // Text: more of the reply being written
	EventMessage        EventType = "message"         // Message: stored; an assistant's replaces the text so far
	EventToolStarted    EventType = "tool_started"    // Call; a message with its call_id says that it finished
	EventToolProgress   EventType = "tool_progress"   // Call.ID and Text
	EventQuestion       EventType = "question"        // Question: the run waits for an Answer
	EventQuestionClosed EventType = "question_closed" // Question: answered or withdrawn
	EventTools          EventType = "tools"           // Added and Removed
	EventServers        EventType = "servers"         // a server's state, its prompts or the config may have changed
	EventState          EventType = "state"           // Execution; with the input's Text when it is queued
	EventNotice         EventType = "notice"          // Text: a line for the user
)

// Event is something that happened in a conversation. Events live in memory;
// messages are the durable record. Every text in one is untrusted.
type Event struct {
	Cursor       int64      `json:"cursor"`
	Type         EventType  `json:"type"`
	SessionID    string     `json:"session_id"`
	SubmissionID string     `json:"submission_id,omitzero"`
	Text         string     `json:"text,omitzero"`
	Message      *Message   `json:"message,omitzero"`
	Call         *ToolCall  `json:"call,omitzero"`
	Question     *Question  `json:"question,omitzero"`
	Added        []string   `json:"added,omitzero"`
	Removed      []string   `json:"removed,omitzero"`
	Execution    *Execution `json:"execution,omitzero"`
}

// QuestionKind says what a person is asked for.
type QuestionKind string

// The kinds of question.
const (
	Approval    QuestionKind = "approval"
	Elicitation QuestionKind = "elicitation"
	SignIn      QuestionKind = "sign_in"
)

// Question is something that a running call needs from a person. Only an
// [Answer] settles it; submitted input never does.
type Question struct {
	ID     string       `json:"id"`
	Kind   QuestionKind `json:"kind"`
	CallID string       `json:"call_id,omitzero"`
	Server string       `json:"server,omitzero"`
	// Approval is the call in question, which under call_tool or run_code is not the model's own.
	Approval *approval.Prompt `json:"approval,omitzero"`
	// Params holds those of elicitation/create, as the server sent them.
	Params rawjson.Value `json:"params,omitzero"`
}

// Action is a person's choice. For an approval it is one of the prompt's choices, or Dismiss.
type Action string

// The choices. Accept sends a form, or says that signing in is done.
const (
	Accept  Action = "accept"
	Decline Action = "decline"
	Dismiss Action = "cancel"
)

// Answer settles a question.
type Answer struct {
	SessionID  string        `json:"session_id"`
	QuestionID string        `json:"question_id"`
	Action     Action        `json:"action"`
	Content    rawjson.Value `json:"content,omitzero"` // a form's values
}
