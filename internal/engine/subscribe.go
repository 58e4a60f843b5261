package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// subscriber waits for changes to one resource.
type subscriber struct {
	uri    string
	notify func(params rawjson.Value)
}

// Subscribe passes on the parameters of each notice that a resource has changed,
// until stop is called. notify must not block.
func (s *Session) Subscribe(ctx context.Context, uri string, notify func(params rawjson.Value)) (stop func(), err error) {
	m, own, err := s.locateResource(ctx, uri)
	if err != nil {
		return nil, s.engine.masked(err)
	}
	sl, _, err := s.connect(ctx, m)
	if err != nil {
		return nil, s.engine.masked(err)
	}
	sub := &subscriber{uri: own, notify: func(params rawjson.Value) { notify(requalify(params, strings.TrimSuffix(uri, own))) }}
	sl.mu.Lock()
	if sl.subscribers == nil {
		sl.subscribers = map[*subscriber]bool{}
	}
	sl.subscribers[sub] = true
	sl.mu.Unlock()
	leave := func() {
		sl.mu.Lock()
		defer sl.mu.Unlock()
		delete(sl.subscribers, sub)
	}
	unsubscribe, err := sl.instance.Subscribe(ctx, own)
	if err != nil {
		leave()
		return nil, s.engine.masked(err)
	}
	return func() { leave(); unsubscribe() }, nil
}

// updated tells those who subscribed to a resource, or to one that holds it.
func (sl *slot) updated(params rawjson.Value) {
	uri := rawjson.Text(rawjson.Get(params, "uri"))
	sl.mu.Lock()
	subscribers := slices.Collect(maps.Keys(sl.subscribers))
	sl.mu.Unlock()
	for _, sub := range subscribers {
		if rest, ok := strings.CutPrefix(uri, strings.TrimSuffix(sub.uri, "/")); ok && (rest == "" || strings.ContainsAny(rest[:1], "/#?")) {
			sub.notify(params)
		}
	}
}
