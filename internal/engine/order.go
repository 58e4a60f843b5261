package engine

import (
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/upstream"
)

// Place is a call's turn at its server. It may be nil.
type Place = upstream.Place

// Queue keeps a turn for a call that is about to be made on another goroutine, so that a
// server gets calls in the order in which they were queued. One that waits for a person
// loses its turn. The caller must leave the place once the call has returned.
func (s *Session) Queue(call Call) *Place {
	name := call.Name
	if name == WrapperTool && !s.FrontsOne() {
		name = rawjson.Text(rawjson.Get(call.Arguments, "name"))
	}
	var owner *member
	for _, m := range s.settings.Load().members {
		if _, claimed := m.claims(name); claimed || s.FrontsOne() {
			owner = m
		}
	}
	// Requests over HTTP have no order, and would wait for each other's round trips.
	if owner == nil || owner.server.Type != config.Stdio && owner.server.Type != config.WebSocket {
		return nil
	}
	return owner.line.Join()
}
