package gateway

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func (r *request) handle(ctx context.Context) (rawjson.Value, error) {
	c := r.conn
	switch r.method {
	case protocol.CallTool:
		return r.resumable(ctx, r.callTool)
	case protocol.ListTools:
		return r.listTools(ctx)
	case protocol.Discover:
		return c.discover(ctx), nil
	case protocol.Listen:
		if r.modern {
			return r.listen(ctx)
		}
	case protocol.Initialize, protocol.Ping, protocol.SetLogLevel, protocol.Subscribe, protocol.Unsubscribe:
		if !r.modern {
			return r.handleLegacy(ctx)
		}
	default:
		if c.options.Tools == nil {
			return r.handleOffers(ctx)
		}
	}
	return nil, jsonrpc.MethodNotFound(r.method)
}

func (r *request) handleLegacy(ctx context.Context) (rawjson.Value, error) {
	c := r.conn
	switch r.method {
	case protocol.Initialize:
		return c.initialize(ctx, rawjson.Text(rawjson.Get(r.params, "protocolVersion"))), nil
	case protocol.SetLogLevel:
		changed := *c.client.Load()
		if changed.logLevel = rawjson.Text(rawjson.Get(r.params, "level")); !slices.Contains(protocol.LogLevels, changed.logLevel) {
			return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%q is not a log level", changed.logLevel)
		}
		c.client.Store(&changed)
	case protocol.Subscribe:
		return nil, c.subscribe(ctx, rawjson.Text(rawjson.Get(r.params, "uri")))
	case protocol.Unsubscribe:
		c.swapSubscription(rawjson.Text(rawjson.Get(r.params, "uri")), nil)
	}
	return nil, nil
}

// handleOffers answers for what servers offer beside tools.
func (r *request) handleOffers(ctx context.Context) (rawjson.Value, error) {
	c := r.conn
	switch r.method {
	case protocol.ListPrompts:
		prompts, err := c.session.Prompts(ctx, "")
		definitions := promptDefinitions(prompts)
		c.listed(protocol.PromptsChanged, definitions)
		return list(protocol.Prompts, definitions), err
	case protocol.ListResources:
		return r.listResources(ctx, protocol.Resources)
	case protocol.ListTemplates:
		return r.listResources(ctx, protocol.Templates)
	case protocol.ReadResource, protocol.GetPrompt:
		return r.resumable(ctx, r.forward)
	default:
		return r.forward(ctx, r)
	}
}

func (r *request) forward(ctx context.Context, caller engine.Caller) (rawjson.Value, error) {
	return r.conn.session.Forward(ctx, engine.Request{Method: r.method, Params: rawjson.Set(r.params, "_meta", nil), Meta: r.meta, Caller: caller})
}

// parseCall reads the parameters of tools/call.
func parseCall(params rawjson.Value) (call engine.Call) {
	var extra rawjson.Object
	for name, value := range rawjson.Members(params) {
		switch string(name) {
		case "name":
			call.Name = rawjson.Text(value)
		case "arguments":
			call.Arguments = value
		case "_meta":
			call.Meta = value
		default:
			extra.Add(string(name), value)
		}
	}
	if !extra.Empty() {
		call.Extra = extra.Value()
	}
	return call
}

func (r *request) callTool(ctx context.Context, caller engine.Caller) (rawjson.Value, error) {
	call := r.call
	call.Caller = caller
	if inspector, ok := r.out.(Inspector); ok {
		call.Inspect = inspector.InspectCall
	}
	audience := r.conn.session.Options()
	if audience.Route != policy.Host {
		var shell protocol.ShellOptions
		_ = rawjson.Decode(rawjson.Get(r.meta, protocol.MetaShell), &shell) // there may be none
		call.Pairs, call.Timeout, call.NoValidate = shell.Pairs, time.Duration(shell.TimeoutMs)*time.Millisecond, shell.NoValidate
		call.Meta = rawjson.Set(r.meta, protocol.MetaShell, nil)
	}

	result, err := r.conn.tools.Call(ctx, call)
	if err == nil || audience.Route != policy.Host || audience.Lent || fault.Is(err, fault.NotFound) {
		return result, err
	}
	if _, fromServer := errors.AsType[*jsonrpc.Error](err); fromServer {
		return nil, err
	}
	return engine.ErrorResult(err), nil
}

func (r *request) listTools(ctx context.Context) (rawjson.Value, error) {
	c := r.conn
	definitions := c.tools.Declarations(ctx)
	c.listed(protocol.ToolsChanged, definitions)
	if c.session.FrontsOne() && len(definitions) == 0 {
		// A server that is still starting is announced later; any other failure is the answer.
		if _, err := c.session.Fronted(ctx); err != nil && !errors.Is(err, engine.ErrStarting) {
			return nil, err
		}
	}
	if !r.modern && !c.session.Options().Lent {
		definitions = slices.Clone(definitions)
		for i := range definitions {
			definitions[i] = legacyTool(definitions[i])
		}
	}
	return list(protocol.Tools, definitions), nil
}

func (r *request) listResources(ctx context.Context, listing protocol.Listing) (rawjson.Value, error) {
	c := r.conn
	if c.session.FrontsOne() {
		return r.forward(ctx, r)
	}
	definitions := c.session.MergedResources(ctx, listing)
	c.listed(protocol.ResourcesChanged, c.current(protocol.ResourcesChanged))
	return list(listing, definitions), nil
}

func promptDefinitions(prompts []engine.Prompt) []rawjson.Value {
	definitions := make([]rawjson.Value, len(prompts))
	for i, prompt := range prompts {
		definitions[i] = prompt.Definition
	}
	return definitions
}

// list is a whole listing in one page, since some hosts read no second.
func list(listing protocol.Listing, definitions []rawjson.Value) rawjson.Value {
	return new(rawjson.Object).Add(listing.Member, rawjson.Array(definitions)).Value()
}
