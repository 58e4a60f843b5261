//go:build e2e

package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/auth/authtest"
)

// chatScreen logs each screen that it waited for, so that -v shows the whole session.
type chatScreen struct{ *terminal }

func (s chatScreen) expect(pattern string) string {
	s.user.t.Helper()
	match := s.await(pattern)
	s.user.t.Logf("%s\n%s", pattern, s.text())
	return match
}

// copied waits for the chat to put a text on the terminal's clipboard.
func (s chatScreen) copied(pattern string) string {
	s.user.t.Helper()
	return await(s.user.t, pattern, func() string { return s.user.finish(s.user.command("tmux", "-S", s.socket, "show-buffer")).stdout })
}

func (s chatScreen) leave() {
	s.press("C-d")
	s.expect(`To go on: toolpost chat --resume \w+\s+status=0`)
}

func openChat(u *user, columns, rows int) chatScreen {
	screen := chatScreen{u.terminal(columns, rows)}
	screen.tmux("set-option", "-g", "set-clipboard", "on")
	screen.run("BROWSER=true toolpost chat")
	return screen
}

func TestChatManagesServersWithoutAModel(t *testing.T) {
	for name, size := range map[string][2]int{"small": {80, 24}, "large": {200, 50}} {
		t.Run(name, func(t *testing.T) {
			wiki := authtest.New(t, authtest.Options{})
			u := newUser(t)
			u.configure(`{"mcpServers": {"memory": {"command": "mcp-server-memory"}, "broken": {"command": "no-such-program"}, "wiki": {"url": %q}}}`, wiki.URL)
			u.run("tools", "memory")
			screen := openChat(u, size[0], size[1])
			screen.expect(`(?s)wiki needs you to sign in.*1 in trouble · ! 1 awaiting sign-in`)
			screen.press("1", "Enter")
			screen.expect("Finish in your browser")
			screen.press("Escape")
			screen.expect("Signing in to wiki was cancelled")

			screen.press("/mc", "Tab", "a", "Tab")
			screen.expect(`(?s)login .*logout .*status .*› /mcp auth`)
			screen.press("logi", "Tab", "Tab")
			screen.expect("› /mcp auth login wiki")
			screen.press("Enter")
			screen.expect("Finish in your browser")
			screen.press("C-y")
			link := screen.copied(`http://.+`)
			screen.enter("not an address")
			screen.expect("hint: ")
			screen.enter(authtest.Approve(t, http.DefaultClient, link))
			screen.expect(`Signed in to wiki(?s:.*)1 in trouble  `)

			screen.enter("/mcp")
			screen.expect(`(?s)broken +✗ failed.*memory .* 9 tools.*wiki .* 2 tools`)
			screen.press("Enter")
			screen.expect("5 Show last error")
			screen.press("5", "Enter")
			screen.expect(`(?s)Last error of broken.*no-such-program`)
			screen.press("Escape")
			screen.expect("MCP servers")
			screen.press("Down", "Enter")
			screen.expect("3 View tools")
			screen.press("3", "Enter")
			screen.expect("memory__read_graph")
			screen.press("Escape")
			screen.expect("MCP servers")
			screen.press("Enter")
			screen.expect("2 Disable for this session")
			screen.press("2", "Enter")
			screen.expect(`(?s)Tools removed: memory__.*memory +○ disabled`)
			screen.press("Down", "Enter")
			screen.expect(`(?s)5 Sign in again.*6 Sign out`)
			screen.press("6", "Enter")
			screen.expect("Signed out of wiki")
			screen.press("Escape")
			screen.expect(`─\n› `)

			screen.enter("/mcp toggle memory")
			screen.expect("Enabled memory for this session")
			screen.enter("/mcp reconnect memory")
			screen.expect("Reconnected to memory: 9 tools")
			screen.enter("/mcp auth status")
			screen.expect(`wiki +(not signed in|needs sign-in)`)
			screen.enter("hello")
			screen.expect("no model is chosen")
			screen.enter("/help")
			screen.expect("Topics: ")
			screen.enter("/help chat")
			screen.expect("is a small agent")
			screen.leave()
		})
	}
}

func TestChatApprovesElicitsQueuesAndCancels(t *testing.T) {
	wiki := authtest.New(t, authtest.Options{})
	u := chatUser(t)
	u.configure(`{"model": "anthropic/mock", "mcpServers": {"all": {"command": "mcp-server-everything", "permission": "allow"},
		"files": {"command": "mcp-server-filesystem", "args": ["."]}, "wiki": {"url": %q, "permission": "allow"}}}`, wiki.URL)
	u.run("tools", "all")
	u.run("tools", "files")
	screen := openChat(u, 80, 24)
	signIn := func() {
		screen.expect("wiki needs you to sign in")
		screen.press("1", "Enter")
		screen.expect("Finish in your browser")
		screen.press("C-y")
		authtest.Browse(t, http.DefaultClient, screen.copied(`http://.+`))
		screen.tmux("delete-buffer")
	}
	signIn()
	screen.expect("Tools added: wiki__read, wiki__write")
	screen.expect("Signed in to wiki") // until then its dialog takes the keys
	wiki.Revoke()
	screen.enter(`do wiki__read {}`)
	signIn()
	screen.expect(`(?s)Finally: .*the user has now signed.*3 servers  `)

	const write = `do files__write_file {"path": "note.txt", "content": "one\ntwo"}`
	screen.enter(write)
	screen.expect(`Run files.write_file\?`)
	screen.enter("yes")
	screen.press("4", "Enter")
	screen.expect("Finally: the user did not approve")
	if _, err := os.Stat(filepath.Join(u.workspace, "note.txt")); err == nil {
		t.Error("a refused call wrote its file")
	}
	screen.enter(write + ` then files__write_file {"path": "second.txt", "content": "x"}`)
	screen.expect(`Run files.write_file\?`)
	screen.press("2", "Enter")
	screen.expect("Finally: Successfully wrote to second.txt")
	screen.press("C-o")
	screen.expect(`▾ Successfully wrote`)
	screen.press("C-o")

	screen.enter(`do all__trigger-elicitation-request {}`)
	screen.expect("all asks")
	screen.enter("Ada")
	screen.press("Up", "Up", "Up")
	screen.expect("› Send")
	screen.press("Enter")
	screen.expect("Ada\"")

	screen.enter(`do all__trigger-long-running-operation {"duration": 600, "steps": 3000}`)
	screen.expect(`▸ \d+/3000`)
	screen.enter("never sent")
	screen.expect("queued › never sent")
	screen.enter("/clear-queue")
	screen.expect("Dropped 1 queued message")
	screen.enter("sent later")
	screen.expect("queued › sent later")
	screen.press("Escape")
	screen.expect(`(?s)Cancelled.*You said: sent later`)

	screen.enter("/all.args-prompt")
	screen.expect(`city\*`)
	screen.enter("Lima")
	screen.press("Enter", "Enter")
	screen.expect("You said: What's weather in Lima")

	raw := filepath.Join(u.workspace, "terminal.log")
	screen.tmux("pipe-pane", "cat > "+raw)
	screen.enter(`do all__echo {"message": "\u001b]2;stolen\u0007 server"}`)
	screen.expect(`Finally: Echo: .*stolen`)
	screen.enter("be hostile")
	screen.expect("before .*stolen.* after")
	written := await(t, `(?s).*after.*`, func() string { data, _ := os.ReadFile(raw); return string(data) })
	if strings.Contains(written, "\x1b]") || strings.Contains(written, "\a") {
		t.Errorf("an escape sequence reached the terminal: %q", written)
	}
	screen.leave()
}
