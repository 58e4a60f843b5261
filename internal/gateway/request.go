package gateway

import (
	"context"
	"errors"
	"slices"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// request is one request of a client, and the [engine.Caller] that waits for it.
type request struct {
	conn    *Conn
	id      rawjson.Value
	key     string // among the requests in flight
	method  string
	out     Sink
	visitor engine.Visitor

	params, meta rawjson.Value
	call         engine.Call // of tools/call
	modern       bool
	capabilities rawjson.Value
	logLevel     string
	token        rawjson.Value // for progress, or nil
}

// parse tells the request's era, and takes what the client says of itself.
// That is done in the order of arrival, since the next request may count on it.
func (r *request) parse(params rawjson.Value) error {
	c := r.conn
	if r.params = params; r.method == protocol.CallTool {
		r.call = parseCall(params)
		r.meta = r.call.Meta
	} else {
		r.meta = rawjson.Get(params, "_meta")
	}
	if token := rawjson.Get(r.meta, protocol.MetaProgress); !rawjson.IsNull(token) {
		r.token = token
	}
	known, version := c.client.Load(), rawjson.Text(rawjson.Get(r.meta, protocol.MetaVersion))
	if r.method == protocol.Initialize && !c.options.Stateless {
		known, version = &client{initialized: true, capabilities: rawjson.Get(params, "capabilities")}, ""
		c.client.Store(known)
	}
	if r.modern = c.options.Stateless || r.method == protocol.Discover || version != "" && !protocol.IsLegacy(version); !r.modern {
		r.capabilities, r.logLevel = known.capabilities, known.logLevel
		return nil
	}

	r.capabilities, r.logLevel = rawjson.Get(r.meta, protocol.MetaCapabilities), rawjson.Text(rawjson.Get(r.meta, protocol.MetaLogLevel))
	switch {
	case version != "" && version != protocol.Modern:
		return UnsupportedVersion(version)
	case version == "" || r.capabilities.Kind() != '{':
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "_meta must hold %s and %s", protocol.MetaVersion, protocol.MetaCapabilities)
	case r.logLevel != "" && !slices.Contains(protocol.LogLevels, r.logLevel):
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%q is not a log level", r.logLevel)
	case known.capabilities == nil:
		c.client.CompareAndSwap(known, &client{capabilities: r.capabilities.Clone()})
	}
	return nil
}

// UnsupportedVersion is the answer to a request in a revision that toolpost does not speak.
func UnsupportedVersion(requested string) *jsonrpc.Error {
	data := new(rawjson.Object).Add("supported", rawjson.Encode(protocol.Versions)).Add("requested", rawjson.String(requested))
	return &jsonrpc.Error{Code: protocol.CodeUnsupportedVersion, Message: "Unsupported protocol version", Data: data.Value()}
}

func (r *request) reply(result rawjson.Value, err error) {
	response := &jsonrpc.Message{ID: r.id}
	if err != nil {
		response.Error = r.rpcError(err)
	} else {
		response.Result = r.inEra(result)
	}
	_ = r.out.SendLatest("", response) // a client that has gone needs no answer
}

// rpcError passes a server's own error on as it is. toolpost's own client gets every failure whole.
func (r *request) rpcError(err error) *jsonrpc.Error {
	failure := fault.From(err)
	rpc, fromServer := errors.AsType[*jsonrpc.Error](err)
	switch {
	case fromServer && r.modern && rpc.Code == protocol.CodeLegacyNoResource && r.method == protocol.ReadResource:
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: rpc.Message, Data: rpc.Data}
	case fromServer && r.conn.session.Options().Route == policy.Host:
		return rpc
	case failure.Code == fault.NotFound && r.method == protocol.ReadResource && !r.modern:
		return protocol.WrapFault(protocol.CodeLegacyNoResource, failure)
	case failure.Code == fault.NotFound || failure.Code == fault.InvalidArgs:
		return protocol.WrapFault(jsonrpc.CodeInvalidParams, failure)
	default:
		return protocol.WrapFault(jsonrpc.CodeInternal, failure)
	}
}

// Client implements [engine.Caller].
func (r *request) Client() any {
	if r.conn.options.Stateless {
		return &r.visitor
	}
	return r.conn
}

// Capabilities implements [engine.Caller].
func (r *request) Capabilities() rawjson.Value { return r.capabilities }

// LogLevel implements [engine.Caller].
func (r *request) LogLevel() string { return r.logLevel }

// Notify implements [engine.Caller].
func (r *request) Notify(method string, params rawjson.Value) {
	switch {
	case method == protocol.Progress && r.token != nil:
		_ = r.out.SendLatest(r.key, &jsonrpc.Message{Method: method, Params: rawjson.Set(params, protocol.MetaProgress, r.token)})
	case method == protocol.OwnWarning && r.conn.session.Options().Route == policy.Shell:
		_ = r.out.SendLatest(method, &jsonrpc.Message{Method: method, Params: params})
	case method == protocol.LogMessage && (!r.modern || r.logLevel != "") && wantsLog(r.logLevel, params):
		_ = r.out.SendLatest(method+r.key, &jsonrpc.Message{Method: method, Params: params})
	}
}

func wantsLog(lowest string, params rawjson.Value) bool {
	return slices.Index(protocol.LogLevels, rawjson.Text(rawjson.Get(params, "level"))) >= slices.Index(protocol.LogLevels, lowest)
}

// Answer implements [engine.Caller] for a legacy client. A modern one is asked by a [parkedCall].
func (r *request) Answer(ctx context.Context, inputs []protocol.Input) ([]rawjson.Value, error) {
	if r.modern {
		return nil, errCannotAsk
	}
	return r.conn.ask(ctx, r.out, inputs)
}

var errCannotAsk = errors.New("the client cannot be asked now")

// ask sends a legacy client a request for each input.
func (c *Conn) ask(ctx context.Context, out Sink, inputs []protocol.Input) ([]rawjson.Value, error) {
	results := make([]rawjson.Value, len(inputs))
	for i, input := range inputs {
		var err error
		if results[i], err = c.askOne(ctx, out, input); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (c *Conn) askOne(ctx context.Context, out Sink, input protocol.Input) (rawjson.Value, error) {
	call, err := c.asked.Start(struct{}{})
	if err != nil {
		return nil, err
	}
	defer c.asked.Forget(call)
	if err := out.SendLatest("", &jsonrpc.Message{ID: call.ID, Method: input.Method, Params: legacyInput(input)}); err != nil {
		return nil, err
	}
	select {
	case response := <-call.Reply:
		switch {
		case response == nil:
			return nil, c.asked.Err()
		case response.Error != nil:
			return nil, response.Error
		default:
			return response.Result, response.Refused
		}
	case <-ctx.Done():
		_ = out.SendLatest("", &jsonrpc.Message{Method: protocol.Cancelled, Params: new(rawjson.Object).Add("requestId", call.ID).Value()})
		return nil, ctx.Err()
	}
}
