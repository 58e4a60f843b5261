package agent

import (
	"context"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
)

const (
	maxEventBytes = 16 << 20
	eventOverhead = 256
)

// eventLog holds the recent events of all conversations. Adding never waits for a reader.
type eventLog struct {
	mu      sync.Mutex
	entries []entry
	bytes   int
	floor   int64 // the events up to here are gone
	last    int64
	added   chan struct{} // closed and replaced by each event
}

type entry struct {
	convo.Event
	owner string
}

func newEventLog() *eventLog {
	// Counting from the clock puts an earlier process's cursors below the floor.
	now := time.Now().UnixMicro()
	return &eventLog{floor: now, last: now, added: make(chan struct{})}
}

// Events returns the events after a cursor, waiting for one up to the query's timeout.
func (a *Agent) Events(ctx context.Context, caller Caller, query convo.EventQuery) (convo.EventPage, error) {
	var deleted <-chan struct{}
	if query.SessionID != "" {
		l, err := a.hold(caller, query.SessionID) // a watched conversation keeps its servers
		if err != nil {
			return convo.EventPage{}, err
		}
		defer l.release()
		deleted = l.deleted
	}
	query.Limit = pageSize(query.Limit)
	timeout := time.After(milliseconds(query.TimeoutMs))
	for {
		page, added := a.events.read(caller.Owner, query)
		if len(page.Events) > 0 || page.Missed {
			return page, nil
		}
		query.Cursor = page.NextCursor
		select {
		case <-added:
		case <-timeout:
			return page, nil
		case <-deleted:
			return page, fault.New(fault.NotFound, "conversation %s was deleted", query.SessionID).WithHint("start another")
		case <-a.ctx.Done():
			return page, nil
		case <-ctx.Done():
			return page, ctx.Err()
		}
	}
}

func (g *eventLog) cursor() int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.last
}

func (g *eventLog) add(owner string, event convo.Event) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.last++
	event.Cursor = g.last
	g.entries = append(g.entries, entry{event, owner})
	for g.bytes += eventSize(event); g.bytes > maxEventBytes && len(g.entries) > 1; g.entries = g.entries[1:] {
		g.bytes, g.floor = g.bytes-eventSize(g.entries[0].Event), g.entries[0].Cursor
		g.entries[0] = entry{}
	}
	close(g.added)
	g.added = make(chan struct{})
}

func (g *eventLog) forget(id string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.entries = slices.DeleteFunc(g.entries, func(e entry) bool {
		if e.SessionID == id {
			g.bytes -= eventSize(e.Event)
		}
		return e.SessionID == id
	})
}

func (g *eventLog) read(owner string, query convo.EventQuery) (convo.EventPage, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	page := convo.EventPage{NextCursor: g.last, Missed: query.Cursor != 0 && (query.Cursor < g.floor || query.Cursor > g.last)}
	first := sort.Search(len(g.entries), func(i int) bool { return g.entries[i].Cursor > query.Cursor })
	var text strings.Builder // of the last event, while more text is joined to it
	for _, e := range g.entries[first:] {
		if !e.matches(owner, query) {
			continue
		}
		if n := len(page.Events); e.Type == convo.EventText && text.Len() > 0 && page.Events[n-1].SubmissionID == e.SubmissionID {
			text.WriteString(e.Text)
			page.Events[n-1].Text, page.Events[n-1].Cursor = text.String(), e.Cursor
			continue
		}
		if len(page.Events) == query.Limit {
			page.NextCursor = e.Cursor - 1
			break
		}
		page.Events = append(page.Events, e.Event)
		if text.Reset(); e.Type == convo.EventText {
			text.WriteString(e.Text)
		}
	}
	return page, g.added
}

func (e *entry) matches(owner string, query convo.EventQuery) bool {
	return (owner == "" || owner == e.owner) &&
		(query.SessionID == "" || query.SessionID == e.SessionID) &&
		(query.Deltas || e.Type != convo.EventText && e.Type != convo.EventToolProgress && e.Type != convo.EventServers)
}

func eventSize(e convo.Event) int {
	const nameBytes = 64
	size := eventOverhead + len(e.Text) + nameBytes*(len(e.Added)+len(e.Removed))
	if e.Message != nil {
		size += textBytes(*e.Message)
	}
	if e.Call != nil {
		size += len(e.Call.Arguments)
	}
	if e.Question != nil {
		if size += len(e.Question.Params); e.Question.Approval != nil {
			size += len(e.Question.Approval.Arguments)
		}
	}
	return size
}
