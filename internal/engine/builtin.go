package engine

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/codemode"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/result"
	"github.com/toolpost/toolpost/internal/web"
)

// Names of built-in tools that others need to know.
const (
	SearchTool  = "search_tools"
	WrapperTool = "call_tool"
	ScriptTool  = "run_code"
)

// builtin is a tool that toolpost carries out itself, behind the same gate.
type builtin struct {
	name       string
	definition string
	run        func(context.Context, *passage) (rawjson.Value, error)
	// exposure is "" while the tool has nothing to act on.
	exposure func(needs) config.Exposure

	wraps   bool // it stands for one other call, whose record is the record
	bounded bool // its result needs no shortening
	onWeb   bool // a person is asked about a host or a query

	parsed sync.Once
	cached *catalog.Item
}

// needs says what there is for built-in tools to act on.
type needs struct {
	deferred, codemode, shortens, web bool
	resources                         config.Exposure
}

func listedIf(wanted bool) config.Exposure {
	if wanted {
		return config.Direct
	}
	return ""
}

const (
	searchDefinition = `{"name":"search_tools","description":"Find tools that are not listed, by what they do or by name. ` +
		`Returns each one's name, description and input schema, ready for call_tool.",` +
		`"inputSchema":{"type":"object","properties":{"query":{"type":"string"},"server":{"type":"string"},` +
		`"limit":{"type":"integer","minimum":1}},"required":["query"]},"annotations":{"readOnlyHint":true,"openWorldHint":false}}`
	// It is not marked read-only, because it can call anything.
	callDefinition = `{"name":"call_tool","description":"Call a tool that search_tools found.",` +
		`"inputSchema":{"type":"object","properties":{"name":{"type":"string"},` +
		`"arguments":{"type":"object","additionalProperties":true}},"required":["name"]}}`
)

// builtins is assigned in init, because its tools come back to the pipeline that looks them up.
var builtins []*builtin

func init() {
	ifDeferred := func(n needs) config.Exposure { return listedIf(n.deferred) }
	ifResources := func(n needs) config.Exposure { return n.resources }
	ifWeb := func(n needs) config.Exposure { return listedIf(n.web) }
	builtins = []*builtin{
		{name: SearchTool, definition: searchDefinition, run: searchTools, exposure: ifDeferred},
		{name: WrapperTool, definition: callDefinition, run: callTool, exposure: ifDeferred, wraps: true},
		{name: ScriptTool, definition: codemode.RunTool, run: runCode, exposure: func(n needs) config.Exposure { return listedIf(n.deferred || n.codemode) }},
		{name: "read_result", definition: result.ReadTool, run: readResult, bounded: true, exposure: func(n needs) config.Exposure {
			return listedIf(n.deferred || n.codemode || n.shortens || n.resources != "")
		}},
		{name: "list_mcp_resources", definition: listResourcesDefinition, run: listTool(protocol.Resources), exposure: ifResources},
		{name: "list_mcp_resource_templates", definition: listTemplatesDefinition, run: listTool(protocol.Templates), exposure: ifResources},
		{name: "read_mcp_resource", definition: readResourceDefinition, run: readResource, exposure: ifResources},
		{name: web.FetchTool, definition: web.FetchDefinition, run: fetchPage, exposure: ifWeb, bounded: true, onWeb: true},
		{name: web.SearchTool, definition: web.SearchDefinition, run: searchWeb, exposure: ifWeb, onWeb: true},
	}
}

func (b *builtin) item() *catalog.Item {
	b.parsed.Do(func() {
		b.cached = catalog.New("toolpost", catalog.Offer{Tools: []rawjson.Value{rawjson.Value(b.definition)}}).Tools.All[0]
	})
	return b.cached
}

// builtinNamed returns the built-in tool that the session has under a name, or nil.
func (s *Session) builtinNamed(name string) *builtin {
	i := slices.IndexFunc(builtins, func(b *builtin) bool { return b.name == name })
	switch {
	case i < 0:
		return nil
	case s.FrontsOne():
		// One server keeps its names. Only a result that was shortened needs a tool of toolpost's.
		m, err := s.sole()
		if err != nil || name != "read_result" || !s.shortens(m) || itemsOf(s.known(m), protocol.Tools).Named(name) != nil {
			return nil
		}
	case builtins[i].onWeb && s.options.Route == policy.Host && !s.Config().Web.Enabled:
		return nil
	}
	return builtins[i]
}

func (s *Session) shortens(m *member) bool {
	return m != nil && m.server.MaxResultBytes > 0 && !s.options.Lent && s.reaches(m)
}

// builtinEntries returns the built-in tools that have something to act on.
func (s *Session) builtinEntries(v *view) []entry {
	chat := s.options.Route == policy.Chat
	n := needs{web: chat || v.settings.config.Web.Enabled, shortens: chat}
	for _, r := range s.modelReach(v) {
		n.deferred, n.codemode = n.deferred || r.deferred > 0, n.codemode || r.codemode > 0
	}
	widestFirst := []config.Exposure{config.Direct, config.Codemode, config.Deferred, ""}
	for i, m := range v.settings.members {
		n.shortens = n.shortens || s.shortens(m)
		if offered := v.catalogs[i]; offered != nil && offered.Offers(protocol.Resources) && s.shows(m) && !v.frontsOne {
			exposure := v.settle(m, m.server.Exposure)
			if rank := slices.Index(widestFirst, exposure); rank >= 0 && rank < slices.Index(widestFirst, n.resources) {
				n.resources = exposure
			}
		}
	}
	n.deferred, n.codemode = n.deferred || n.resources == config.Deferred, n.codemode || n.resources == config.Codemode

	var entries []entry
	for _, b := range builtins {
		if exposure := b.exposure(n); exposure != "" && s.builtinNamed(b.name) != nil {
			entries = append(entries, entry{item: b.item(), exposure: exposure, refused: s.refuses(v.settings, nil, b.name)})
		}
	}
	return entries
}

// found is a tool as a search gives it to a model or a script.
type found struct {
	Name        string        `json:"name"`
	Server      string        `json:"server,omitzero"`
	Description string        `json:"description,omitzero"`
	InputSchema rawjson.Value `json:"inputSchema,omitzero"`
	Signature   string        `json:"signature,omitzero"`
}

func searchTools(ctx context.Context, p *passage) (rawjson.Value, error) {
	const usualHits = 5
	limit, _ := strconv.ParseFloat(string(rawjson.Get(p.Arguments, "limit")), 64)
	query := ToolQuery{Text: p.text("query"), Server: p.text("server"), Limit: cmp.Or(int(min(limit, maxHits)), usualHits)}
	tools, _, err := p.session.tools(ctx, query, func(e entry) bool {
		return e.exposure == config.Deferred || e.exposure == config.Direct && e.member != nil
	})
	if err != nil {
		return nil, err
	}
	hits := make([]found, len(tools))
	for i, tool := range tools {
		hits[i] = found{Name: tool.VisibleName, Server: tool.Server, Description: tool.Description, InputSchema: tool.InputSchema}
	}
	return structured(new(rawjson.Object).Add("tools", rawjson.Encode(hits)).Value()), nil
}

func callTool(ctx context.Context, p *passage) (rawjson.Value, error) {
	inner := Call{Name: p.text("name"), Arguments: rawjson.Get(p.Arguments, "arguments"), Meta: p.Meta, Timeout: p.Timeout, Caller: p.Caller, Place: p.Place}
	if inner.Name == p.tool {
		return nil, fault.New(fault.InvalidArgs, "%s cannot call itself", p.tool).WithHint("give the name of a tool that %s found", SearchTool)
	}
	_, raw, err := p.session.pass(ctx, inner, policy.Wrapper)
	return raw, err
}

func readResult(ctx context.Context, p *passage) (rawjson.Value, error) {
	return p.session.Results().Read(ctx, p.Arguments)
}

// text returns a string argument, or "".
func (p *passage) text(name string) string { return rawjson.Text(rawjson.Get(p.Arguments, name)) }

// structured makes a result that holds value both ways, since hosts differ in which they show.
func structured(value rawjson.Value) rawjson.Value {
	return rawjson.Set(protocol.TextResult(string(value), false), "structuredContent", value)
}
