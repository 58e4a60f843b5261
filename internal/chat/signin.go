package chat

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/fault"
)

func (m *model) offerSignIn(server string) {
	m.offered[server] = true
	if slices.ContainsFunc(m.dialogs, func(d dialog) bool { return signsInTo(d) == server }) {
		return
	}
	later := func() tea.Cmd { return m.settleSignIn(server, convo.Decline) }
	m.enqueue(&menu{
		title: server + " needs you to sign in", selected: -1, signInTo: server,
		choices: []choice{{"Sign in", func() tea.Cmd { return m.signIn(server) }}, {"Not now", later}},
		escape:  choice{"not now", later},
	})
}

func signsInTo(d dialog) string {
	switch d := d.(type) {
	case *menu:
		return d.signInTo
	case *signIn:
		return d.server
	default:
		return ""
	}
}

// settleSignIn answers the calls that wait for a sign-in to server.
func (m *model) settleSignIn(server string, action convo.Action) tea.Cmd {
	m.dialogs = slices.DeleteFunc(m.dialogs, func(d dialog) bool { return signsInTo(d) == server })
	var answers []tea.Cmd
	for _, q := range m.questions {
		if q.Kind == convo.SignIn && q.Server == server {
			answers = append(answers, m.answer(q.Question, action, nil))
		}
	}
	return tea.Batch(answers...)
}

// signIn is the dialog of a sign-in in progress.
type signIn struct {
	server  string
	ctx     context.Context
	cancel  context.CancelFunc
	login   control.Login // empty while it is prepared
	pasted  editor
	problem error
}

func (m *model) signIn(server string) tea.Cmd {
	d := &signIn{server: server}
	d.ctx, d.cancel = context.WithCancel(m.ctx)
	m.offered[server] = true
	m.open(d)
	return async(d.ctx, calling(m, control.StartLogin, control.LoginRequest{Name: server, Force: true}), func(login control.Login, err error) tea.Cmd {
		if err != nil {
			return d.end(m, err)
		}
		if d.login = login; login.URL != "" {
			_ = m.OpenBrowser(login.URL) // the link is on the screen too
		}
		return async(d.ctx, calling(m, control.AwaitLogin, login), func(_ control.Login, err error) tea.Cmd { return d.end(m, err) })
	})
}

func (d *signIn) end(m *model, err error) tea.Cmd {
	d.cancel()
	action := convo.Decline
	switch {
	case err == nil:
		action = convo.Accept
		m.transcript.note("Signed in to %s.", d.server)
	case fault.Is(err, fault.LoginCancelled):
		m.transcript.note("Signing in to %s was cancelled.", d.server)
	default:
		m.transcript.failure(err)
	}
	return tea.Batch(m.settleSignIn(d.server, action), m.refreshServers())
}

func (d *signIn) update(m *model, msg tea.Msg) tea.Cmd {
	switch key, address := keyName(msg), strings.Join(strings.Fields(d.pasted.String()), ""); {
	case key == "esc":
		return d.end(m, fault.New(fault.LoginCancelled, "cancelled"))
	case d.login.URL == "":
	case key == "ctrl+y":
		return m.copy(d.login.URL, "the link")
	case key == "enter" && address != "":
		d.pasted.set("")
		return async(d.ctx, calling(m, control.PasteLogin, control.Login{ID: d.login.ID, URL: address}), func(_ control.None, err error) tea.Cmd {
			d.problem = err // an outcome that ends the sign-in also reaches AwaitLogin
			return nil
		})
	default:
		d.pasted.update(msg)
	}
	return nil
}

func (d *signIn) view(_ *model, width, height int) sheet {
	title := "Sign in to " + d.server
	if d.login.URL == "" {
		return sheet{title, []string{dim.of("  Asking the server how to sign in…")}, "esc cancel"}
	}
	lines := hang("  ", plain.wrap("Finish in your browser. If it did not open, go to:", width-2))
	// Unindented and cut only at the edge, so that it can be selected whole.
	for line := range strings.SplitSeq(ansi.Hardwrap(printable(d.login.URL), width, true), "\n") {
		lines = append(lines, cyan.of(line))
	}
	lines = slices.Concat(lines, []string{""},
		hang("  ", plain.wrap("Browser on another machine? Paste the address at which it ended up:", width-2)),
		hang(accent.of("› "), d.pasted.view(width-2, 2)))
	if d.problem != nil {
		lines = append(lines, hang("  ", explain(d.problem, width-2))...)
	}
	return sheet{title, around(lines, len(lines), height), "ctrl+y copy link · enter use the address · esc cancel"}
}
