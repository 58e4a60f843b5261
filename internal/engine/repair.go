package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
)

// Selector names servers as someone in one workspace means them: a server of the
// user's everywhere, and a project's in that workspace alone.
type Selector struct {
	Server    string `json:"server,omitzero"` // "" is all
	Workspace string `json:"workspace"`
}

// Covers reports whether the selector means a server of that name, scope and workspace.
func (sel Selector) Covers(server string, scope config.Scope, workspace string) bool {
	return (sel.Server == "" || sel.Server == server) && (scope == config.ScopeUser || sel.Workspace == workspace)
}

func (e *Engine) selected(sel Selector) []*slot {
	return e.pool(func(sl *slot) bool {
		d := sl.definition.Load()
		return sel.Covers(sl.name, d.server.Defined.Scope, d.config.Workspace)
	})
}

// Stop ends the selected instances and counts those that were running. The next call starts one again.
func (e *Engine) Stop(sel Selector) int {
	var stopping sync.WaitGroup
	stopped := 0
	for _, sl := range e.selected(sel) {
		if sl.running() && !sl.key.borrowed {
			stopped++
		}
		stopping.Go(sl.instance.Stop)
	}
	stopping.Wait()
	return stopped
}

// Restart stops the selected instances, but for those that except holds; it may be nil. Those that
// were in use start again in the background, and the others take up the catalogue that is cached now.
func (e *Engine) Restart(sel Selector, except *Session) {
	e.FollowConfigs()
	e.sweepSlots()
	var stopping sync.WaitGroup
	for _, sl := range e.selected(sel) {
		if slices.Contains(sl.sessions(), except) {
			continue
		}
		stopping.Go(func() {
			used := sl.used()
			if sl.instance.Stop(); used {
				sl.discover()
			} else if cached := e.catalogs.Load(sl.name, sl.server().CatalogKeys); cached != nil {
				sl.Discovered(cached)
			}
		})
	}
	stopping.Wait()
}

// The outcomes of a check.
const (
	CheckReady     = "ready"
	CheckStale     = "stale" // it connected, but its catalogue could not be refreshed
	CheckFailed    = "failed"
	CheckCancelled = "cancelled"
)

// Check is the outcome of a fresh handshake with a server.
type Check struct {
	Server     string             `json:"server"`
	Outcome    string             `json:"outcome"`
	Disabled   bool               `json:"disabled,omitzero"`
	Tools      int                `json:"tools"`
	DurationMs int64              `json:"durationMs"`
	Changes    catalog.Difference `json:"changes,omitzero"`
	Error      *fault.Error       `json:"error,omitzero"`
}

// Probe shakes hands with a copy of its own of one server, even a disabled one,
// or for "" with each that is enabled. Running instances are left alone.
func (s *Session) Probe(ctx context.Context, server string) ([]Check, error) {
	options := s.options
	options.Source, options.Fresh, options.Persistent = s.Config().Source, true, false
	fresh, err := s.engine.Open(options)
	if err != nil {
		return nil, err
	}
	defer fresh.Close()
	described, err := s.settings.Load().selected(server)
	if err != nil {
		return nil, err
	}
	disabled := server != "" && described[0].disabled
	if disabled {
		if err := fresh.Toggle(server, true); err != nil {
			return nil, err
		}
	}
	checks, err := fresh.Reconnect(ctx, server)
	if len(checks) == 1 {
		checks[0].Disabled = disabled
	}
	return checks, err
}

// Reconnect restarts the session's instance of one server or, for "", of each that is enabled.
func (s *Session) Reconnect(ctx context.Context, server string) ([]Check, error) {
	members, err := s.settings.Load().selected(server)
	if err != nil {
		return nil, err
	}
	if server == "" {
		members = slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.disabled })
	}
	checks := make([]Check, len(members))
	var checking sync.WaitGroup
	for i, m := range members {
		checking.Go(func() { checks[i] = s.check(ctx, m) })
	}
	checking.Wait()
	return checks, nil
}

func (s *Session) check(ctx context.Context, m *member) Check {
	before := s.known(m)
	if sl, err := s.slot(m); err == nil {
		sl.instance.Stop()
	}
	began := time.Now()
	sl, offered, err := s.connect(ctx, m)
	check := Check{Server: m.server.Name, Outcome: CheckReady, DurationMs: time.Since(began).Milliseconds()}
	if err != nil {
		if check.Outcome, check.Error = CheckFailed, s.engine.masked(err); ctx.Err() != nil {
			check.Outcome, check.Error = CheckCancelled, fault.New(fault.Cancelled, "the handshake was interrupted").WithRan(fault.RanNo)
		}
		return check
	}
	if check.Tools = len(offered.Tools.All); sl.instance.Status().Stale {
		check.Outcome = CheckStale
	}
	if before != nil {
		check.Changes = catalog.Diff(before, offered)
	}
	return check
}

// Connect starts the one server that the session fronts, for an engine that borrows it.
func (s *Session) Connect(ctx context.Context) error {
	m, err := s.sole()
	if err == nil {
		_, _, err = s.connect(ctx, m)
	}
	return s.engine.Masked(err)
}
