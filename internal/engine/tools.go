package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/upstream"
)

// Tool describes a tool to a person or a program.
type Tool struct {
	Server      string          `json:"server"` // "" for a built-in tool
	Name        string          `json:"name"`
	VisibleName string          `json:"visibleName"`
	Title       string          `json:"title,omitzero"`
	Description string          `json:"description"`
	Exposure    config.Exposure `json:"exposure"` // as it applies, so never auto
	// Permission is what the rules come to. With auto, it depends on the route.
	Permission config.Permission `json:"permission"`
	ReadOnly   bool              `json:"readOnly"`
	// Available is false while the server is failing or waits for a sign-in.
	Available    bool          `json:"available"`
	InputSchema  rawjson.Value `json:"inputSchema"`
	OutputSchema rawjson.Value `json:"outputSchema,omitzero"`
}

// Signature returns the tool as a script calls it, in TypeScript.
func (t Tool) Signature() string { return schema.Signature(t.Typed()) }

// Typed returns what package schema makes declarations from.
func (t Tool) Typed() schema.Tool {
	return schema.Tool{Name: t.VisibleName, Description: t.Description, Input: t.InputSchema, Output: t.OutputSchema}
}

// ToolQuery selects tools. The zero value selects all that the session may call.
type ToolQuery struct {
	Server string `json:"server,omitzero"`
	// Text searches, and gives the best first.
	Text   string `json:"text,omitzero"`
	Offset int    `json:"offset,omitzero"`
	Limit  int    `json:"limit,omitzero"` // 0 is all of a list, and a few of a search
	// Denied includes the tools that policy refuses, for a person who manages them.
	Denied bool `json:"denied,omitzero"`
	// Known starts no server and waits for none.
	Known bool `json:"known,omitzero"`
}

const (
	defaultHits = 8
	maxHits     = 200
)

// Tools lists or searches the servers' tools, and counts those of the whole list.
func (s *Session) Tools(ctx context.Context, query ToolQuery) (tools []Tool, total int, err error) {
	return s.tools(ctx, query, func(e entry) bool { return e.member != nil })
}

func (s *Session) tools(ctx context.Context, query ToolQuery, accept func(entry) bool) (tools []Tool, total int, err error) {
	members, err := s.settings.Load().selected(query.Server)
	if err != nil {
		return nil, 0, err
	}
	single := query.Server != "" || s.FrontsOne()
	if !query.Known {
		s.discover(ctx, members, single)
		if single && len(members) == 1 {
			if err := s.lacksCatalog(members[0]); err != nil {
				return nil, 0, err
			}
		}
	}
	v := s.currentView()
	keep := func(i int) bool {
		e := v.entries[i]
		return (!e.refused || query.Denied && !s.forModel()) && accept(e) &&
			(query.Server == "" || e.member != nil && e.member.server.Name == query.Server)
	}
	var chosen []int
	offset := max(query.Offset, 0)
	if query.Text == "" {
		for i := range v.entries {
			if keep(i) {
				chosen = append(chosen, i)
			}
		}
	} else {
		query.Limit = min(cmp.Or(max(query.Limit, 0), defaultHits), maxHits)
		for _, hit := range s.engine.indexes.of(v).Search(query.Text, offset+query.Limit, keep) {
			chosen = append(chosen, hit.Doc)
		}
	}
	total = len(chosen)
	if chosen = chosen[min(offset, total):]; query.Limit > 0 {
		chosen = chosen[:min(query.Limit, len(chosen))]
	}
	tools = make([]Tool, len(chosen))
	for n, i := range chosen {
		tools[n] = s.describe(v, v.entries[i])
	}
	return tools, total, nil
}

// selected returns the server called name or, for "", all.
func (set *settings) selected(name string) ([]*member, error) {
	if name == "" {
		return set.members, nil
	}
	m, err := set.named(name)
	return []*member{m}, err
}

// ErrStarting is wrapped by the error for a server that has neither listed its tools yet nor failed to.
var ErrStarting = errors.New("is still starting")

// lacksCatalog says why nothing is known of a server that the session may use, or returns nil.
func (s *Session) lacksCatalog(m *member) error {
	sl, err := s.slot(m)
	switch {
	case err != nil:
		return s.engine.masked(err)
	case sl.catalog() != nil || !s.reaches(m):
		return nil
	}
	if failure := sl.failure(); failure != nil && sl.instance.Status().State != upstream.Connecting {
		return failure
	}
	return fault.New(fault.Unavailable, "server %q %w", sl.name, ErrStarting).WithHint("try again, or see `toolpost logs %s`", shellword.Quote(sl.name))
}

// Tool describes one tool by any of its names. It starts a server only if that has no catalogue.
func (s *Session) Tool(ctx context.Context, name string) (Tool, error) {
	if b := s.builtinNamed(name); b != nil {
		return s.describe(s.currentView(), entry{item: b.item(), exposure: config.Direct}), nil
	}
	set := s.settings.Load()
	ref, err := s.locate(set, protocol.Tools, name)
	if err == nil && ref.item == nil {
		s.discover(ctx, []*member{ref.member}, true)
		err = s.lacksCatalog(ref.member)
		ref.item = s.lookUp(s.known(ref.member), ref)
	}
	if err != nil {
		return Tool{}, err
	}
	if ref.item == nil || s.refuses(set, ref.member, ref.item.Name) {
		return Tool{}, s.unknown(set, ref)
	}
	v := s.currentView()
	return s.describe(v, entry{member: ref.member, item: ref.item, exposure: v.exposure(ref.member, ref.item.Name)}), nil
}

func (s *Session) describe(v *view, e entry) Tool {
	tool := Tool{
		Name: e.item.Name, VisibleName: v.visibleName(e), Title: e.item.Title(), Description: e.item.Description(), Exposure: e.exposure,
		Permission: s.permission(v.settings, e), ReadOnly: e.item.ReadOnly, Available: true, InputSchema: e.item.InputSchema, OutputSchema: e.item.OutputSchema,
	}
	if e.member != nil {
		tool.Server = e.member.server.Name
		if sl := e.member.slot.Load(); sl != nil {
			tool.Available = sl.failure() == nil
		}
	}
	return tool
}

func (s *Session) permission(set *settings, e entry) config.Permission {
	verdict := func(route policy.Route) policy.Verdict {
		return s.decide(set, s.policyCall(e.member, e.item.Name, route)).Verdict
	}
	switch strict := verdict(policy.Wrapper); {
	case strict == policy.Deny:
		return config.Deny
	case strict == policy.Run:
		return config.Allow
	case verdict(policy.Shell) == policy.Ask:
		return config.Ask
	default:
		return config.PermissionAuto
	}
}
