// Package engine runs the user's MCP servers and puts every call through one gate.
//
// Start with [New] and [Engine.Open]. A [Session] is one caller's view of the
// servers; [Session.Call] is the pipeline that every route to a tool shares:
// resolve, permit, validate, ask, record, send, record the outcome, shape.
//
// The engine neither prints nor speaks MCP to a client. That is left to its faces:
// packages gateway, control and agent, and the public library.
package engine

import (
	"context"
	"errors"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/codemode"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/transport"
)

// Options configures an [Engine].
type Options struct {
	Dirs home.Dirs
	// Env is the process's own. It reaches the keyring and never a server.
	Env environ.Env
	// Borrow, when set, is how shared servers are reached.
	Borrow Lender
	// Brief says that the engine ends with one command, so nothing can be left to the background.
	Brief bool
	// Listening is the address of the HTTP gateway that the engine is behind, if any.
	Listening netip.AddrPort
	// Warn takes what the user should know although no call failed. It may be nil.
	Warn func(text string)
}

// Lender connects to the one instance of a shared server that another engine runs.
type Lender func(ctx context.Context, source config.Source, server string, to transport.Receiver) (transport.Conn, error)

// ErrNoLender is wrapped by a [Lender]'s error when no other engine can be had.
// This engine then runs shared servers itself.
var ErrNoLender = errors.New("no daemon can be started")

// Engine holds the servers and files of one profile. It is safe for concurrent use.
type Engine struct {
	Redactor  *secret.Redactor
	Secrets   *secret.Store
	Auth      *auth.Manager
	Approvals *approval.Store

	options  Options
	audit    *audit.Log
	catalogs *catalog.Store
	scripts  codemode.Runner
	indexes  indexCache
	hops     *hopMaker // nil but for an HTTP gateway

	alone       atomic.Bool // the lender has failed for good
	auditFailed atomic.Bool

	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	mu       sync.Mutex
	sessions map[*Session]bool
	owners   map[string]*owner
	slots    map[slotKey]*slot
	draining map[*slot]bool // out of the pool, with calls still in flight
}

// New returns an engine, which starts no server and reads no file until it is used.
func New(options Options) *Engine {
	e := &Engine{
		Redactor: secret.NewRedactor(), Secrets: secret.Open(options.Dirs, options.Env), Approvals: approval.Open(options.Dirs),
		options: options, audit: audit.Open(options.Dirs), catalogs: catalog.OpenStore(options.Dirs),
		sessions: map[*Session]bool{}, owners: map[string]*owner{}, slots: map[slotKey]*slot{}, draining: map[*slot]bool{},
	}
	if options.Listening.IsValid() {
		e.hops = newHopMaker()
	}
	e.Auth = auth.New(options.Dirs, e.Secrets, e.Redactor)
	e.life, e.end = context.WithCancel(context.Background())
	e.background.Go(e.watch)
	return e
}

// Dirs returns the folders of the engine's profile.
func (e *Engine) Dirs() home.Dirs { return e.options.Dirs }

// Close ends every session and server, and waits until they have gone.
func (e *Engine) Close() {
	e.mu.Lock()
	e.end()
	sessions := slices.Collect(maps.Keys(e.sessions))
	for _, sl := range e.slots {
		e.evictLocked(sl)
	}
	for sl := range e.draining {
		e.background.Go(sl.instance.Close)
	}
	e.mu.Unlock()

	for _, s := range sessions {
		s.Close()
	}
	e.scripts.Close()
	e.background.Wait()

	e.mu.Lock()
	defer e.mu.Unlock()
	for _, o := range e.owners {
		e.dropOwnerLocked(o)
	}
	_ = e.audit.Close() // every line was written as it came
}

func (e *Engine) warn(text string) {
	if e.options.Warn != nil {
		e.options.Warn(e.Redactor.String(text))
	}
}

const unrecorded = "calls are not being recorded in the audit trail: "

// recorded takes the result of a write to the audit trail. A full disk or a
// read-only home is reported once, and does not take the user's tools away.
func (e *Engine) recorded(err error) {
	if err != nil && !e.auditFailed.Swap(true) {
		e.warn(unrecorded + err.Error())
	}
}
