package upstream

import (
	"context"
	"sync"
	"sync/atomic"
)

// Line keeps requests in the order in which a client sent them, although each makes its
// way here on a goroutine of its own. The zero value is empty.
type Line struct {
	mu   sync.Mutex
	last *Place
}

// Place is one request's in a [Line]. A nil Place waits for nothing.
type Place struct {
	line *Line
	// Guarded by the line's lock.
	ahead, behind *Place
	first         chan struct{} // made by a request that has to wait
}

// Join takes the last place, which must be left in the end.
func (l *Line) Join() *Place {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := &Place{line: l, ahead: l.last}
	if l.last != nil {
		l.last.behind = p
	}
	l.last = p
	return p
}

// wait returns once all that were ahead have left, or ctx has ended. Meanwhile it counts in waiting.
func (p *Place) wait(ctx context.Context, waiting *atomic.Int32) error {
	if p == nil {
		return ctx.Err()
	}
	p.line.mu.Lock()
	if p.ahead == nil {
		p.line.mu.Unlock()
		return ctx.Err()
	}
	first := make(chan struct{})
	p.first = first
	p.line.mu.Unlock()
	waiting.Add(1)
	defer waiting.Add(-1)
	select {
	case <-first:
	case <-ctx.Done():
	}
	return ctx.Err()
}

// Leave lets those behind go ahead. Leaving twice is safe.
func (p *Place) Leave() {
	if p == nil {
		return
	}
	l := p.line
	l.mu.Lock()
	defer l.mu.Unlock()
	if p.ahead != nil {
		p.ahead.behind = p.behind
	}
	if next := p.behind; next != nil {
		if next.ahead = p.ahead; next.ahead == nil && next.first != nil {
			close(next.first)
			next.first = nil
		}
	}
	if l.last == p {
		l.last = p.ahead
	}
	p.ahead, p.behind = nil, nil
}
