package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/search"
)

// bytesPerToken is the usual size of a token in a tool's JSON definition.
const bytesPerToken = 4

// view is a session's tools at one moment: which it may see, and how a model reaches each.
type view struct {
	generation uint64
	settings   *settings
	frontsOne  bool
	catalogs   []*catalog.Catalog // by member; nil where there is none
	// entries holds every tool of those catalogues, refused ones too, then the built-in tools.
	entries []entry
	// deferred holds the servers whose auto tools do not fit in the budget.
	deferred map[*config.Server]bool

	indexOnce sync.Once
	index     *search.Index
}

type entry struct {
	member   *member // nil for a built-in tool
	item     *catalog.Item
	exposure config.Exposure // never auto
	refused  bool
}

func (s *Session) currentView() *view {
	if v := s.view.Load(); v != nil && v.generation == s.generation.Load() {
		return v
	}
	s.viewing.Lock()
	defer s.viewing.Unlock()
	generation := s.generation.Load()
	if v := s.view.Load(); v != nil && v.generation == generation {
		return v
	}
	v := &view{generation: generation, settings: s.settings.Load(), frontsOne: s.FrontsOne()}
	for _, m := range v.settings.members {
		offered := s.known(m)
		v.catalogs = append(v.catalogs, offered)
		for _, item := range itemsOf(offered, protocol.Tools).All {
			v.entries = append(v.entries, entry{m, item, m.exposure(item.Name), s.refuses(v.settings, m, item.Name)})
		}
	}
	if !v.frontsOne && !s.options.DefersTools {
		v.deferred = overBudget(v.entries, v.settings.config.DirectBudgetTokens)
	}
	for i := range v.entries {
		e := &v.entries[i]
		if e.exposure = v.settle(e.member, e.exposure); s.options.Lent {
			e.exposure = config.Direct
		}
	}
	v.entries = append(v.entries, s.builtinEntries(v)...)
	s.view.Store(v)
	return v
}

// overBudget picks the largest servers, until the direct tools that are left fit.
func overBudget(entries []entry, budgetTokens int) map[*config.Server]bool {
	total, sizes := 0, map[*config.Server]int{}
	for _, e := range entries {
		switch {
		case e.refused:
		case e.exposure == config.ExposureAuto:
			sizes[e.member.server] += len(e.item.Raw)
			total += len(e.item.Raw)
		case e.exposure == config.Direct:
			total += len(e.item.Raw)
		}
	}
	largestFirst := func(a, b *config.Server) int { return cmp.Or(sizes[b]-sizes[a], strings.Compare(a.Name, b.Name)) }
	deferred := map[*config.Server]bool{}
	for _, server := range slices.SortedFunc(maps.Keys(sizes), largestFirst) {
		if total/bytesPerToken <= budgetTokens {
			break
		}
		deferred[server], total = true, total-sizes[server]
	}
	return deferred
}

// exposure says how a model reaches a tool.
func (v *view) exposure(m *member, tool string) config.Exposure { return v.settle(m, m.exposure(tool)) }

func (v *view) settle(m *member, configured config.Exposure) config.Exposure {
	switch {
	case configured == config.Hidden:
		return configured
	case v.frontsOne:
		return config.Direct
	case configured != config.ExposureAuto:
		return configured
	case v.deferred[m.server]:
		return config.Deferred
	default:
		return config.Direct
	}
}

func (v *view) visibleName(e entry) string {
	if v.frontsOne || e.member == nil {
		return e.item.Name
	}
	return e.item.Visible
}

// Declarations returns the definitions of the tools that a model is shown, as
// tools/list has them. It waits a bounded time for servers that have no catalogue.
func (s *Session) Declarations(ctx context.Context) []rawjson.Value {
	s.discover(ctx, s.settings.Load().members, false)
	return s.KnownDeclarations()
}

// KnownDeclarations is [Session.Declarations] without starting or waiting for anything.
func (s *Session) KnownDeclarations() []rawjson.Value {
	v := s.currentView()
	var definitions []rawjson.Value
	for _, e := range v.entries {
		if e.refused || e.exposure != config.Direct {
			continue
		}
		definition := e.item.Raw
		if e.member != nil && !v.frontsOne {
			definition = e.item.Definition(e.item.Visible)
		}
		if e.item.OutputSchema != nil && s.shortens(e.member) { // a host would reject the shortened result
			definition = rawjson.Set(definition, "outputSchema", nil)
		}
		definitions = append(definitions, definition)
	}
	return definitions
}

// Cost is what a model's tool list takes of its context, in estimated tokens.
type Cost struct {
	Listed    int `json:"listedTokens"`
	AllDirect int `json:"allDirectTokens"` // if every tool were listed
}

// Cost estimates the list that a host would get from this session's config. It starts nothing.
func (s *Session) Cost() Cost {
	listed, all := len(s.Summary()), 0
	for _, e := range s.currentView().entries {
		if e.refused || e.exposure == config.Hidden {
			continue
		}
		if e.member != nil || !slices.Contains([]string{SearchTool, WrapperTool, ScriptTool}, e.item.Name) { // those only reach unlisted tools
			all += len(e.item.Raw)
		}
		if e.exposure == config.Direct {
			listed += len(e.item.Raw)
		}
	}
	return Cost{Listed: listed / bytesPerToken, AllDirect: all / bytesPerToken}
}
