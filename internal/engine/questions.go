package engine

import (
	"bytes"
	"context"
	"errors"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// offer returns the capabilities with which toolpost greets a server. An instance that
// only one host will ever use gets that host's; any other gets what its callers may have.
func (s *Session) offer(server *config.Server) rawjson.Value {
	switch {
	case s.lendsRoots(server):
		return withOwnAnswers(s.client().Capabilities(), server)
	case server.Share == config.ShareSession && s.options.Route != policy.Host:
		return rawjson.Value(`{"roots":{},"elicitation":{"form":{},"url":{}}}`)
	default:
		return rawjson.Value(`{"roots":{},"elicitation":{"form":{},"url":{}},"sampling":{}}`)
	}
}

// lendsRoots reports whether a server is one local host's alone, and so may take that host's roots.
// The hosts of one HTTP token share its servers, so their roots count only within a call.
func (s *Session) lendsRoots(server *config.Server) bool {
	return !s.options.Persistent && s.asksRoots(server)
}

// asksRoots reports whether the caller answers when a server asks for the roots during a call.
func (s *Session) asksRoots(server *config.Server) bool {
	return s.options.Route == policy.Host && !s.options.Confined && server.Share == config.ShareSession
}

// withOwnAnswers adds the capabilities that toolpost fulfils itself to a client's.
func withOwnAnswers(capabilities rawjson.Value, server *config.Server) rawjson.Value {
	if rawjson.IsNull(rawjson.Get(capabilities, "roots")) {
		capabilities = rawjson.Set(capabilities, "roots", rawjson.Value("{}"))
	}
	if server.Elicitation == config.Allow && rawjson.IsNull(rawjson.Get(capabilities, "elicitation")) {
		capabilities = rawjson.Set(capabilities, "elicitation", rawjson.Value("{}"))
	}
	return capabilities
}

// asker stands between a server and its caller: it masks what the server says,
// answers what is toolpost's to answer, and passes on the rest.
type asker struct {
	Caller
	*definition
	engine  *Engine
	session *Session // nil when no one session can have caused the question
}

// Capabilities implements [upstream.Caller].
func (a *asker) Capabilities() rawjson.Value {
	return withOwnAnswers(a.Caller.Capabilities(), a.server)
}

// Notify implements [upstream.Caller].
func (a *asker) Notify(method string, params rawjson.Value) {
	a.Caller.Notify(method, a.engine.Redactor.JSON(params))
}

// Answer implements [upstream.Caller].
func (a *asker) Answer(ctx context.Context, inputs []protocol.Input) ([]rawjson.Value, error) {
	began := time.Now()
	results := make([]rawjson.Value, len(inputs))
	var forwarded []protocol.Input
	var places []int
	for i, input := range inputs {
		supported := input.Supports(a.Caller.Capabilities())
		if results[i] = a.ownAnswer(input, supported); results[i] != nil {
			continue
		}
		if !supported {
			return nil, fault.New(fault.ServerError, "it asked for %s, which this caller does not offer: %w", input.Method, jsonrpc.MethodNotFound(input.Method))
		}
		forwarded, places = append(forwarded, a.labelled(input)), append(places, i)
	}
	if forwarded == nil {
		return results, nil
	}
	answers, err := a.Caller.Answer(ctx, forwarded)
	if err != nil && len(forwarded) == 1 && forwarded[0].Method == protocol.ListRoots {
		answers, err = []rawjson.Value{a.roots()}, nil // such as a modern host, which cannot be asked between calls
	}
	for n, input := range forwarded {
		if err == nil {
			results[places[n]] = a.withDefaults(input, answers[n])
		}
		if input.Method == protocol.Elicit {
			a.record(policy.Forward, string(a.session.options.Route), results[places[n]], began)
		}
	}
	return results, err
}

// withDefaults completes an accepted form from its schema, as a client should. A host does that itself.
func (a *asker) withDefaults(input protocol.Input, answer rawjson.Value) rawjson.Value {
	if input.Method != protocol.Elicit || a.session.options.Route == policy.Host || rawjson.Text(rawjson.Get(answer, "action")) != "accept" {
		return answer
	}
	content := rawjson.Get(answer, "content")
	for name, property := range rawjson.Members(rawjson.Get(input.Params, "requestedSchema", "properties")) {
		if value := rawjson.Get(property, "default"); value != nil && rawjson.Get(content, string(name)) == nil {
			content = rawjson.Set(content, string(name), value)
		}
	}
	return rawjson.Set(answer, "content", content)
}

// ownAnswer returns toolpost's answer to an input, or nil when it is the caller's to give.
func (a *asker) ownAnswer(input protocol.Input, supported bool) rawjson.Value {
	switch input.Method {
	case protocol.ListRoots:
		if supported && a.session.asksRoots(a.server) {
			return nil
		}
		return a.roots()
	case protocol.Elicit:
		handling, decidedBy := policy.Elicitation(a.server.Elicitation, input.Params), "policy"
		if supported && (handling == policy.Forward || a.session.options.Lent) {
			return nil
		}
		answer := protocol.Declined()
		switch handling {
		case policy.Accept:
			answer = rawjson.Value(`{"action":"accept","content":{}}`)
		case policy.Forward:
			decidedBy = "nobody to ask"
		default:
		}
		a.record(handling, decidedBy, answer, time.Now())
		return answer
	default:
		return nil
	}
}

// roots offers the workspace. A server that all workspaces share has none.
func (a *asker) roots() rawjson.Value {
	var roots []rawjson.Value
	if workspace := a.config.Workspace; workspace != "" && a.server.Share != config.ShareUser {
		address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(workspace), "/")}
		root := new(rawjson.Object).Add("uri", rawjson.String(address.String())).Add("name", rawjson.String(filepath.Base(workspace)))
		roots = append(roots, root.Value())
	}
	return new(rawjson.Object).Add("roots", rawjson.Array(roots)).Value()
}

// labelled masks a server's question, keeps it from posing as toolpost's own, and
// says who asks to a client that cannot tell.
func (a *asker) labelled(input protocol.Input) protocol.Input {
	input.Params = a.engine.Redactor.JSON(input.Params)
	var meta rawjson.Object
	changed := false
	for key, value := range rawjson.Members(rawjson.Get(input.Params, "_meta")) {
		if bytes.HasPrefix(key, []byte(protocol.MetaOwnPrefix)) {
			changed = true
		} else {
			meta.Add(string(key), value)
		}
	}
	if a.session.options.Route != policy.Host {
		meta.Add(protocol.MetaAsker, rawjson.String(a.server.Name))
		changed = true
	}
	if changed {
		input.Params = rawjson.Set(rawjson.Set(input.Params, "_meta", nil), "_meta", meta.Value())
	}
	return input
}

// withLinks names the pages that a server wants visited first, for a caller that sees no more than a message and a hint.
func withLinks(err error) error {
	const urlElicitationRequired = -32042
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || rpc.Code != urlElicitationRequired {
		return err
	}
	var links []string
	for elicitation := range rawjson.Elements(rawjson.Get(rpc.Data, "elicitations")) {
		links = append(links, rawjson.Text(rawjson.Get(elicitation, "url")))
	}
	return fault.From(err).WithHint("the server asks the user to visit %s; then repeat the call", strings.Join(links, " and "))
}

func (a *asker) record(handling policy.Handling, decidedBy string, answer rawjson.Value, began time.Time) {
	record := audit.Record{
		Time: began, Kind: audit.Elicitation, Server: a.server.Name, Decision: string(handling), DecidedBy: decidedBy,
		Rule: "elicitation: " + string(a.server.Elicitation), Outcome: audit.Cancelled, DurationMs: float64(time.Since(began).Microseconds()) / 1000,
	}
	if a.session != nil {
		if a.session.options.Lent {
			return
		}
		record.Session, record.Route = a.session.Name(), string(a.session.options.Route)
	}
	switch rawjson.Text(rawjson.Get(answer, "action")) {
	case "accept":
		record.Outcome = audit.Accepted
	case "decline":
		record.Outcome = audit.Declined
	}
	a.engine.recorded(a.engine.audit.Append(record))
}
