package chat

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/upstream"
)

func (m *model) session() Servers { return m.Servers(m.conversation.ID) }

// refresh lets one reading run at a time, so that an old answer never replaces a newer one.
type refresh struct{ running, again bool }

func reread[T any](m *model, r *refresh, read func(Servers, context.Context) (T, error), then func(T)) tea.Cmd {
	if r.again = r.running; r.running {
		return nil
	}
	r.running = true
	session := m.session()
	return async(m.ctx, func(ctx context.Context) (T, error) { return read(session, ctx) }, func(value T, err error) tea.Cmd {
		if r.running = false; err == nil {
			then(value)
		}
		if r.again {
			return reread(m, r, read, then)
		}
		return nil
	})
}

func (m *model) refreshServers() tea.Cmd {
	return tea.Batch(
		reread(m, &m.serverReading, Servers.Status, m.setServers),
		reread(m, &m.promptReading, Servers.Prompts, func(prompts []Prompt) { m.prompts = prompts }))
}

func (m *model) setServers(servers []Server) {
	m.servers = servers
	for _, s := range servers {
		if s.State == upstream.NeedsSignIn && s.canSignIn() && !m.offered[s.Name] {
			m.offerSignIn(s.Name)
		}
	}
}

func (m *model) server(name string) (Server, error) {
	var names []string
	for _, s := range m.servers {
		if s.Name == name {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return Server{}, fault.New(fault.NotFound, "there is no server %q", name).WithHint("/mcp lists them").Suggest(name, names)
}

// manage runs an operation of the engine's, and notes that it is done.
func (m *model) manage(done string, operation func(Servers, context.Context) error) tea.Cmd {
	session := m.session()
	return async(m.ctx, func(ctx context.Context) (struct{}, error) { return struct{}{}, operation(session, ctx) }, func(_ struct{}, err error) tea.Cmd {
		if err != nil {
			m.transcript.failure(err)
		} else {
			m.transcript.note("%s", done)
		}
		return m.refreshServers()
	})
}

func (m *model) reconnect(name string) tea.Cmd {
	return m.manage("Reconnected to "+name+".", func(s Servers, ctx context.Context) error { return s.Reconnect(ctx, name) })
}

func (m *model) toggle(name string) tea.Cmd {
	server, _ := m.server(name)
	enable, done := server.State == upstream.Disabled, "Disabled "
	if enable {
		done = "Enabled "
	}
	return m.manage(done+name+" for this session.", func(s Servers, ctx context.Context) error { return s.Enable(ctx, name, enable) })
}

func (m *model) signOut(name string) tea.Cmd {
	m.offered[name] = true
	return m.manage("Signed out of "+name+".", func(s Servers, ctx context.Context) error { return s.Logout(ctx, name) })
}

func (m *model) reload(string) tea.Cmd { return m.manage("Reloaded the config.", Servers.Reload) }

func (m *model) listServers(string) tea.Cmd {
	return request(m, m.session().Status, func(servers []Server) {
		if len(servers) == 0 {
			m.transcript.add(func(width int) []string { return drawReply(noServers, width) })
			return
		}
		m.transcript.table(serverRows(servers))
	})
}

func (m *model) listTools(server string) tea.Cmd {
	session := m.session()
	return request(m, func(ctx context.Context) ([]Tool, error) { return session.Tools(ctx, server) }, func(tools []Tool) {
		m.transcript.table(append(toolRows(tools), []string{dim.of(count(len(tools), "tool"))}))
	})
}

func (m *model) listCredentials(string) tea.Cmd {
	return request(m, m.session().Status, func(servers []Server) {
		var rows [][]string
		for _, s := range slices.DeleteFunc(servers, func(s Server) bool { return !s.remote() }) {
			state := dim.of("not signed in")
			if s.State == upstream.NeedsSignIn {
				state = yellow.of("needs sign-in")
			} else if s.Auth.SignedIn {
				state = green.of("signed in")
			}
			rows = append(rows, []string{bold.of(s.Name), state, dim.of(string(s.Auth.Kind)), dim.of(strings.Join(s.Auth.Scopes, " "))})
		}
		if len(rows) == 0 {
			m.transcript.note("No server is remote, so none needs a sign-in.")
			return
		}
		m.transcript.table(rows)
	})
}
