package upstream

import (
	"context"
	"fmt"
	"time"
)

// refreshPause spaces out refreshes when a server floods list changes.
const refreshPause = 100 * time.Millisecond

// watch follows one connection to its end, and then closes it.
func (i *Instance) watch(c *connection) {
	log := i.spec.Owner.Log
	log(LogEvent, fmt.Sprintf("connected over %s with protocol %s", c.kind, c.offer.ProtocolVersion))
	for c.alive() {
		select {
		case <-c.outdated:
			i.follow(c)
		case <-c.ctx.Done():
		}
	}
	cause := context.Cause(c.ctx)
	i.dropped(c, cause)
	log(LogEvent, "disconnected: "+cause.Error())
	i.close(c)
}

// follow refreshes the catalogue after the server said that it changed.
func (i *Instance) follow(c *connection) {
	i.mu.Lock()
	patience := i.timing.Startup
	i.mu.Unlock()
	ctx, cancel := context.WithTimeout(c.ctx, patience)
	defer cancel()
	err := i.refresh(ctx, c)
	i.mu.Lock()
	if stale := err != nil; i.conn == c && c.alive() && i.status.Stale != stale {
		i.status.Stale = stale
		go i.spec.Owner.StatusChanged()
	}
	i.mu.Unlock()
	select {
	case <-time.After(refreshPause):
	case <-c.ctx.Done():
	}
}

func (i *Instance) refresh(ctx context.Context, c *connection) error {
	fresh, err := c.readCatalog(ctx, i.Catalog())
	if err != nil {
		i.spec.Owner.Log(LogEvent, "cannot refresh the catalogue: "+err.Error())
		return err
	}
	if old := i.Catalog(); old != nil && old.Digest == fresh.Digest {
		fresh = old // with its compiled schemas
	}
	i.catalog.Store(fresh)
	i.spec.Owner.Discovered(fresh)
	return nil
}
