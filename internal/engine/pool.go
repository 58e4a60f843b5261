package engine

import (
	"context"
	"errors"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/upstream"
)

// slotKey is equal for callers that one instance can serve.
type slotKey struct {
	scope      string // the session's name, or "" for a shared server
	definition string
	borrowed   bool
}

func (s *Session) slotKey(server *config.Server) slotKey {
	switch {
	case s.private != "":
		return slotKey{scope: s.private, definition: server.Key}
	case server.Share == config.ShareSession:
		return slotKey{scope: s.owner.name, definition: server.Key}
	default:
		return slotKey{definition: server.Key, borrowed: s.engine.options.Borrow != nil && !s.engine.alone.Load()}
	}
}

// slot returns the place of a server's instance, which the session then holds.
func (s *Session) slot(m *member) (*slot, error) {
	if sl := m.slot.Load(); sl != nil && sl.current() {
		return sl, nil
	}
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if s.closed || e.life.Err() != nil {
		return nil, errClosed()
	}
	set := s.settings.Load() // m may be of earlier settings
	m, err := set.named(m.server.Name)
	if err == nil {
		err = m.unusable()
	}
	if err != nil {
		return nil, err
	}
	key := s.slotKey(m.server)
	sl := e.slots[key]
	if sl != nil && sl.lostFolder() {
		e.evictLocked(sl)
		sl = nil
	}
	if sl == nil {
		sl = s.newSlot(key, m.server)
		e.slots[key] = sl
	}
	sl.holders[s] = true
	sl.define(set.config, m.server)
	if old := m.slot.Swap(sl); old != nil && old != sl {
		delete(old.holders, s)
		e.evictLocked(old)
	}
	return sl, nil
}

// connect starts a server if need be, and returns what it offers now.
func (s *Session) connect(ctx context.Context, m *member) (*slot, *catalog.Catalog, error) {
	for {
		sl, err := s.slot(m)
		if err != nil {
			return nil, nil, err
		}
		offered, err := sl.instance.Connect(ctx)
		if replaced := errors.Is(err, upstream.ErrRetired) || err != nil && !sl.current(); !replaced || ctx.Err() != nil {
			return sl, offered, err
		}
	}
}

// known returns what a server is known to offer, or nil. It starts nothing.
func (s *Session) known(m *member) *catalog.Catalog {
	if m.disabled || m.server.Problem != nil {
		return nil
	}
	sl, err := s.slot(m)
	if err != nil {
		return nil
	}
	return sl.catalog()
}

// adopt gives a session new settings. It keeps the instances whose definition is unchanged.
func (e *Engine) adopt(s *Session, set *settings) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, before := range s.settings.Swap(set).members {
		sl := before.slot.Swap(nil)
		if sl == nil {
			continue
		}
		if m := set.find(before.server.Name); m != nil && m.unusable() == nil && s.slotKey(m.server) == sl.key {
			sl.define(set.config, m.server)
			m.slot.Store(sl)
			continue
		}
		e.releaseLocked(s, sl) // one that others may still want is left to the sweep
	}
}

// releaseLocked ends a session's hold on a slot, and reports whether that ends the slot.
func (e *Engine) releaseLocked(s *Session, sl *slot) bool {
	delete(sl.holders, s)
	if len(sl.holders) > 0 || sl.lasting && sl.used() {
		return false
	}
	e.evictLocked(sl)
	return true
}

// evictLocked takes a slot out of the pool. Its calls in flight finish first.
func (e *Engine) evictLocked(sl *slot) {
	if sl.evicted.Swap(true) {
		return
	}
	delete(e.slots, sl.key)
	e.draining[sl] = true
	e.background.Go(func() {
		defer close(sl.gone)
		sl.instance.Retire()
		_ = sl.log.Close() // a log that cannot be written stops nothing
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.draining, sl)
	})
}

// pool returns the slots that keep accepts.
func (e *Engine) pool(keep func(*slot) bool) []*slot {
	e.mu.Lock()
	defer e.mu.Unlock()
	var slots []*slot
	for _, sl := range e.slots {
		if keep(sl) {
			slots = append(slots, sl)
		}
	}
	return slots
}

// Busy reports whether any server is running or starting.
func (e *Engine) Busy() bool { return len(e.pool((*slot).running)) > 0 }
