package chat

import (
	"strconv"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/agent/remote"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/upstream"
)

// panel lists the servers, live.
type panel struct{ selected int }

func (p *panel) update(m *model, msg tea.Msg) tea.Cmd {
	switch key := keyName(msg); {
	case choose(&p.selected, len(m.servers), key):
	case key == "esc":
		m.close(p)
	case key == "enter" && p.selected < len(m.servers):
		s := m.servers[p.selected]
		return m.withCredential(s, func(c credential) { m.open(m.actions(s, c)) })
	}
	return nil
}

func (p *panel) view(m *model, width, height int) sheet {
	if len(m.servers) == 0 {
		return sheet{"MCP servers", drawReply(noServers, width), "esc close"}
	}
	p.selected = min(p.selected, len(m.servers)-1)
	lines := columns(serverRows(m.servers))
	for i := range lines {
		lines[i] = pointer(i == p.selected) + lines[i]
	}
	return sheet{"MCP servers", around(lines, p.selected, height), "↑↓ choose · enter actions · esc close"}
}

const noServers = "There are no servers. Add one with `toolpost add`, or take your agents' with `toolpost import`."

func serverRows(servers []engine.Server) (rows [][]string) {
	for _, s := range servers {
		mark, colour, detail := "○", dim, s.Endpoint
		switch s.State {
		case upstream.Ready:
			mark, colour = "●", green
		case upstream.Connecting:
			mark, colour = "◐", cyan
		case upstream.NeedsSignIn:
			mark, colour = "!", yellow
		case upstream.Failed, upstream.Reconnecting:
			if mark, colour = "✗", red; s.Error != "" {
				detail = strings.TrimPrefix(s.Error, "server "+strconv.Quote(s.Name)+" is unavailable: ")
			}
		default:
		}
		tools := ""
		if s.Tools > 0 {
			tools = count(s.Tools, "tool")
		}
		rows = append(rows, []string{bold.of(s.Name), colour.of(mark + " " + string(s.State)), tools, dim.of(inert.Line(detail))})
	}
	return rows
}

func (m *model) actions(s engine.Server, c credential) *menu {
	d := &menu{title: s.Name, escape: choice{label: "back"}}
	d.body = func(width int) []string {
		return dim.wrap(string(s.Type)+" · "+string(s.State)+" · "+s.Endpoint, width)
	}
	offer := func(when bool, label string, run func(server string) tea.Cmd) {
		if when {
			d.choices = append(d.choices, choice{label, func() tea.Cmd { return run(s.Name) }})
		}
	}
	offer(s.Enabled, "Reconnect", m.reconnect)
	offer(s.Enabled, "Disable for this session", m.toggle)
	offer(!s.Enabled, "Enable for this session", m.toggle)
	offer(s.Enabled, "View tools", m.viewTools)
	offer(true, "Copy name", func(name string) tea.Cmd { return m.copy(name, "the name") })
	offer(s.Error != "", "Show last error", func(name string) tea.Cmd {
		m.open(&menu{title: "Last error of " + name, escape: choice{label: "back"}, body: func(width int) []string { return explain(&fault.Error{Message: s.Error, Hint: s.Hint}, width) }})
		return nil
	})
	offer(c.canSignIn() && !c.SignedIn, "Sign in", m.signIn)
	offer(c.canSignIn() && c.SignedIn, "Sign in again", m.signIn)
	offer(c.canSignOut(), "Sign out", m.signOut)
	return d
}

func (m *model) viewTools(server string) tea.Cmd {
	return request(m, calling(m, remote.Tools, m.target(server)), func(tools []engine.Tool) {
		m.open(&menu{title: server + ": " + count(len(tools), "tool"), escape: choice{label: "back"},
			body: func(int) []string { return columns(toolRows(tools)) }})
	})
}

func toolRows(tools []engine.Tool) (rows [][]string) {
	const longest = 300
	for _, tool := range tools {
		rows = append(rows, []string{cyan.of(tool.VisibleName), dim.of(inert.Clip(tool.Description, longest))})
	}
	return rows
}
