package upstream

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
	"github.com/toolpost/toolpost/internal/version"
)

// probePatience bounds the wait for an HTTP server that may never answer server/discover.
const probePatience = 5 * time.Second

// approach is one way to begin a conversation.
type approach struct {
	kind   config.Transport
	modern bool
}

// approaches lists the ways to try, in order. HTTP probes for the modern era as
// the specification says. A stream sends initialize first, because some older
// servers never recover from a method that they do not know.
func approaches(spec *Spec) []approach {
	all := []approach{{spec.Type, false}, {spec.Type, true}}
	if spec.Type == config.HTTP {
		all = []approach{{config.HTTP, true}, {config.HTTP, false}, {config.SSE, false}}
	}
	return slices.DeleteFunc(all, func(a approach) bool {
		return spec.ProtocolVersion != "" && a.modern != (spec.ProtocolVersion == protocol.Modern)
	})
}

// open tries each approach on a connection of its own, beginning with the one
// that worked before, if any.
func (i *Instance) open(ctx context.Context, known *approach) (*connection, error) {
	spec := &i.spec
	dialer, err := spec.Owner.Prepare(ctx)
	if err != nil {
		return nil, err
	}
	ways := approaches(spec)
	if known != nil {
		ways = slices.Insert(slices.DeleteFunc(ways, func(a approach) bool { return a == *known }), 0, *known)
	}
	var telling error // the failure that best explains the lot
	for n, way := range ways {
		probing := way.modern && n < len(ways)-1
		c, err := i.try(ctx, dialer, way, probing)
		switch {
		case err == nil:
			return c, nil
		case fault.Is(err, fault.SignInRequired):
			return nil, err
		case telling == nil || way == approach{spec.Type, false}:
			telling = err
		}
		if ctx.Err() != nil || !worthAnotherWay(err, probing) {
			break
		}
	}
	return nil, telling
}

// worthAnotherWay reports whether the server is there but did not take this approach.
func worthAnotherWay(err error, probing bool) bool {
	if status, ok := errors.AsType[*transport.StatusError](err); ok {
		return probing || status.Code < http.StatusInternalServerError && status.Code != http.StatusTooManyRequests
	}
	_, answered := errors.AsType[*jsonrpc.Error](err)
	return answered || errors.Is(err, transport.ErrLegacySSE) || probing && fault.From(err).Ran != fault.RanNo
}

func (i *Instance) try(ctx context.Context, dialer Dialer, way approach, probing bool) (*connection, error) {
	c, err := dial(ctx, &i.spec, dialer, way.kind)
	if err != nil {
		return nil, err
	}
	if c.modern = way.modern; c.modern {
		err = c.discover(ctx, probing)
	} else {
		err = c.initialize(ctx)
	}
	if err != nil {
		i.work.Go(c.close) // a hung server takes seconds to stop
		return nil, err
	}
	return c, nil
}

func (c *connection) initialize(ctx context.Context) error {
	params := new(rawjson.Object).
		Add("protocolVersion", rawjson.String(cmp.Or(c.spec.ProtocolVersion, protocol.LatestLegacy))).
		Add("capabilities", c.spec.Capabilities).
		Add("clientInfo", version.Implementation())
	result, err := c.exchange(ctx, &Request{Method: protocol.Initialize, Params: params.Value()})
	if err != nil {
		return err
	}
	agreed := rawjson.Text(rawjson.Get(result, "protocolVersion"))
	if agreed != "" && !protocol.IsLegacy(agreed) {
		return fault.New(fault.ServerError, "it speaks protocol version %q, and toolpost speaks %v", agreed, protocol.Versions)
	}
	if err := c.adopt(agreed, result, rawjson.Get(result, "serverInfo")); err != nil {
		return err
	}
	return c.notify(ctx, protocol.Initialized, nil)
}

func (c *connection) discover(ctx context.Context, probing bool) error {
	request := &Request{Method: protocol.Discover}
	if probing && c.kind == config.HTTP {
		request.Timeout = probePatience
	}
	result, err := c.exchange(ctx, request)
	if err != nil {
		return err
	}
	for offered := range rawjson.Elements(rawjson.Get(result, "supportedVersions")) {
		if rawjson.Text(offered) == protocol.Modern {
			return c.adopt(protocol.Modern, result, rawjson.Get(result, "_meta", protocol.MetaServerInfo))
		}
	}
	return fault.New(fault.ServerError, "it does not speak protocol version %s", protocol.Modern)
}

// adopt takes the result of either handshake.
func (c *connection) adopt(agreed string, result, serverInfo rawjson.Value) error {
	capabilities := rawjson.Get(result, "capabilities")
	if agreed == "" || capabilities.Kind() != '{' || !c.modern && serverInfo.Kind() != '{' {
		return fault.New(fault.ServerError, "its answer to the handshake lacks protocolVersion, capabilities or serverInfo").
			WithHint("check that this is an MCP server")
	}
	redact := c.spec.Owner.Redact
	c.offer = catalog.Offer{
		ProtocolVersion: agreed, ServerInfo: redact(serverInfo), Capabilities: capabilities,
		Instructions: rawjson.Text(redact(rawjson.Get(result, "instructions"))),
	}
	c.link.Ready(agreed)
	return nil
}
