package engine

import (
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/upstream"
)

// Queue lets one client's calls run side by side, and still reach each server
// in the order in which they joined. Only one goroutine may use it.
type Queue struct {
	session *Session
	lines   map[string]*upstream.Line // by server
}

// Place is a call's turn at its server. It may be nil.
type Place = upstream.Place

// NewQueue returns an empty queue.
func (s *Session) NewQueue() *Queue { return &Queue{s, map[string]*upstream.Line{}} }

// Join returns the place for a call that is about to be made. It must be left once that has returned.
func (q *Queue) Join(name string, arguments rawjson.Value) *Place {
	frontsOne := q.session.FrontsOne()
	if name == WrapperTool && !frontsOne {
		name = rawjson.Text(rawjson.Get(arguments, "name"))
	}
	var server *config.Server
	for _, m := range q.session.settings.Load().members {
		if _, claimed := m.claims(name); claimed || frontsOne {
			server = m.server
		}
	}
	// Requests over HTTP have no order, and would wait for each other's round trips.
	if server == nil || server.Type != config.Stdio && server.Type != config.WebSocket {
		return nil
	}
	line := q.lines[server.Name]
	if line == nil {
		line = new(upstream.Line)
		q.lines[server.Name] = line
	}
	return line.Join()
}
