package engine

import (
	"maps"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/upstream"
)

const (
	watchInterval = 300 * time.Millisecond
	// longSleep is a gap between two looks that shows that the machine slept.
	longSleep = 30 * time.Second
	// failurePatience is how long a failed server that no session holds stays in the status.
	failurePatience = 10 * time.Minute
)

// watch follows the files that other processes change, until the engine closes.
func (e *Engine) watch() {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	var credentials *secret.Contents
	for looked := time.Now(); ; looked = time.Now() {
		select {
		case <-ticker.C:
		case <-e.life.Done():
			return
		}
		if time.Since(looked.Round(0)) > longSleep { // by the wall clock, as the other stands still in sleep
			for _, sl := range e.pool((*slot).running) {
				sl.instance.Woke()
			}
		}
		e.FollowConfigs()
		e.sweepSlots()
		e.sweepOwners()
		credentials = e.followCredentials(credentials)
	}
}

// FollowConfigs makes every session take up edits to its config now, rather than within the second.
func (e *Engine) FollowConfigs() {
	e.mu.Lock()
	sessions := slices.Collect(maps.Keys(e.sessions))
	e.mu.Unlock()
	for _, s := range sessions {
		if set := s.settings.Load(); set.config.Changed() || set.outdated.Load() != nil {
			_ = s.Reload() // it keeps the last good settings, and reports why
		}
	}
}

// sweepSlots ends the instances that no session holds, once they are idle or no longer configured.
func (e *Engine) sweepSlots() {
	latest := map[*config.Config]*config.Config{}
	for _, sl := range e.pool(func(sl *slot) bool { return len(sl.holders) == 0 }) {
		d := sl.definition.Load()
		if latest[d.config] == nil {
			latest[d.config] = reloaded(d.config)
		}
		cfg := latest[d.config]
		server := cfg.Server(sl.name)
		configured := server != nil && server.Problem == nil && server.Key == sl.key.definition &&
			server.Share == d.server.Share && (!server.Disabled || d.server.Disabled)
		wanted := sl.running() || sl.used() && time.Since(sl.instance.Status().Since) < failurePatience

		e.mu.Lock()
		switch {
		case len(sl.holders) > 0 || sl.definition.Load() != d:
		case !configured || !wanted:
			e.evictLocked(sl)
		case cfg != d.config:
			sl.define(cfg, server)
		}
		e.mu.Unlock()
	}
}

// reloaded returns the config as its files now have it, or as it was if they do not load.
func reloaded(cfg *config.Config) *config.Config {
	if cfg.Changed() {
		if fresh, err := config.Load(cfg.Source); err == nil {
			return fresh
		}
	}
	return cfg
}

func (e *Engine) sweepOwners() {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, o := range e.owners {
		if o.sessions == 0 && time.Since(o.lastUse) > ownerPatience {
			e.dropOwnerLocked(o)
		}
	}
}

// followCredentials masks what was stored since the last look, and connects the servers that waited for it.
func (e *Engine) followCredentials(seen *secret.Contents) *secret.Contents {
	slots := e.pool(func(sl *slot) bool { return sl.instance.Status().State != upstream.Idle })
	if len(slots) == 0 {
		return seen
	}
	now, err := e.Secrets.Peek()
	if err != nil || now == seen {
		return seen
	}
	_ = e.Secrets.Teach(e.Redactor) // it has just loaded
	for _, sl := range slots {
		status := sl.instance.Status()
		lacksSecret := status.State == upstream.Failed && status.LastError != nil && status.LastError.Code == fault.Config
		if len(now.Secrets)+len(now.Records) > 0 && (status.State == upstream.NeedsSignIn || lacksSecret) {
			sl.discover()
		}
	}
	return now
}
