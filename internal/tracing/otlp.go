package tracing

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/version"
)

// Field numbers and values of opentelemetry/proto/trace/v1/trace.proto and the files that it imports.
const (
	requestResourceSpans = 1

	resourceSpansResource, resourceSpansScopeSpans = 1, 2
	resourceAttributes                             = 1
	scopeSpansScope, scopeSpansSpans               = 1, 2
	scopeName, scopeVersion                        = 1, 2
	pairKey, pairValue                             = 1, 2
	anyValueString                                 = 1

	spanTraceID, spanID, spanTraceState, spanParentID = 1, 2, 3, 4
	spanName, spanKind, spanStart, spanEnd            = 5, 6, 7, 8
	spanAttributes, spanStatus                        = 9, 15
	statusCode                                        = 3

	kindClient  = 3
	statusError = 2
)

func encodeRequest(resource map[string]string, spans []message) message {
	var attributes message
	for _, name := range slices.Sorted(maps.Keys(resource)) {
		attributes = attributes.attribute(resourceAttributes, name, resource[name])
	}
	scoped := message{}.bytes(scopeSpansScope, message{}.text(scopeName, "toolpost").text(scopeVersion, version.Number))
	for _, span := range spans {
		scoped = scoped.bytes(scopeSpansSpans, span)
	}
	return message{}.bytes(requestResourceSpans, message{}.bytes(resourceSpansResource, attributes).bytes(resourceSpansScopeSpans, scoped))
}

func encodeSpan(s *Span, end time.Time, errorType string) message {
	m := make(message, 0, 512).
		bytes(spanTraceID, s.context.trace[:]).
		bytes(spanID, s.context.span[:]).
		text(spanTraceState, s.state).
		text(spanName, protocol.CallTool+" "+s.call.Tool).
		number(spanKind, kindClient).
		time(spanStart, s.start).
		time(spanEnd, end).
		attribute(spanAttributes, "mcp.method.name", protocol.CallTool).
		attribute(spanAttributes, "gen_ai.operation.name", "execute_tool").
		attribute(spanAttributes, "gen_ai.tool.name", s.call.Tool).
		attribute(spanAttributes, "mcp.protocol.version", s.call.ProtocolVersion).
		attribute(spanAttributes, "mcp.session.id", s.call.Session).
		attribute(spanAttributes, "network.transport", networkTransport(s.call.Transport)).
		attribute(spanAttributes, "toolpost.server", s.call.Server).
		attribute(spanAttributes, "error.type", errorType)
	if s.parent != [8]byte{} {
		m = m.bytes(spanParentID, s.parent[:])
	}
	if errorType != "" {
		m = m.bytes(spanStatus, message{}.number(statusCode, statusError))
	}
	return m
}

func networkTransport(transport string) string {
	switch transport {
	case "":
		return ""
	case "stdio":
		return "pipe"
	default:
		return "tcp"
	}
}

// message is a protocol buffer that is being built.
type message []byte

const (
	wireVarint, wireFixed64, wireBytes = 0, 1, 2

	maxTextBytes = 1024
)

func (m message) tag(field, wireType uint64) message {
	return binary.AppendUvarint(m, field<<3|wireType)
}

func (m message) number(field, value uint64) message {
	return binary.AppendUvarint(m.tag(field, wireVarint), value)
}

func (m message) time(field uint64, at time.Time) message {
	return binary.LittleEndian.AppendUint64(m.tag(field, wireFixed64), uint64(at.UnixNano()))
}

func (m message) bytes(field uint64, value []byte) message {
	return append(binary.AppendUvarint(m.tag(field, wireBytes), uint64(len(value))), value...)
}

// text mends its value, since a receiver refuses a whole batch for one string that is not UTF-8.
func (m message) text(field uint64, value string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(value[:min(len(value), maxTextBytes)], "\uFFFD")))
}

func (m message) attribute(field uint64, name, value string) message {
	if value == "" {
		return m
	}
	return m.bytes(field, message{}.text(pairKey, name).bytes(pairValue, message{}.text(anyValueString, value)))
}
