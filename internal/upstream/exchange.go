package upstream

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/version"
)

// cancelPatience bounds the delivery of a cancellation, which only closing waits for.
const cancelPatience = 2 * time.Second

var errTimedOut = errors.New("timed out")

// exchange sends one request, once, and waits for its response.
func (c *connection) exchange(ctx context.Context, r *Request) (rawjson.Value, error) {
	if err := r.Place.wait(ctx, &c.inLine); err != nil {
		return nil, fault.From(err).WithRan(fault.RanNo)
	}
	f := &flight{caller: r.Caller, onProgress: r.onProgress, started: time.Now(), timeout: r.Timeout}
	call, err := c.calls.Start(f)
	if err != nil {
		return nil, gone(err)
	}
	defer f.land()
	if c.kind == config.Stdio { // sending never waits, so it needs no context of its own, which is a twentieth of a call's cost
		f.startClock(func() { c.calls.Resolve(&jsonrpc.Message{ID: call.ID, Refused: errTimedOut}) })
	} else {
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		f.startClock(func() { cancel(errTimedOut) })
	}

	m := &jsonrpc.Message{ID: call.ID, Method: r.Method, Params: c.params(r, call.ID)}
	err = c.link.Send(ctx, m, c.headers(m, r.InputSchema))
	if r.Place.Leave(); err != nil && len(call.Reply) == 0 {
		c.calls.Forget(call)
		switch {
		case ctx.Err() == nil:
			return nil, err
		case fault.From(err).Ran == fault.RanNo:
			return nil, interrupted(context.Cause(ctx), r).WithRan(fault.RanNo)
		}
	}
	var response *jsonrpc.Message
	select {
	case response = <-call.Reply:
	case <-ctx.Done():
		if len(call.Reply) == 0 {
			c.calls.Forget(call)
			c.abandon(m)
			return nil, interrupted(context.Cause(ctx), r)
		}
		response = <-call.Reply
	}
	if response != nil && errors.Is(response.Refused, errTimedOut) {
		c.abandon(m)
		return nil, interrupted(errTimedOut, r)
	}
	return c.outcome(response)
}

func (c *connection) outcome(response *jsonrpc.Message) (rawjson.Value, error) {
	switch {
	case response == nil:
		return nil, fault.New(fault.ConnectionLost, "%s", c.calls.Err().Error())
	case fault.Is(response.Refused, fault.Limit):
		return nil, fault.From(response.Refused).WithRan(fault.RanYes)
	case response.Refused != nil:
		return nil, fault.New(fault.ServerError, "the answer cannot be read: %w", response.Refused)
	case response.Error != nil:
		return nil, serverError(response.Error)
	default:
		return response.Result, nil
	}
}

// serverError wraps a server's own error, which a gateway unwraps and passes on.
func serverError(rpc *jsonrpc.Error) *fault.Error {
	err := fault.New(fault.ServerError, "%w", rpc)
	switch rpc.Code {
	case jsonrpc.CodeParse, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound,
		protocol.CodeHeaderMismatch, protocol.CodeMissingCapability, protocol.CodeUnsupportedVersion:
		return err.WithRan(fault.RanNo)
	default:
		return err
	}
}

// abandon tells the server to stop working on a request.
func (c *connection) abandon(request *jsonrpc.Message) {
	dropped := c.modern && c.kind == config.HTTP // there, dropping the request is the cancellation
	if dropped || request.Method == protocol.Initialize || !c.alive() || !c.cancelling.TryRLock() {
		return
	}
	send := func() {
		defer c.cancelling.RUnlock()
		ctx, cancel := context.WithTimeout(context.Background(), cancelPatience)
		defer cancel()
		_ = c.notify(ctx, protocol.Cancelled, new(rawjson.Object).Add("requestId", request.ID).Value())
	}
	if c.kind == config.Stdio {
		send() // only queues, and so gets ahead of the next request
	} else {
		go send()
	}
}

// interrupted says why a request was given up.
func interrupted(cause error, r *Request) *fault.Error {
	switch {
	case errors.Is(cause, errTimedOut):
		return fault.New(fault.Timeout, "%w after %v with no answer or progress", errTimedOut, r.Timeout)
	case errors.Is(cause, context.DeadlineExceeded):
		return fault.New(fault.Timeout, "%w", cause)
	default:
		return fault.New(fault.Cancelled, "the call was cancelled: %w", context.Canceled)
	}
}

// params adds _meta to a request's parameters: the caller's own keys, a
// progress token, and what the modern era wants on every request.
func (c *connection) params(r *Request, id rawjson.Value) rawjson.Value {
	var meta rawjson.Object
	for key, value := range rawjson.Members(r.Meta) {
		if !bytes.HasPrefix(key, []byte(protocol.MetaPrefix)) && string(key) != protocol.MetaProgress {
			meta.Add(string(key), value)
		}
	}
	if r.Caller != nil || r.Method == protocol.CallTool {
		meta.Add(protocol.MetaProgress, id)
	}
	if c.modern {
		capabilities := c.spec.Capabilities
		if r.Caller != nil {
			capabilities = r.Caller.Capabilities()
			if level := r.Caller.LogLevel(); level != "" {
				meta.Add(protocol.MetaLogLevel, rawjson.String(level))
			}
		}
		meta.Add(protocol.MetaVersion, rawjson.String(protocol.Modern)).
			Add(protocol.MetaCapabilities, capabilities).
			Add(protocol.MetaClientInfo, version.Implementation())
	}
	if meta.Empty() {
		return r.Params
	}
	// Params has no _meta, so one is appended without reading what may be megabytes.
	open := bytes.TrimSpace(bytes.TrimSuffix(bytes.TrimSpace(r.Params), []byte("}")))
	if len(open) <= len("{") {
		return slices.Concat([]byte(`{"_meta":`), meta.Value(), []byte("}"))
	}
	return slices.Concat(open, []byte(`,"_meta":`), meta.Value(), []byte("}"))
}

// headers repeats the parts of a message that modern HTTP routes by.
func (c *connection) headers(m *jsonrpc.Message, inputSchema rawjson.Value) http.Header {
	if !c.modern || c.kind != config.HTTP {
		return nil
	}
	header := http.Header{protocol.HeaderVersion: {protocol.Modern}, protocol.HeaderMethod: {m.Method}}
	if name, ok := protocol.RoutingName(m.Method, m.Params); ok {
		header.Set(protocol.HeaderName, protocol.EncodeHeader(name))
	}
	params, _ := protocol.HeaderParams(inputSchema) // a tool with bad marks is not in the catalogue
	for _, param := range params {
		if value, ok := param.Value(rawjson.Get(m.Params, "arguments")); ok {
			header.Set(param.Header, protocol.EncodeHeader(value))
		}
	}
	return header
}
