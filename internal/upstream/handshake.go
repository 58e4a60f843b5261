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

// probePatience bounds the wait for a server that may never answer what it does not know.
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
func (i *Instance) open(ctx context.Context, dialer Dialer, known *approach) (*connection, error) {
	ways := approaches(&i.spec)
	if known != nil {
		ways = slices.Insert(slices.DeleteFunc(ways, func(a approach) bool { return a == *known }), 0, *known)
	}
	usual, modern := approach{i.spec.Type, false}, approach{i.spec.Type, true}
	var telling error // the failure that best explains the lot
	began := time.Now()
	for _, way := range ways {
		// An unusual way may be met with silence, which must not use up the time to start.
		// A process is given the time that the one before took.
		guess := way != usual && len(ways) > 1
		var patience time.Duration
		if guess {
			patience = probePatience + 2*time.Since(began)
		}
		c, err := i.try(ctx, dialer, way, patience)
		if demandsModern(err) && slices.Contains(ways, modern) {
			return i.try(ctx, dialer, modern, 0)
		}
		_, refused := errors.AsType[*transport.StatusError](err)
		switch {
		case err == nil || fault.Is(err, fault.SignInRequired):
			return c, err
		case telling == nil || way == usual || way.kind == config.SSE && fault.Is(err, fault.Unavailable) && !refused:
			telling = err
		}
		if ctx.Err() != nil || !worthAnotherWay(err, guess) {
			break
		}
	}
	return nil, telling
}

// demandsModern reports whether the server refused a version and named the modern one,
// or gave an error that only the modern era has.
func demandsModern(err error) bool {
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && (rpc.Code == protocol.CodeHeaderMismatch || rpc.Code == protocol.CodeUnsupportedVersion && includesModern(rawjson.Get(rpc.Data, "supported")))
}

func includesModern(versions rawjson.Value) bool {
	for version := range rawjson.Elements(versions) {
		if rawjson.Text(version) == protocol.Modern {
			return true
		}
	}
	return false
}

// worthAnotherWay reports whether the server is there but did not take this approach.
func worthAnotherWay(err error, guess bool) bool {
	if status, ok := errors.AsType[*transport.StatusError](err); ok {
		return guess || status.Code < http.StatusInternalServerError && status.Code != http.StatusTooManyRequests
	}
	_, answered := errors.AsType[*jsonrpc.Error](err)
	return answered || errors.Is(err, transport.ErrLegacySSE) || guess && (fault.From(err).Ran != fault.RanNo || fault.Is(err, fault.Timeout))
}

func (i *Instance) try(ctx context.Context, dialer Dialer, way approach, patience time.Duration) (*connection, error) {
	if patience > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	c, err := dial(ctx, &i.spec, dialer, way.kind)
	if err != nil {
		return nil, err
	}
	i.mu.Lock()
	i.unclosed[c] = true
	i.mu.Unlock()
	if c.modern = way.modern; c.modern {
		err = c.discover(ctx)
	} else {
		err = c.initialize(ctx)
	}
	if err != nil {
		i.discard(c)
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

func (c *connection) discover(ctx context.Context) error {
	result, err := c.exchange(ctx, &Request{Method: protocol.Discover})
	if err != nil {
		return err
	}
	if !includesModern(rawjson.Get(result, "supportedVersions")) {
		return fault.New(fault.ServerError, "it does not speak protocol version %s", protocol.Modern)
	}
	return c.adopt(protocol.Modern, result, rawjson.Get(result, "_meta", protocol.MetaServerInfo))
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
