//go:build e2e

package e2e

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/fakemcp"
)

// recordBrowser makes the user's browser a script, and returns a function that gives the links opened so far.
func (u *user) recordBrowser() func() string {
	script, links := filepath.Join(u.home, "browser"), filepath.Join(u.home, "links")
	u.write(script, `echo "$1" >> "$HOME/links"`)
	u.env = append(u.env, "BROWSER=sh "+script)
	return func() string {
		text, _ := os.ReadFile(links) // none yet
		return string(text)
	}
}

func (u *user) wantExit(status int, text string, args ...string) {
	u.t.Helper()
	if o := u.try(args...); o.status != status || !strings.Contains(o.stdout+o.stderr, text) {
		u.t.Errorf("toolpost %s: exit status %d, want %d with %q in:\n%s%s", strings.Join(args, " "), o.status, status, text, o.stdout, o.stderr)
	}
}

// runningLogin is a login command that waits for the user.
type runningLogin struct {
	t       *testing.T
	cmd     *exec.Cmd
	printed *output
	link    string
}

func (u *user) startLogin(args ...string) *runningLogin {
	u.t.Helper()
	l := &runningLogin{t: u.t, cmd: u.command(toolpost, append([]string{"login"}, args...)...)}
	l.printed = u.start(l.cmd)
	l.link = await(u.t, `(?m)^(http\S+)\n`, l.printed.String)
	return l
}

func (l *runningLogin) want(status int, text string) {
	l.t.Helper()
	if _ = wait(l.cmd); l.cmd.ProcessState.ExitCode() != status {
		l.t.Errorf("login: %v, want exit status %d", l.cmd.ProcessState, status)
	}
	wantText(l.t, l.printed.String(), text)
}

// signIn consents at once to a scripted authorization server.
func (u *user) signIn(server string) {
	u.t.Helper()
	login := u.startLogin(server, "--no-browser")
	authtest.Browse(u.t, http.DefaultClient, login.link)
	login.want(0, "Signed in to "+server)
}

// signInHost is an agent with a gateway of its own.
type signInHost struct {
	t *testing.T
	*mcp.ClientSession
}

// signInHost starts one that supports URL elicitations if it has a way to answer them.
func (u *user) signInHost(revision string, answer func(link string) (action string)) *signInHost {
	u.t.Helper()
	var options mcp.ClientOptions
	if answer != nil {
		options.Capabilities = &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}}
		options.ElicitationHandler = func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: answer(r.Params.URL)}, nil
		}
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, &options).
		Connect(u.t.Context(), &mcp.CommandTransport{Command: u.command(toolpost, "serve")}, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { _ = session.Close() })
	return &signInHost{u.t, session}
}

func (h *signInHost) want(tool string, failure bool, text string) {
	h.t.Helper()
	result, err := h.CallTool(h.t.Context(), &mcp.CallToolParams{Name: tool})
	if err != nil {
		h.t.Errorf("%s: %v", tool, err)
		return
	}
	if got := result.Content[0].(*mcp.TextContent).Text; result.IsError != failure || !strings.Contains(got, text) {
		h.t.Errorf("%s gave %q with isError %v, want %q with %v", tool, got, result.IsError, text, failure)
	}
}

func (h *signInHost) toolNames() (names string) {
	for tool, err := range h.Tools(h.t.Context(), nil) {
		if err != nil {
			h.t.Fatal(err)
		}
		names += tool.Name + " "
	}
	return names
}

// wikiUser has one server, behind a scripted authorization server.
func wikiUser(t *testing.T, options authtest.Options) (*user, *authtest.Server) {
	u, server := newUser(t), authtest.New(t, options)
	u.configure(`{"mcpServers": {"wiki": {"url": %q}}}`, server.URL)
	return u, server
}

func TestLapsedLoginIsMendedFromAnotherTerminal(t *testing.T) {
	u, server := wikiUser(t, authtest.Options{})
	opened, host := u.recordBrowser(), u.signInHost("", nil)
	if names := host.toolNames(); strings.Contains(names, "wiki__") {
		t.Errorf("before a login the host was given %s", names)
	}
	u.signIn("wiki")
	await(t, "wiki__read", host.toolNames)
	host.want("wiki__read", false, "")

	server.Revoke()
	for range 3 {
		host.want("wiki__read", true, "run: toolpost login wiki")
		wantText(t, host.toolNames(), "wiki__read")
	}
	wantText(t, u.run("status"), "needs-sign-in")
	if stats := server.Stats(); stats.Registrations != 1 || stats.Refreshes != 1 {
		t.Errorf("the lapse should cost one refresh and start no login: %+v", stats)
	}
	u.signIn("wiki")
	host.want("wiki__read", false, "")

	u.run("logout", "wiki")
	if status := u.run("status", "--json"); strings.Contains(status, `"ready"`) {
		t.Errorf("a connection outlived the logout: %s", status)
	}
	host.want("wiki__read", true, "run: toolpost login wiki")
	wantText(t, u.run("tools", "wiki"), "read")
	if links := opened(); links != "" {
		t.Errorf("nobody asked for a browser, yet it opened %s", links)
	}
}

func TestHostIsOfferedTheLoginLink(t *testing.T) {
	for _, revision := range conformanceRevisions {
		t.Run(revision, func(t *testing.T) {
			u, server := wikiUser(t, authtest.Options{})
			u.signIn("wiki")
			var asked atomic.Int32
			host := u.signInHost(revision, func(link string) string {
				if asked.Add(1) > 1 {
					return "decline"
				}
				authtest.Browse(t, http.DefaultClient, link)
				return "accept"
			})
			server.Revoke()
			host.want("wiki__read", false, "")

			server.Revoke()
			host.want("wiki__read", true, "run: toolpost login wiki")
			host.want("wiki__read", true, "run: toolpost login wiki")
			if asked.Load() != 2 {
				t.Errorf("the user was asked %d times, want once for each lapse", asked.Load())
			}
		})
	}
}

func TestLoginChecksFirst(t *testing.T) {
	u, server := newUser(t), authtest.New(t, authtest.Options{ToolScopes: map[string]string{"write": "edit"}})
	open := fakemcp.New().Listen(t)
	u.configure(`{"mcpServers": {"wiki": {"url": %q, "enabled": false}, "twin": {"url": %[1]q}, "open": {"url": "%[2]s/mcp"}, "lost": {"url": "%[1]s/nowhere"}}}`, server.URL, open)
	u.wantExit(0, "needs no sign-in", "login", "open")
	u.wantExit(4, "404", "login", "lost")

	u.signIn("wiki")
	u.wantExit(0, "Already signed in", "login", "wiki")
	u.wantExit(4, "disabled", "call", "wiki.read")
	u.run("enable", "wiki")
	u.run("call", "wiki.read")
	u.wantExit(5, `"signInTo":"twin"`, "call", "twin.read", "--json")

	u.wantExit(5, "toolpost login wiki", "call", "wiki.write")
	u.wantExit(0, "wiki wants more scopes (edit)", "auth", "status")
	u.signIn("wiki")
	u.run("call", "wiki.write")
	if stats := server.Stats(); stats.Authorizations != 2 {
		t.Errorf("%d authorizations, want the first and the one for more scopes", stats.Authorizations)
	}
}

func TestLoginEndsWithItsCommand(t *testing.T) {
	u, _ := wikiUser(t, authtest.Options{})
	u.wantExit(5, "timed out", "login", "wiki", "--timeout", "0.01")

	login := u.startLogin("wiki", "--json")
	redirect := authtest.Approve(t, http.DefaultClient, login.link)
	if err := login.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	login.want(5, `"code":"login_cancelled"`)
	u.wantExit(0, `"signedIn":false`, "auth", "status", "--json")
	if page, err := http.Get(redirect); err == nil { //nolint:noctx // nothing should be there to wait for
		t.Errorf("the callback still answers: %v", errors.Join(errors.New(page.Status), page.Body.Close()))
	}
}

func TestCallOffersTheLoginAtATerminal(t *testing.T) {
	u, server := wikiUser(t, authtest.Options{Token: "a-token-typed-at-the-prompt"})
	opened, screen := u.recordBrowser(), u.terminal(100, 50)
	screen.run("toolpost call wiki.read")
	screen.await(`Sign in now\? \[Y/n\]`)
	screen.enter("n")
	screen.await(`(?s)toolpost login wiki.*status=5`)

	screen.run("toolpost call wiki.read") // the daemon is warm now, and runs this one
	screen.await(`Sign in now`)
	screen.enter("")
	link := await(t, `(http\S+)\n`, opened)
	screen.await("Address:")
	screen.enter(authtest.Approve(t, http.DefaultClient, link))
	screen.await(`(?s)Signed in to wiki.*status=0`)

	server.Revoke()
	screen.run("toolpost call wiki.read --no-daemon")
	screen.await(`(?s)lapsed.*Sign in now`)
	screen.enter("y")
	authtest.Browse(t, http.DefaultClient, screen.await(`(?ms)^(http://\S+)\s.*Address:`))
	screen.await(`(?s)Signed in to wiki.*status=0`)

	screen.run("toolpost login wiki --force --no-browser")
	screen.await(`(?s)open this link.*Address:`)
	screen.press("C-c")
	screen.await(`(?s)was cancelled.*status=5`)

	screen.run("toolpost auth set wiki")
	screen.await(`\(hidden\):`)
	screen.enter("a-token-typed-at-the-promptx\x7f")
	if screen.await("status=0"); strings.Contains(screen.text(), "typed-at") || strings.Contains(screen.text(), "warning") {
		t.Errorf("the token was shown or refused:\n%s", screen.text())
	}
	wantText(t, u.run("auth", "status"), "bearer")
	u.run("call", "wiki.read")
}
