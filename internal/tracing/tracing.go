// Package tracing reports each tool call as an OpenTelemetry span, after the MCP
// semantic conventions.
//
// Start with [New]. It returns nil unless the standard variables ask for traces,
// and every method of a nil [Tracer] or [Span] does nothing.
//
// The package writes OTLP itself. The official SDK and its HTTP exporter link gRPC
// and protobuf, which adds about 11 MB to the binary and 1 ms to every start,
// traced or not; and they read the process's variables, not the caller's.
package tracing

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/environ"
)

// ToolError is the error type of a result that has isError set. For a JSON-RPC
// error the conventions ask for its code in decimal.
const ToolError = "tool_error"

// Call describes a tool call. Empty fields are left out of the span.
type Call struct {
	Server, Tool, Session string
	Transport             string // stdio, http, sse or ws
	ProtocolVersion       string
}

// Tracer makes spans and exports them in batches. It is safe for concurrent use.
type Tracer struct {
	sampler  sampler
	exporter *exporter
}

// New returns a Tracer, or nil if env asks for none or is mistaken; see [Check].
func New(env environ.Env) *Tracer {
	settings, err := readSettings(env)
	if settings == nil || err != nil {
		return nil
	}
	return &Tracer{settings.sampler, newExporter(settings)}
}

// Check says why no traces are sent although env asks for them.
func Check(env environ.Env) error {
	_, err := readSettings(env)
	return err
}

// Flush exports the spans that have ended. It returns the first failure to export
// since the last Flush.
func (t *Tracer) Flush(ctx context.Context) error {
	if t == nil {
		return nil
	}
	return t.exporter.flush(ctx)
}

// Close flushes, but does not let an absent collector hold up an exit for long.
func (t *Tracer) Close() error {
	if t == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	defer t.exporter.client.CloseIdleConnections()
	return t.Flush(ctx)
}

// Span is one call in progress.
type Span struct {
	exporter *exporter
	call     Call
	context  spanContext
	parent   [8]byte
	state    string
	start    time.Time
}

// Start begins a span, as a child of the W3C trace context if that is valid.
func (t *Tracer) Start(call Call, traceparent, tracestate string) *Span {
	if t == nil {
		return nil
	}
	span := &Span{exporter: t.exporter, call: call, start: time.Now()}
	parent, hasParent := parseTraceparent(traceparent)
	if hasParent {
		span.context.trace, span.parent, span.state = parent.trace, parent.span, tracestate
	} else {
		randomize(span.context.trace[:8])
		randomize(span.context.trace[8:])
	}
	randomize(span.context.span[:])
	span.context.sampled = t.sampler.keeps(span.context.trace)
	if hasParent && t.sampler.followsParent {
		span.context.sampled = parent.sampled
	}
	return span
}

// Traceparent is the value to pass on in _meta. It is "" for a nil Span.
func (s *Span) Traceparent() string {
	if s == nil {
		return ""
	}
	flags := 0
	if s.context.sampled {
		flags = 1
	}
	return fmt.Sprintf("00-%x-%x-%02x", s.context.trace, s.context.span, flags)
}

// End finishes the span without waiting for the network. An empty errorType means success.
func (s *Span) End(errorType string) {
	if s != nil && s.context.sampled {
		s.exporter.add(encodeSpan(s, s.start.Add(time.Since(s.start)), errorType))
	}
}

type spanContext struct {
	trace   [16]byte
	span    [8]byte
	sampled bool
}

// randomize fills eight bytes, never with zeros alone, which is not a valid id.
func randomize(id []byte) { binary.BigEndian.PutUint64(id, max(rand.Uint64(), 1)) }

// parseTraceparent follows W3C Trace Context: later versions may add fields.
func parseTraceparent(header string) (parent spanContext, ok bool) {
	fields := strings.SplitN(header, "-", 5)
	if len(fields) < 4 || fields[0] == "ff" || fields[0] == "00" && len(fields) > 4 {
		return parent, false
	}
	var version, flags [1]byte
	for i, into := range [][]byte{version[:], parent.trace[:], parent.span[:], flags[:]} {
		if len(fields[i]) != 2*len(into) || fields[i] != strings.ToLower(fields[i]) {
			return parent, false
		}
		if _, err := hex.Decode(into, []byte(fields[i])); err != nil {
			return parent, false
		}
	}
	parent.sampled = flags[0]&1 == 1
	return parent, parent.trace != [16]byte{} && parent.span != [8]byte{}
}

// sampler keeps a share of traces, chosen by id so that every process agrees.
type sampler struct {
	ratio         float64
	followsParent bool
}

func (s sampler) keeps(trace [16]byte) bool {
	return binary.BigEndian.Uint64(trace[8:])>>1 < uint64(s.ratio*(1<<63))
}
