package engine

import (
	"errors"
	"strconv"

	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/tracing"
)

func (p *passage) record() audit.Record {
	if p.digest == "" {
		p.digest = digest(p.Arguments)
	}
	return audit.Record{
		Session: p.session.Name(), Route: string(p.route), Server: p.serverName(), Tool: p.tool,
		Decision: string(p.decision.Verdict), Rule: p.decision.Rule, DecidedBy: p.decidedBy,
		ArgumentBytes: len(p.Arguments), ArgumentDigest: p.digest,
	}
}

// recordRefusal records a call that was not sent. A name that is no tool's leaves no record.
func (p *passage) recordRefusal(err error) {
	if p.tool == "" || p.session.options.Lent || fault.Is(err, fault.NotFound) {
		return
	}
	record, failure := p.record(), fault.From(err)
	record.Outcome, record.ErrorCode = statusOf(failure), string(failure.Code)
	p.session.engine.recorded(p.session.engine.audit.Append(record))
}

// outcomeOf describes the end of a call to the audit trail and to a trace.
func outcomeOf(raw rawjson.Value, err error) (_ audit.Outcome, errorType string) {
	if err == nil {
		if protocol.IsError(raw) {
			return audit.Outcome{Status: audit.ToolError, ResultBytes: len(raw)}, tracing.ToolError
		}
		return audit.Outcome{ResultBytes: len(raw)}, ""
	}
	failure := fault.From(err)
	errorType = string(failure.Code)
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok {
		errorType = strconv.Itoa(rpc.Code)
	}
	return audit.Outcome{Status: statusOf(failure), ErrorCode: string(failure.Code)}, errorType
}

func statusOf(failure *fault.Error) audit.Status {
	switch {
	case failure.Code == fault.Denied:
		return audit.Denied
	case failure.Code == fault.ApprovalPending:
		return audit.Pending
	case failure.Code == fault.Cancelled:
		return audit.Cancelled
	case failure.Ran == fault.RanUnknown && failure.Code != fault.ServerError:
		return audit.Unknown
	default:
		return audit.Failed
	}
}

// startSpan begins the call's span, if traces are on, and passes its context on to the server.
func (p *passage) startSpan() *tracing.Span {
	tracer := p.session.tracer
	if tracer == nil {
		return nil
	}
	call := tracing.Call{Server: p.serverName(), Tool: p.tool, Session: p.session.Name()}
	if p.member != nil {
		call.Transport, call.ProtocolVersion = string(p.member.server.Type), p.slot.catalog().ProtocolVersion
	}
	span := tracer.Start(call, rawjson.Text(rawjson.Get(p.Meta, "traceparent")), rawjson.Text(rawjson.Get(p.Meta, "tracestate")))
	if parent := span.Traceparent(); parent != "" {
		p.Meta = rawjson.Set(p.Meta, "traceparent", rawjson.String(parent))
	}
	return span
}
