// Package upstream keeps toolpost connected to one MCP server.
//
// Start with [NewInstance]. An [Instance] connects on first use, in either era
// of the protocol, and reconnects with backoff. It repeats a request only when
// the first attempt provably did not run. It is safe for concurrent use.
//
// Whether a call is allowed, and who answers a server's questions, is decided
// above it, by package engine.
package upstream

import (
	"context"
	"time"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
)

// Spec is what an [Instance] needs to know of its server.
type Spec struct {
	Name            string
	Type            config.Transport
	ProtocolVersion string        // "" negotiates
	Capabilities    rawjson.Value // what toolpost offers the server
	Owner           Owner
}

// Timing holds the settings that may change while an instance runs.
type Timing struct {
	Startup time.Duration
	Idle    time.Duration // 0 never stops a server that has been called
	Backoff config.Backoff
}

// Dialer opens one connection of the given kind.
type Dialer func(ctx context.Context, kind config.Transport, receiver transport.Receiver) (transport.Conn, error)

// Owner is the instance's link to the engine. No method is called under a lock.
type Owner interface {
	// Prepare reads the server's secrets, files and commands for one attempt to connect.
	Prepare(ctx context.Context) (Dialer, error)
	// Cached returns the last good catalogue from an earlier run, or nil.
	Cached() *catalog.Catalog
	// Redact masks credentials in JSON that is about to be kept.
	Redact(raw []byte) []byte
	// Discovered takes each catalogue that the server gives. An unchanged one is the same pointer again.
	Discovered(c *catalog.Catalog)
	// Failed takes the reason for each failed attempt to connect.
	Failed(reason *fault.Error)
	// StatusChanged says that the state or the stale mark has changed.
	StatusChanged()
	// Notified takes a notification that belongs to no one call. It must not block.
	Notified(method string, params rawjson.Value)
	// Answer gets input that no one call can be asked for. contested is true when
	// several clients have calls in flight, so that any guess could be wrong.
	Answer(ctx context.Context, inputs []protocol.Input, contested bool) ([]rawjson.Value, error)
	// Log takes a line for the server's log.
	Log(kind, text string)
}

// Kinds of log line.
const (
	LogOutput  = "stderr"
	LogMessage = "log"
	LogEvent   = "event"
)

// Caller is whoever waits for a request.
type Caller interface {
	// Client is equal for requests that come from one client.
	Client() any
	// Capabilities are the client's, for a modern server that reads them on each request.
	Capabilities() rawjson.Value
	// LogLevel is the lowest level that the client wants, or "".
	LogLevel() string
	// Notify takes progress and log messages. It must not block.
	Notify(method string, params rawjson.Value)
	// Answer returns one result for each input.
	Answer(ctx context.Context, inputs []protocol.Input) ([]rawjson.Value, error)
}

// Request is one request to a server.
type Request struct {
	Method string
	Params rawjson.Value // an object without _meta, or nil
	Meta   rawjson.Value // the caller's _meta, or nil
	// InputSchema is the tool's, for the headers of modern HTTP.
	InputSchema rawjson.Value
	// Timeout restarts on progress, and pauses while the caller is asked. 0 is none.
	Timeout time.Duration
	Caller  Caller // may be nil
	Place   *Place // may be nil

	onProgress func() // also called when a subscription is acknowledged
}

// State is where an instance is in its life.
type State string

// The states. Disabled is for a server that has no instance.
const (
	Idle         State = "idle"
	Connecting   State = "connecting"
	Ready        State = "ready"
	Reconnecting State = "reconnecting"
	NeedsSignIn  State = "needs-sign-in"
	Failed       State = "failed"
	Disabled     State = "disabled"
)

// Status is a snapshot of an instance.
type Status struct {
	State State
	Since time.Time
	PID   int
	// Stale is true when the last refresh of the catalogue failed.
	Stale     bool
	InFlight  int
	LastError *fault.Error
}
