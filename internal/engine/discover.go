package engine

import (
	"context"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/upstream"
)

const (
	// hostPatience bounds a host's first list. Several hosts never list twice, and some give up at 10 s.
	hostPatience = 8 * time.Second
	// personPatience bounds a list for anyone else.
	personPatience = 10 * time.Second
	// briefPatience is what a server that failed before gets from an engine that has no background.
	briefPatience = time.Second
	// rediscoverAfter keeps a client that lists in a loop from starting a broken server in a loop.
	rediscoverAfter = 30 * time.Second
)

const slowHint = "a first start may have to download it: try again, wait for it with `toolpost test %s`, or see `toolpost logs %[1]s`"

// discovery is one attempt to get a catalogue that no call is waiting for.
type discovery struct {
	started time.Time
	ended   time.Time // set before done is closed
	done    chan struct{}
}

func (d *discovery) over() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// discover connects in the background, unless it is doing so already.
func (sl *slot) discover() *discovery {
	sl.mu.Lock()
	defer sl.mu.Unlock()
	if sl.discovery == nil || sl.discovery.over() {
		d := &discovery{started: time.Now(), done: make(chan struct{})}
		sl.discovery = d
		go func() {
			defer close(d.done)
			_, _ = sl.instance.Connect(sl.engine.life) // the slot is told of the outcome
			d.ended = time.Now()
		}()
	}
	return sl.discovery
}

func (sl *slot) triedLately() bool {
	sl.mu.Lock()
	defer sl.mu.Unlock()
	return sl.discovery != nil && sl.discovery.over() && time.Since(sl.discovery.ended) < rediscoverAfter
}

// failure says why a server has no catalogue or no connection, or returns nil.
func (sl *slot) failure() *fault.Error {
	status := sl.instance.Status()
	switch {
	case status.State == upstream.Ready:
		return nil
	case status.State != upstream.Idle && status.LastError != nil:
		return sl.engine.masked(status.LastError)
	case sl.catalog() == nil:
		return sl.engine.catalogs.Failure(sl.server().CatalogKeys)
	default:
		return nil
	}
}

type awaited struct {
	slot      *slot
	discovery *discovery
	deadline  time.Time
}

// Prefetch starts the servers that have no catalogue, and does not wait for them.
func (s *Session) Prefetch() { s.beginDiscovery(s.settings.Load().members, false) }

// discover gets the missing catalogues of members, within the session's patience.
// A server that failed last time is tried again but not waited for, unless the caller insists.
func (s *Session) discover(ctx context.Context, members []*member, insist bool) {
	waits := s.beginDiscovery(members, insist)
	for _, w := range waits {
		timer := time.NewTimer(time.Until(w.deadline))
		select {
		case <-w.discovery.done:
		case <-ctx.Done():
		case <-timer.C:
			if !w.discovery.over() && w.slot.catalog() == nil && w.slot.failure() == nil {
				slow := fault.New(fault.Unavailable, "server %q did not list its tools within %v of starting", w.slot.name, s.patience())
				s.engine.catalogs.SaveFailure(w.slot.server().CatalogKeys, slow.WithHint(slowHint, shellword.Quote(w.slot.name)))
			}
		}
		timer.Stop()
	}
	if ctx.Err() == nil && slices.ContainsFunc(waits, func(w awaited) bool { return !w.slot.current() }) {
		s.discover(ctx, members, insist)
	}
}

func (s *Session) beginDiscovery(members []*member, insist bool) []awaited {
	var waits []awaited
	for _, m := range members {
		if !s.reaches(m) {
			continue
		}
		sl, err := s.slot(m)
		if err != nil || sl.catalog() != nil || !insist && s.options.Route == policy.Host && sl.triedLately() {
			continue
		}
		patience := s.patience()
		if s.options.Adhoc != nil && s.options.Route != policy.Host {
			patience += m.server.StartupTimeout // it ends with the command, so there is no asking later
		}
		if !insist && sl.failure() != nil {
			if patience = 0; s.engine.options.Brief {
				patience = briefPatience
			}
		}
		if d := sl.discover(); patience > 0 {
			waits = append(waits, awaited{sl, d, d.started.Add(patience)})
		}
	}
	return waits
}

func (s *Session) patience() time.Duration {
	if s.options.Route == policy.Host {
		return hostPatience
	}
	return personPatience
}
