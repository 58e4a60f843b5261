package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
)

const (
	// maxSummary bounds the lines of the mcp_servers section together, and summaryWidth each description.
	maxSummary   = 5000
	summaryWidth = 160
	// narrowestSummary is the least of a description that is worth showing.
	narrowestSummary = 20
	// maxInstructions bounds the instructions of servers with direct tools, together.
	maxInstructions = 32 << 10
)

// reach counts how a model gets at one server's tools.
type reach struct{ direct, deferred, codemode int }

// reaches returns the reach of each server that a model can use. Where there is
// no catalogue yet, the config's word stands for one tool.
func (s *Session) modelReach(v *view) map[*member]reach {
	all := map[*member]reach{}
	count := func(m *member, exposure config.Exposure) {
		r := all[m]
		switch exposure {
		case config.Direct:
			r.direct++
		case config.Deferred:
			r.deferred++
		case config.Codemode:
			r.codemode++
		default:
			return
		}
		all[m] = r
	}
	for _, e := range v.entries {
		if e.member != nil && !e.refused {
			count(e.member, e.exposure)
		}
	}
	for i, m := range v.settings.members {
		if v.catalogs[i] == nil && s.reaches(m) {
			count(m, v.settle(m, m.server.Exposure))
			for _, rule := range m.server.ToolExposure {
				count(m, v.settle(m, rule.Exposure))
			}
		}
	}
	return all
}

// Summary returns the mcp_servers section, which tells a model of the servers
// whose tools are not listed. It is "" when there are none.
func (s *Session) Summary() string {
	v := s.currentView()
	reach := s.modelReach(v)
	var names, descriptions []string
	for i, m := range v.settings.members {
		r, name := reach[m], m.server.Name
		if r.deferred+r.codemode == 0 {
			continue
		}
		if r.codemode > 0 {
			name += " (run_code)"
		}
		description := m.server.Description
		if offered := v.catalogs[i]; description == "" && offered != nil {
			description, _, _ = strings.Cut(strings.TrimSpace(offered.Instructions), "\n")
		}
		names, descriptions = append(names, name), append(descriptions, description)
	}
	if names == nil {
		return ""
	}

	var text strings.Builder
	width := min(summaryWidth, (maxSummary-len(strings.Join(names, "- : \n")))/len(names))
	for i, name := range names {
		line := "- " + name
		// A description must not close the section that it stands in.
		if description := strings.ReplaceAll(inert.Clip(descriptions[i], max(width, narrowestSummary)), "<", "‹"); description != "" {
			line += ": " + description
		}
		if text.Len()+len(line) > maxSummary {
			fmt.Fprintf(&text, "- and %d more servers\n", len(names)-i)
			break
		}
		text.WriteString(line + "\n")
	}
	return "<mcp_servers>\nThese servers have tools that are not listed. " + howToReach(reach) + "\n" + text.String() + "</mcp_servers>"
}

func howToReach(all map[*member]reach) string {
	var searched, scripted bool
	for _, r := range all {
		searched, scripted = searched || r.deferred > 0 && r.codemode == 0, scripted || r.codemode > 0
	}
	var ways []string
	if searched {
		ways = append(ways, "Find them with search_tools, then use call_tool or run_code.")
	}
	if scripted {
		ways = append(ways, "Reach those marked (run_code) from a script, which finds them with searchTools.")
	}
	return strings.Join(ways, " ")
}

// Instructions returns what a model should know beside its tool list: the summary,
// and what the servers whose tools are listed say of themselves.
func (s *Session) Instructions() string {
	v := s.currentView()
	reach := s.modelReach(v)
	var parts []string
	if summary := s.Summary(); summary != "" {
		parts = append(parts, summary)
	}
	room := maxInstructions
	for i, m := range v.settings.members {
		if offered := v.catalogs[i]; offered != nil && reach[m].direct > 0 && offered.Instructions != "" && len(offered.Instructions) <= room {
			room -= len(offered.Instructions)
			parts = append(parts, fmt.Sprintf("## %s (tools named %s*)\n%s", m.server.Name, m.prefix, strings.TrimSpace(offered.Instructions)))
		}
	}
	return strings.Join(parts, "\n\n")
}

// Fronted returns the catalogue of the one server that the session fronts, waiting a bounded time for it.
func (s *Session) Fronted(ctx context.Context) (*catalog.Catalog, error) {
	m, err := s.sole()
	if err != nil {
		return nil, err
	}
	s.discover(ctx, []*member{m}, false)
	if err := s.lacksCatalog(m); err != nil {
		return nil, err
	}
	if offered := s.known(m); offered != nil && s.reaches(m) {
		return offered, nil
	}
	return nil, fault.New(fault.Denied, "policy refused server %q", m.server.Name)
}

// sole returns the one server that the session fronts.
func (s *Session) sole() (*member, error) {
	set := s.settings.Load()
	if len(set.members) == 1 {
		return set.members[0], nil
	}
	return set.named(s.options.Only)
}
