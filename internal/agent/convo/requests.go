package convo

// Input is something to say to the agent.
type Input struct {
	SessionID string  `json:"session_id,omitzero"` // "" starts a conversation
	Text      string  `json:"text"`
	Images    []Image `json:"images,omitzero"`
	// Model is provider/model. The conversation remembers it; with none, the config decides.
	Model    string `json:"model,omitzero"`
	MaxSteps int    `json:"max_steps,omitzero"`
	// Interactive says that the caller shows questions to a person. Otherwise a
	// call that needs approval is left in the inbox.
	Interactive bool `json:"interactive,omitzero"`
}

// Receipt says that an input is stored.
type Receipt struct {
	SubmissionID string `json:"submission_id"`
	SessionID    string `json:"session_id"`
	ExecutionID  string `json:"execution_id"`
	Cursor       int64  `json:"cursor"` // every event about the input comes after it
}

// Await asks for the end of one input's run or, without SubmissionID, of a lane's work.
type Await struct {
	ExecutionID  string `json:"execution_id"`
	SubmissionID string `json:"submission_id,omitzero"`
	TimeoutMs    int64  `json:"timeout_ms,omitzero"` // 0 waits for as long as the caller does
}

// Awaited is the result of waiting.
type Awaited struct {
	Execution    Execution `json:"execution"`
	SubmissionID string    `json:"submission_id"`
	TimedOut     bool      `json:"timed_out"`
	Messages     []Message `json:"messages"`
}

// Ref names a conversation.
type Ref struct {
	SessionID string `json:"session_id"`
}

// Cancel asks to stop the run in progress or, with SubmissionID, that input alone.
type Cancel struct {
	SessionID    string `json:"session_id"`
	SubmissionID string `json:"submission_id,omitzero"`
}

// Snapshot is a conversation at one moment. Events after Cursor bring it up to
// date; they may repeat a message, which its Seq shows.
type Snapshot struct {
	Conversation Conversation `json:"conversation"`
	Execution    Execution    `json:"execution"`
	Queue        []Pending    `json:"queue"`
	Questions    []Question   `json:"questions"`
	Partial      string       `json:"partial,omitzero"` // the reply being written
	Cursor       int64        `json:"cursor"`
}

// Pending is an input in the queue.
type Pending struct {
	SubmissionID string `json:"submission_id"`
	Text         string `json:"text"`
}

// Cleared lists the inputs that were dropped from the queue.
type Cleared struct {
	SubmissionIDs []string `json:"submission_ids"`
}

// ListQuery asks for conversations, the most recently used first.
type ListQuery struct {
	Workspace string `json:"workspace,omitzero"` // "" for all
	Cursor    int64  `json:"cursor,omitzero"`
	Limit     int    `json:"limit,omitzero"`
}

// ConversationPage is one page of conversations.
type ConversationPage struct {
	Conversations []Conversation `json:"conversations"`
	NextCursor    int64          `json:"next_cursor"`
	More          bool           `json:"more"`
}

// HistoryQuery asks for the messages after Cursor, which is a Seq. Backward asks
// for those before it, or with no Cursor for the newest.
type HistoryQuery struct {
	SessionID string `json:"session_id"`
	Cursor    int64  `json:"cursor,omitzero"`
	Limit     int    `json:"limit,omitzero"`
	Backward  bool   `json:"backward,omitzero"`
}

// MessagePage is one page of messages, oldest first.
type MessagePage struct {
	Messages   []Message `json:"messages"`
	NextCursor int64     `json:"next_cursor"`
	More       bool      `json:"more"`
}

// EventQuery asks for the events after Cursor, waiting up to TimeoutMs for one.
type EventQuery struct {
	SessionID string `json:"session_id,omitzero"` // "" for all the caller's conversations
	Cursor    int64  `json:"cursor,omitzero"`
	Limit     int    `json:"limit,omitzero"`
	TimeoutMs int64  `json:"timeout_ms,omitzero"`
	Deltas    bool   `json:"deltas,omitzero"` // include text, tool_progress and servers events
}

// EventPage is one page of events.
type EventPage struct {
	Events     []Event `json:"events"`
	NextCursor int64   `json:"next_cursor"`
	// Missed says that events after the cursor are gone: read the messages again.
	Missed bool `json:"missed"`
}
