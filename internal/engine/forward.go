package engine

import (
	"cmp"
	"context"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/upstream"
)

// Request is a request for a server that is not a tool call.
type Request struct {
	Method string
	Params rawjson.Value // without _meta
	Meta   rawjson.Value
	Caller Caller // may be nil
}

// Forward sends a read, a prompt or a completion to the server that it names. A session
// that fronts one server also passes on methods that toolpost does not know.
func (s *Session) Forward(ctx context.Context, r Request) (rawjson.Value, error) {
	s.teach(s.settings.Load())
	raw, err := s.forward(ctx, r)
	return raw, s.engine.Masked(err)
}

func (s *Session) forward(ctx context.Context, r Request) (rawjson.Value, error) {
	var m *member
	var err error
	asked := rawjson.Text(rawjson.Get(r.Params, "uri"))
	switch {
	case r.Method == protocol.ReadResource || r.Method == protocol.GetPrompt:
		m, r.Params, err = s.route(ctx, r.Params, r.Method == protocol.GetPrompt)
	case r.Method == protocol.Complete:
		ref := rawjson.Get(r.Params, "ref")
		m, ref, err = s.route(ctx, ref, rawjson.Text(rawjson.Get(ref, "type")) == "ref/prompt")
		r.Params = rawjson.Set(r.Params, "ref", ref)
	case s.FrontsOne() && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(r.Method)), "tools/"): // tools go by the gate alone
		if m, err = s.sole(); err == nil {
			err = s.barred(m)
		}
	default:
		err = fault.New(fault.ServerError, "%w", jsonrpc.MethodNotFound(r.Method)).WithRan(fault.RanNo)
	}
	if err != nil {
		return nil, err
	}
	sl, offered, err := s.connect(ctx, m)
	if err != nil {
		return nil, err
	}
	if r.Method == protocol.Complete && !s.FrontsOne() && !offered.Can("completions") && offered.ProtocolVersion != "2024-11-05" {
		return rawjson.Value(`{"completion":{"values":[]}}`), nil
	}
	if r.Caller == nil {
		r.Caller = nobody{s}
	}
	raw, err := s.request(ctx, sl, &upstream.Request{Method: r.Method, Params: r.Params, Meta: r.Meta, Caller: r.Caller})
	prefix := strings.TrimSuffix(asked, rawjson.Text(rawjson.Get(r.Params, "uri")))
	if err != nil || prefix == "" || s.options.Route != policy.Host {
		return raw, err
	}
	var contents []rawjson.Value
	for content := range rawjson.Elements(rawjson.Get(raw, "contents")) {
		contents = append(contents, requalify(content, prefix))
	}
	return rawjson.Set(raw, "contents", rawjson.Array(contents)), nil
}

// route finds the server of the prompt or resource that object names, and renames it for that server.
func (s *Session) route(ctx context.Context, object rawjson.Value, prompt bool) (*member, rawjson.Value, error) {
	if !prompt {
		m, own, err := s.locateResource(ctx, rawjson.Text(rawjson.Get(object, "uri")))
		return m, rawjson.Set(object, "uri", rawjson.String(own)), err
	}
	ref, err := s.locate(s.settings.Load(), protocol.Prompts, rawjson.Text(rawjson.Get(object, "name")))
	if err == nil {
		err = s.barred(ref.member)
	}
	if err != nil || s.FrontsOne() {
		return ref.member, object, err
	}
	_, item, err := s.fetch(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	if given := rawjson.Get(object, "arguments"); given != nil && s.options.Route != policy.Host { // a host's server is the judge of that
		for argument := range rawjson.Elements(rawjson.Get(item.Raw, "arguments")) {
			if name := rawjson.Text(rawjson.Get(argument, "name")); rawjson.IsTrue(rawjson.Get(argument, "required")) && rawjson.Get(given, name) == nil {
				return nil, nil, fault.New(fault.InvalidArgs, "the prompt %s needs the argument %q", ref.typed, name).WithHint("add %s=VALUE", name)
			}
		}
	}
	return ref.member, rawjson.Set(object, "name", rawjson.String(item.Name)), nil
}

// Prompt is a server's prompt.
type Prompt struct {
	Server      string        `json:"server"`
	Name        string        `json:"name"`
	VisibleName string        `json:"visibleName"`
	Description string        `json:"description"`
	Arguments   rawjson.Value `json:"arguments,omitzero"`
	// Definition is the prompt as a host gets it.
	Definition rawjson.Value `json:"-"`
}

// Prompts lists the prompts of one server or, for "", of all.
func (s *Session) Prompts(ctx context.Context, server string) ([]Prompt, error) {
	members, err := s.settings.Load().selected(server)
	if err != nil {
		return nil, err
	}
	if s.discover(ctx, members, server != ""); server != "" {
		if err := cmp.Or(s.barred(members[0]), s.lacksCatalog(members[0])); err != nil {
			return nil, err
		}
	}
	return s.knownPrompts(members), nil
}

// KnownPrompts lists all prompts without starting or waiting for anything.
func (s *Session) KnownPrompts() []Prompt { return s.knownPrompts(s.settings.Load().members) }

func (s *Session) knownPrompts(members []*member) []Prompt {
	prompts := []Prompt{}
	for _, m := range members {
		if !s.shows(m) {
			continue
		}
		for _, item := range itemsOf(s.known(m), protocol.Prompts).All {
			prompt := Prompt{m.server.Name, item.Name, item.Name, item.Description(), rawjson.Get(item.Raw, "arguments"), item.Raw}
			if !s.FrontsOne() {
				prompt.VisibleName, prompt.Definition = item.Visible, rawjson.Set(item.Raw, "name", rawjson.String(item.Visible))
			}
			prompts = append(prompts, prompt)
		}
	}
	return prompts
}

// ResourceServers names the servers whose resources the session gets, with what each was
// started from. A change in it is a change in the merged list.
func (s *Session) ResourceServers() []string {
	var names []string
	for _, m := range s.withResources(s.settings.Load().members) {
		names = append(names, m.server.Name+" "+m.server.Key)
	}
	return names
}
