package assistant

import (
	"cmp"
	"context"
	"fmt"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	reading   = "conversations"
	messaging = "messaging"

	defaultWaitMs = 30_000
	defaultSendMs = 300_000
)

type tool struct {
	name, scope, description string
	properties, required     string
	run                      func(context.Context, Conversations, arguments) (any, error)
}

// arguments holds those of every tool; each one's schema says which it takes.
type arguments struct {
	SessionID string `json:"session_id"`
	Text      string `json:"text"`
	Cursor    int64  `json:"cursor"`
	Limit     int    `json:"limit"`
	TimeoutMs int64  `json:"timeout_ms"`
}

func (t tool) input() rawjson.Value {
	return fmt.Appendf(nil, `{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`, t.properties, t.required)
}

func (t tool) definition() rawjson.Value {
	var o rawjson.Object
	return o.Add("name", rawjson.String(t.name)).Add("description", rawjson.String(t.description)).Add("inputSchema", t.input()).
		Add("annotations", fmt.Appendf(nil, `{"readOnlyHint":%t}`, t.scope == reading)).Value()
}

func allTools() []tool {
	const (
		session = `"session_id":{"type":"string","description":"The conversation."}`
		watched = `"session_id":{"type":"string","description":"Only this conversation; leave out for all."}`
		paging  = `"cursor":{"type":"integer","minimum":0,"description":"The next_cursor of the last page; leave out for the first."},` +
			`"limit":{"type":"integer","minimum":1,"description":"The most to return: 50 by default, and never more than 1000."}`
		timeout = `"timeout_ms":{"type":"integer","minimum":1,"default":%d,"description":"How long to wait."}`
	)
	return []tool{{
		name: "conversations_list", scope: reading, properties: paging,
		description: "List the conversations with the agent, the most recently used first.",
		run: func(ctx context.Context, c Conversations, a arguments) (any, error) {
			return c.List(ctx, convo.ListQuery{Cursor: a.Cursor, Limit: a.Limit})
		},
	}, {
		name: "conversation_get", scope: reading, properties: session, required: `"session_id"`,
		description: "Describe a conversation: its latest run, its queued input, and a cursor for the events from now on.",
		run: func(ctx context.Context, c Conversations, a arguments) (any, error) {
			return c.Get(ctx, convo.Ref{SessionID: a.SessionID})
		},
	}, {
		name: "messages_read", scope: reading, properties: session + "," + paging, required: `"session_id"`,
		description: "Read a conversation's messages, oldest first.",
		run: func(ctx context.Context, c Conversations, a arguments) (any, error) {
			return c.History(ctx, convo.HistoryQuery{SessionID: a.SessionID, Cursor: a.Cursor, Limit: a.Limit})
		},
	}, {
		name: "events_poll", scope: reading, properties: watched + "," + paging,
		description: "Return the recent events after a cursor, at once. If missed is true some are gone: read the messages instead.",
		run:         events,
	}, {
		name: "events_wait", scope: reading, properties: watched + "," + paging + "," + fmt.Sprintf(timeout, defaultWaitMs),
		description: "Like events_poll, but wait until there is an event. A timeout gives an empty list.",
		run: func(ctx context.Context, c Conversations, a arguments) (any, error) {
			a.TimeoutMs = cmp.Or(a.TimeoutMs, defaultWaitMs)
			return events(ctx, c, a)
		},
	}, {
		name: "messages_send", scope: messaging, required: `"text"`,
		properties: `"session_id":{"type":"string","description":"The conversation; empty starts one."},"text":{"type":"string"},` + fmt.Sprintf(timeout, defaultSendMs),
		description: "Send a message to the agent and return the messages of the run that it starts. If execution.state is suspended, " +
			"answer execution.question with the next message. After a timeout the run goes on: do not send again, read the conversation.",
		run: func(ctx context.Context, c Conversations, a arguments) (any, error) {
			return send(ctx, c, convo.Input{SessionID: a.SessionID, Text: a.Text}, cmp.Or(a.TimeoutMs, defaultSendMs))
		},
	}}
}

func events(ctx context.Context, c Conversations, a arguments) (any, error) {
	return c.Events(ctx, convo.EventQuery{SessionID: a.SessionID, Cursor: a.Cursor, Limit: a.Limit, TimeoutMs: a.TimeoutMs})
}
