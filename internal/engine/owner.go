package engine

import (
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/result"
)

// ownerPatience is how long a persistent session's state is kept once nothing uses it.
const ownerPatience = 30 * time.Minute

// owner is the state that sessions of one name share.
type owner struct {
	name    string
	results *result.Store
	// consents holds the tools approved "for this session", by consentKey.
	consents sync.Map
	// webClients holds a *web.Client, with its recent pages, for each of the settings used.
	webClients sync.Map

	// Guarded by the engine's lock.
	sessions   int
	persistent bool
	lastUse    time.Time
}

func (e *Engine) joinOwnerLocked(name string, persistent bool) *owner {
	o := e.owners[name]
	if o == nil {
		o = &owner{name: name, results: result.NewStore(e.options.Dirs)}
		e.owners[name] = o
	}
	o.sessions++
	o.persistent = o.persistent || persistent
	return o
}

func (e *Engine) leaveOwnerLocked(o *owner) {
	o.lastUse = time.Now()
	if o.sessions--; o.sessions == 0 && !o.persistent {
		e.dropOwnerLocked(o)
	}
}

// Forget stops the servers and drops the state that a persistent name has left, once its sessions are closed.
func (e *Engine) Forget(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for key, sl := range e.slots {
		if key.scope == name && len(sl.holders) == 0 {
			e.evictLocked(sl)
		}
	}
	if o := e.owners[name]; o != nil {
		if o.persistent = false; o.sessions == 0 {
			e.dropOwnerLocked(o)
		}
	}
}

func (e *Engine) dropOwnerLocked(o *owner) {
	delete(e.owners, o.name)
	_ = o.results.Close() // the store prunes whatever is left over
}
