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
// until stop is called. It follows a server that an edit replaces. notify must not block.
func (s *Session) Subscribe(ctx context.Context, uri string, notify func(params rawjson.Value)) (stop func(), err error) {
	sl, leave, err := s.subscribe(ctx, uri, notify)
	if err != nil {
		return nil, s.engine.masked(err)
	}
	life, end := context.WithCancel(s.engine.life)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		for {
			select {
			case <-sl.gone:
			case <-life.Done():
			}
			if leave(); life.Err() != nil {
				return
			}
			var err error
			if sl, leave, err = s.subscribe(life, uri, notify); err != nil {
				return
			}
			notify(new(rawjson.Object).Add("uri", rawjson.String(uri)).Value()) // it is another server's now
		}
	}()
	return func() { end(); <-ended }, nil
}

func (s *Session) subscribe(ctx context.Context, uri string, notify func(params rawjson.Value)) (_ *slot, stop func(), err error) {
	m, own, err := s.locateResource(ctx, uri)
	if err != nil {
		return nil, nil, err
	}
	sl, _, err := s.connect(ctx, m)
	if err != nil {
		return nil, nil, err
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
		return nil, nil, err
	}
	return sl, func() { leave(); unsubscribe() }, nil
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
