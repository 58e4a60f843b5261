package agent

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/agent/convo"
)

// How long a lane that nobody holds keeps its servers and result handles.
const (
	idleLife      = 30 * time.Minute
	suspendedLife = 24 * time.Hour
)

// maxResting bounds the lanes of either kind that keep servers, since a client may start any number of conversations.
const maxResting = 20

// hold returns the lane of one of the caller's conversations, which stays the
// only lane of that conversation until it is released.
func (a *Agent) hold(caller Caller, id string) (*lane, error) {
	conversation, err := a.store.Get(caller.Owner, id)
	if err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	l := a.lanes[id]
	if l == nil {
		l = &lane{agent: a, id: id, owner: conversation.Owner, servers: conversation.Servers, callers: map[string]Caller{}, changed: make(chan struct{})}
		deleted := make(chan struct{})
		l.deleted, l.markDeleted = deleted, sync.OnceFunc(func() { close(deleted) })
		a.lanes[id] = l
	}
	l.holdLocked()
	return l, nil
}

func (a *Agent) holdOrCreate(caller Caller, id string) (*lane, error) {
	if id == "" {
		conversation, err := a.store.Create(caller.Owner, caller.Servers, caller.Source.Dir)
		if err != nil {
			return nil, err
		}
		id = conversation.ID
	}
	return a.hold(caller, id)
}

func (l *lane) holdLocked() {
	l.holders++
	if l.expiry != nil {
		l.expiry.Stop()
		l.agent.resting[l.life] = slices.DeleteFunc(l.agent.resting[l.life], func(other *lane) bool { return other == l })
	}
}

func (l *lane) holdAgain() {
	l.agent.mu.Lock()
	defer l.agent.mu.Unlock()
	l.holdLocked()
}

func (l *lane) release() {
	a := l.agent
	a.mu.Lock()
	defer a.mu.Unlock()
	if l.holders--; l.holders > 0 || a.ctx.Err() != nil {
		return
	}
	// With no holder, nobody else is using the lane's fields or its locks.
	if !l.tools.isOpen() {
		delete(a.lanes, l.id)
		return
	}
	if l.life = idleLife; l.last == convo.Suspended {
		l.life = suspendedLife
	}
	l.expiry = time.AfterFunc(l.life, l.expire)
	resting := append(a.resting[l.life], l)
	if len(resting) > maxResting {
		resting[0].expiry.Reset(0)
		resting = resting[1:]
	}
	a.resting[l.life] = resting
}

func (l *lane) expire() {
	a := l.agent
	a.mu.Lock()
	unused := l.holders == 0 && a.lanes[l.id] == l
	if unused {
		delete(a.lanes, l.id)
	}
	a.mu.Unlock()
	if unused {
		l.tools.close()
	}
}

func (a *Agent) allLanes() []*lane {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.lanes))
}
