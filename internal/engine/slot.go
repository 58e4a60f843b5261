package engine

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/serverlog"
	"github.com/toolpost/toolpost/internal/upstream"
)

// slot is one instance's place in the pool, and its [upstream.Owner].
type slot struct {
	engine   *Engine
	key      slotKey
	name     string
	instance *upstream.Instance
	log      *serverlog.Log
	stderr   io.Writer
	// lasting keeps the instance when no session holds it, until it is idle.
	lasting bool

	holders    map[*Session]bool // guarded by the engine's lock
	definition atomic.Pointer[definition]
	folder     atomic.Pointer[folder] // where a local server was last started
	evicted    atomic.Bool
	gone       chan struct{} // closed when nothing of an evicted slot is left

	mu          sync.Mutex
	offered     *catalog.Catalog // from the server, else from the cache
	cacheRead   bool
	discovery   *discovery
	announced   []string // the list changes that the server has told of since its last catalogue
	items       map[protocol.Listing][]rawjson.Value
	subscribers map[*subscriber]bool
	heard       []string // the hops by which other gateways have reached its holders
}

// definition is the latest holder's account of a server. Any holder's would start the same one.
type definition struct {
	config *config.Config
	server *config.Server
}

func (s *Session) newSlot(key slotKey, server *config.Server) *slot {
	e := s.engine
	sl := &slot{
		engine: e, key: key, name: server.Name, log: serverlog.Open(e.options.Dirs, server.Name), stderr: s.options.Stderr,
		lasting: s.private == "" && (key.scope == "" || s.options.Persistent),
		holders: map[*Session]bool{}, gone: make(chan struct{}),
	}
	spec := upstream.Spec{Name: server.Name, Type: server.Type, ProtocolVersion: server.ProtocolVersion, Capabilities: s.offer(server), Owner: sl}
	if key.borrowed {
		spec.Type, spec.ProtocolVersion = config.Stdio, ""
	}
	sl.instance = upstream.NewInstance(spec, upstream.Timing{})
	return sl
}

func (sl *slot) define(cfg *config.Config, server *config.Server) {
	sl.definition.Store(&definition{cfg, server})
	timing := upstream.Timing{Startup: server.StartupTimeout, Backoff: server.Backoff}
	if sl.lasting {
		timing.Idle = server.IdleTimeout
	}
	if sl.key.borrowed { // the lender reconnects to the server, and the next call to the lender
		timing.Backoff.Attempts = 0
	}
	sl.instance.SetTiming(timing)
}

func (sl *slot) server() *config.Server { return sl.definition.Load().server }

// current reports whether new requests may use the slot.
func (sl *slot) current() bool {
	return !sl.evicted.Load() && (!sl.key.borrowed || !sl.engine.alone.Load())
}

type folder struct {
	path string
	info fs.FileInfo
}

// lostFolder reports whether the server is in a folder that has been deleted or replaced, as by a fresh clone.
func (sl *slot) lostFolder() bool {
	started := sl.folder.Load()
	if started == nil {
		return false
	}
	now, err := os.Stat(started.path)
	return err != nil || !os.SameFile(now, started.info)
}

func (sl *slot) running() bool {
	state := sl.instance.Status().State
	return state == upstream.Ready || state == upstream.Connecting || state == upstream.Reconnecting
}

// used reports whether the slot holds anything that a new one would lack.
func (sl *slot) used() bool {
	sl.mu.Lock()
	discovering := sl.discovery != nil && !sl.discovery.over()
	sl.mu.Unlock()
	return discovering || sl.instance.Status().State != upstream.Idle
}

func (sl *slot) sessions() []*Session {
	sl.engine.mu.Lock()
	defer sl.engine.mu.Unlock()
	return slices.Collect(maps.Keys(sl.holders))
}

// catalog returns what the server is known to offer, or nil.
func (sl *slot) catalog() *catalog.Catalog {
	sl.mu.Lock()
	defer sl.mu.Unlock()
	if sl.offered == nil && !sl.cacheRead {
		sl.offered, sl.cacheRead = sl.engine.catalogs.Load(sl.name, sl.server().CatalogKeys), true
	}
	return sl.offered
}

// Cached implements [upstream.Owner].
func (sl *slot) Cached() *catalog.Catalog { return sl.catalog() }

// Redact implements [upstream.Owner].
func (sl *slot) Redact(raw []byte) []byte { return sl.engine.Redactor.JSON(raw) }

// Log implements [upstream.Owner].
func (sl *slot) Log(kind, text string) {
	text = sl.engine.Redactor.String(text)
	if sl.stderr != nil && kind == upstream.LogOutput {
		_, _ = io.WriteString(sl.stderr, text+"\n")
	}
	if !sl.key.borrowed { // the lender keeps the log
		sl.log.Print(serverlog.Kind(kind), text)
	}
}

// Discovered implements [upstream.Owner].
func (sl *slot) Discovered(fresh *catalog.Catalog) {
	sl.mu.Lock()
	before, announced := sl.offered, sl.announced
	sl.offered, sl.announced = fresh, nil
	sl.mu.Unlock()
	if !sl.key.borrowed {
		sl.engine.catalogs.Save(sl.server().CatalogKeys, fresh)
	}
	if before != nil && before.Digest == fresh.Digest {
		// Nothing that toolpost can see has changed, but a fronted server's word is passed on.
		for _, method := range announced {
			for _, s := range sl.sessions() {
				if s.FrontsOne() {
					s.client().Notify(method, nil)
				}
			}
		}
		return
	}
	for _, warning := range fresh.Warnings {
		sl.Log(upstream.LogEvent, warning)
	}
	if before != nil {
		if difference := catalog.Diff(before, fresh); !difference.Empty() {
			sl.Log(upstream.LogEvent, "tools changed: "+difference.String())
		}
	}
	for _, s := range sl.sessions() {
		s.outdate()
	}
}

// Failed implements [upstream.Owner].
func (sl *slot) Failed(reason *fault.Error) {
	reason = sl.engine.masked(reason)
	sl.Log(upstream.LogEvent, reason.Message)
	if sl.current() && sl.catalog() == nil {
		sl.engine.catalogs.SaveFailure(sl.server().CatalogKeys, reason)
	}
	for _, s := range sl.sessions() {
		s.client().Changed()
	}
}

// StatusChanged implements [upstream.Owner]. A host is shown no states, and would only compare its lists again.
func (sl *slot) StatusChanged() {
	for _, s := range sl.sessions() {
		if s.options.Route != policy.Host {
			s.client().Changed()
		}
	}
}

// Notified implements [upstream.Owner]. What may be private to one client goes
// out only when one client can have caused it.
func (sl *slot) Notified(method string, params rawjson.Value) {
	params = sl.Redact(params)
	switch method {
	case protocol.ToolsChanged, protocol.PromptsChanged:
		sl.mu.Lock()
		defer sl.mu.Unlock()
		if !slices.Contains(sl.announced, method) {
			sl.announced = append(sl.announced, method)
		}
	case protocol.ResourceUpdated:
		sl.updated(params)
	case protocol.ResourcesChanged:
		sl.forgetItems()
		for _, s := range sl.sessions() {
			s.client().Notify(method, params)
		}
	default:
		if sessions := sl.sessions(); len(sessions) == 1 {
			sessions[0].client().Notify(method, params)
		}
	}
}

// Answer implements [upstream.Owner].
func (sl *slot) Answer(ctx context.Context, inputs []protocol.Input, contested bool) ([]rawjson.Value, error) {
	asked := asker{engine: sl.engine, definition: sl.definition.Load(), Caller: nobody{}}
	if sessions := sl.sessions(); len(sessions) == 1 && !contested && !sl.lasting {
		asked.session, asked.Caller = sessions[0], sessions[0].client()
	}
	return asked.Answer(ctx, inputs)
}
