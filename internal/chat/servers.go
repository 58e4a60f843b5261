package chat

import (
	"context"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/agent/remote"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/upstream"
)

// calling makes an operation into work for [async].
func calling[In, Out any](m *model, op control.Op[In, Out], in In) func(context.Context) (Out, error) {
	return func(ctx context.Context) (Out, error) { return op.Call(ctx, m.Control, in) }
}

func (m *model) target(server string) remote.Target {
	return remote.Target{SessionID: m.conversation.ID, Server: server}
}

// refreshServers lets one reading run at a time, so that an old answer never replaces a newer one.
func (m *model) refreshServers() tea.Cmd {
	if m.refreshAgain = m.refreshing; m.refreshing {
		return nil
	}
	m.refreshing = true
	return async(m.ctx, calling(m, remote.Overview, m.target("")), func(servers remote.Servers, err error) (cmd tea.Cmd) {
		if m.refreshing = false; err == nil { // following the events shows a lost daemon
			cmd = m.setServers(servers)
		}
		if m.refreshAgain {
			return tea.Batch(cmd, m.refreshServers())
		}
		return cmd
	})
}

func (m *model) setServers(now remote.Servers) tea.Cmd {
	for _, problem := range now.Problems {
		if !slices.Contains(m.problems, problem) && problem.Server == "" {
			m.transcript.failure(problem.Err())
		}
	}
	m.servers, m.prompts, m.problems, m.configuredModel = now.Servers, now.Prompts, now.Problems, now.Model
	var offers []tea.Cmd
	for _, s := range m.servers {
		if s.State == upstream.NeedsSignIn && !m.offered[s.Name] {
			m.offered[s.Name] = true
			offers = append(offers, m.withCredential(s, func(c credential) {
				if c.canSignIn() {
					m.offerSignIn(s.Name)
				}
			}))
		}
	}
	return tea.Batch(offers...)
}

// manage is [request] for work that changes the servers.
func manage[T any](m *model, work func(context.Context) (T, error), then func(T)) tea.Cmd {
	return tea.Sequence(request(m, work, then), func() tea.Msg { return resume(m.refreshServers) })
}

func (m *model) reconnect(name string) tea.Cmd {
	return manage(m, calling(m, remote.Reconnect, m.target(name)), func(checks []engine.Check) {
		for _, check := range checks {
			if check.Error != nil {
				m.transcript.failure(check.Error)
			} else {
				m.transcript.note("Reconnected to %s: %s.", name, count(check.Tools, "tool"))
			}
		}
	})
}

func (m *model) toggle(name string) tea.Cmd {
	target, done := m.target(name), "Disabled"
	if slices.ContainsFunc(m.servers, func(s engine.Server) bool { return s.Name == name && !s.Enabled }) {
		target.Enabled, done = true, "Enabled"
	}
	return manage(m, calling(m, remote.Toggle, target), func(control.None) { m.transcript.note("%s %s for this session.", done, name) })
}

func (m *model) reload(string) tea.Cmd {
	return manage(m, calling(m, remote.Reload, m.target("")), func(control.None) { m.transcript.note("Reloaded the config.") })
}

func (m *model) listServers(string) tea.Cmd {
	return request(m, calling(m, remote.Overview, m.target("")), func(now remote.Servers) {
		if len(now.Servers) == 0 {
			m.transcript.add(func(width int) []string { return drawReply(noServers, width) })
			return
		}
		m.transcript.table(serverRows(now.Servers))
	})
}

func (m *model) listTools(server string) tea.Cmd {
	return request(m, calling(m, remote.Tools, m.target(server)), func(tools []engine.Tool) {
		m.transcript.table(append(toolRows(tools), []string{dim.of(count(len(tools), "tool"))}))
	})
}
