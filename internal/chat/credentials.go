package chat

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/upstream"
)

type credential auth.Status

// canSignIn is false where the credential comes from the config or the environment.
func (c credential) canSignIn() bool {
	return slices.Contains([]auth.Kind{auth.KindAutomatic, auth.KindOAuth, auth.KindClientCredentials}, c.Kind)
}

func (c credential) canSignOut() bool {
	return c.SignedIn && (c.canSignIn() || c.Kind == auth.KindBearer)
}

func isRemote(s engine.Server) bool { return s.Type != "" && s.Type != config.Stdio }

// credentialOf is asked only when needed, as it may run the commands in a server's
// entry. A server whose entry is broken has no credential.
func (m *model) credentialOf(ctx context.Context, s engine.Server) credential {
	if !isRemote(s) {
		return credential{}
	}
	report, err := control.AuthStatus.Call(ctx, m.Control, control.Named{Name: s.Name})
	if err != nil {
		return credential{}
	}
	return credential(report.Servers[0].Status)
}

func (m *model) withCredential(s engine.Server, then func(credential)) tea.Cmd {
	return request(m, func(ctx context.Context) (credential, error) { return m.credentialOf(ctx, s), nil }, then)
}

func (m *model) signOut(name string) tea.Cmd {
	m.offered[name] = true
	return manage(m, calling(m, control.Logout, control.Leaving{Name: name}),
		func(control.LoggedOut) { m.transcript.note("Signed out of %s.", name) })
}

func (m *model) listCredentials(string) tea.Cmd {
	servers := m.servers
	return request(m, func(ctx context.Context) (rows [][]string, _ error) {
		for _, s := range servers {
			if !isRemote(s) {
				continue
			}
			c, state := m.credentialOf(ctx, s), dim.of("not signed in")
			if s.State == upstream.NeedsSignIn {
				state = yellow.of("needs sign-in")
			} else if c.SignedIn {
				state = green.of("signed in")
			}
			rows = append(rows, []string{bold.of(s.Name), state, dim.of(string(c.Kind)), dim.of(strings.Join(c.Scopes, " "))})
		}
		return rows, nil
	}, func(rows [][]string) {
		if len(rows) == 0 {
			m.transcript.note("No server is remote, so none needs a sign-in.")
			return
		}
		m.transcript.table(rows)
	})
}
