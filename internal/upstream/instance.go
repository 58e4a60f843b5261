package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/transport"
)

// Instance is one running copy of a server, or the readiness to start one.
type Instance struct {
	spec    Spec
	catalog atomic.Pointer[catalog.Catalog]
	work    sync.WaitGroup // every goroutine that holds a connection

	subscribing   sync.Mutex
	subscriptions map[string]*subscription
	subscribers   atomic.Int32

	mu       sync.Mutex
	timing   Timing
	status   Status
	conn     *connection          // the one that takes new requests, or nil
	unclosed map[*connection]bool // conn, and those that are starting, draining or stopping
	pending  *attempt             // a connect or probe that new requests wait for, or nil
	known    *approach            // the way in that last worked
	failures int
	retry    *time.Timer
	idle     *time.Timer
	called   bool // a caller has used the server, rather than only listed it
	lastUse  time.Time
	retired  bool
}

// NewInstance starts nothing.
func NewInstance(spec Spec, timing Timing) *Instance {
	return &Instance{
		spec: spec, timing: timing, subscriptions: map[string]*subscription{}, unclosed: map[*connection]bool{},
		status: Status{State: Idle, Since: time.Now()},
	}
}

// SetTiming applies new settings from now on.
func (i *Instance) SetTiming(timing Timing) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if timing != i.timing {
		i.timing = timing
		i.checkIdleLocked()
	}
}

// Catalog returns what the server last offered this instance, or nil.
func (i *Instance) Catalog() *catalog.Catalog { return i.catalog.Load() }

// Status returns a snapshot.
func (i *Instance) Status() Status {
	i.mu.Lock()
	defer i.mu.Unlock()
	status := i.status
	if i.conn != nil {
		status.PID = i.conn.pid()
	}
	return status
}

// Connect makes sure that the server is connected, and returns its catalogue.
// A server that is connected only for that is stopped again if nobody calls it.
func (i *Instance) Connect(ctx context.Context) (*catalog.Catalog, error) {
	c, err := i.acquire(ctx, false)
	if err != nil {
		return nil, err
	}
	i.release(c)
	return i.Catalog(), nil
}

// Do sends a request, connecting first if need be.
func (i *Instance) Do(ctx context.Context, r *Request) (rawjson.Value, error) {
	result, err := i.doOnce(ctx, r)
	if errors.Is(err, transport.ErrGone) {
		result, err = i.doOnce(ctx, r)
	}
	return result, err
}

func (i *Instance) doOnce(ctx context.Context, r *Request) (rawjson.Value, error) {
	c, err := i.acquire(ctx, r.Caller != nil)
	if err != nil {
		return nil, err
	}
	defer i.release(c)
	if r.Caller != nil {
		c.applyLogLevel(ctx, r.Caller.LogLevel())
	}
	result, err := c.request(ctx, r)
	if err != nil {
		return nil, i.failed(c, r.Method, err)
	}
	c.served.Store(true)
	return result, nil
}

// failed draws the consequences of a request's error for its connection, and explains it.
func (i *Instance) failed(c *connection, method string, err error) *fault.Error {
	switch {
	case errors.Is(err, transport.ErrGone):
		i.dropped(c, err)
	case fault.Is(err, fault.Timeout):
		c.suspect.Store(true)
	case fault.Is(err, fault.SignInRequired) && !errors.Is(err, transport.ErrScope):
		i.park(c, err)
	case c.refusedVersion(err) || c.outlived(method, err):
		i.dropped(c, err)
	}
	return i.explain(err)
}

// explain names the server in a request's error, and says when the outcome is unknown.
func (i *Instance) explain(err error) *fault.Error {
	failure := i.named(fault.From(fmt.Errorf("server %q: %w", i.spec.Name, err)))
	if failure.Ran != fault.RanUnknown || failure.Code == fault.ServerError {
		return failure
	}
	failure.Message += "; the outcome is unknown: the call may have run, and was not sent again"
	if failure.Code == fault.Timeout {
		return failure.WithHint("check whether it took effect before repeating it; to wait longer, raise callTimeoutMs or pass --timeout")
	}
	if i.spec.Name == config.AdhocName {
		return failure.WithHint("check whether it took effect before repeating it")
	}
	return failure.WithHint("check whether it took effect before repeating it; `toolpost logs %s` may say why", shellword.Quote(i.spec.Name))
}

// named completes the commands in a hint from a layer that does not know the server's name.
func (i *Instance) named(failure *fault.Error) *fault.Error {
	if i.spec.Name == config.AdhocName { // it has no name until it is saved
		return failure
	}
	name := shellword.Quote(i.spec.Name)
	return failure.WithHint("%s", strings.NewReplacer("login NAME", "login "+name, "logs NAME", "logs "+name).Replace(failure.Hint))
}

// RootsChanged tells a connected legacy server to ask for the roots again.
func (i *Instance) RootsChanged(ctx context.Context) {
	i.mu.Lock()
	c := i.conn
	i.mu.Unlock()
	if c != nil && !c.modern {
		_ = c.notify(ctx, protocol.RootsChanged, nil)
	}
}

// acquire returns a live connection, and counts the caller in until release.
// A caller never waits out a backoff: its own attempt starts at once.
func (i *Instance) acquire(ctx context.Context, calling bool) (*connection, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.status.InFlight++
	i.called = i.called || calling
	for {
		if i.retired { // also after waiting for a probe, or this would start a server that nobody stops
			i.releaseLocked()
			return nil, fault.New(fault.Unavailable, "server %q: %w", i.spec.Name, ErrRetired)
		}
		if i.pending == nil && i.conn != nil && i.conn.alive() {
			i.conn.users++
			return i.conn, nil
		}
		if i.pending == nil {
			i.connectLocked()
		}
		attempt := i.pending
		i.mu.Unlock()
		err := attempt.wait(ctx)
		i.mu.Lock()
		if err != nil {
			i.releaseLocked()
			return nil, err
		}
		if attempt.conn != nil { // even if it has died since, or this could start servers for ever
			attempt.conn.users++
			return attempt.conn, nil
		}
	}
}

func (i *Instance) release(c *connection) {
	i.mu.Lock()
	defer i.mu.Unlock()
	switch c.users--; {
	case c != i.conn:
		if c.users == 0 {
			c.Lost(transport.ErrGone)
		}
	case c.suspect.Swap(false) && i.pending == nil && !i.retired:
		i.probeLocked(c)
	}
	i.releaseLocked()
}

func (i *Instance) releaseLocked() {
	i.lastUse = time.Now()
	if i.status.InFlight--; i.status.InFlight == 0 && i.retired {
		i.stopLocked()
	}
}

// Stop ends the connection and the process, failing calls in flight, and waits
// for that. The next request starts the server again.
func (i *Instance) Stop() {
	i.mu.Lock()
	attempt := i.pending
	i.stopLocked()
	i.mu.Unlock()
	if attempt != nil {
		<-attempt.done
	}
	i.mu.Lock()
	all := slices.Collect(maps.Keys(i.unclosed))
	i.mu.Unlock()
	for _, c := range all {
		if !c.alive() { // else a request has started it since
			i.close(c)
		}
	}
}

// ErrRetired is wrapped by the error of a request to an instance that has been replaced or closed.
var ErrRetired = errors.New("it has been stopped")

// Retire refuses new requests, and stops the server once those in flight have
// finished. It returns when nothing of the instance is left.
func (i *Instance) Retire() {
	i.mu.Lock()
	i.retired = true
	if i.status.InFlight == 0 {
		i.stopLocked()
	}
	i.mu.Unlock()
	i.work.Wait()
}

// Close is Retire without waiting for calls in flight, which fail.
func (i *Instance) Close() {
	i.mu.Lock()
	i.retired = true
	i.stopLocked()
	i.mu.Unlock()
	i.work.Wait()
}
