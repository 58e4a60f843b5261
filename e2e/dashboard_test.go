//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/fakemcp"
)

func TestDashboardAddsAServerAndCallsItsTools(t *testing.T) {
	u := newUser(t)
	link := u.run("dashboard", "--no-browser")
	if !dashboardLink.MatchString(link) {
		t.Fatalf("it printed %q", link)
	}
	p := u.openDashboard(link)
	p.until(`!location.search && !document.cookie`)
	p.see(".empty", "No servers yet")

	t.Log("add it, by the keyboard alone")
	p.keys(strings.Repeat(kb.Tab, 8) + kb.Enter)
	p.see("dialog", "Add a server")
	p.keys("everything" + strings.Repeat(kb.Tab, 4) + "mcp-server-everything" + kb.Tab + "stdio" + kb.Enter)
	p.see("[data-key=everything]", "Running")
	wantText(t, u.run("list"), "mcp-server-everything stdio")

	t.Log("find a tool and call it")
	p.press("Tools")
	p.see(".item", "everything.echo")
	p.keys("/")
	p.enter("input[type=search]:focus", "sum of two numbers")
	p.see(".item:first-child", "get-sum")
	p.keys(kb.ArrowDown + kb.Enter)
	p.see(".detail:focus h2", "everything.get-sum")
	p.keys(strings.Repeat(kb.Tab, 6) + "19" + kb.Tab + "23" + kb.Enter)
	p.see(".result", "is 42")
	p.press("Copy as a shell command")
	p.see(".command", "toolpost call everything.get-sum a=19 b=23")

	t.Log("an image, a question, a resource and a prompt")
	p.visit("#/tools?item=everything.get-tiny-image")
	p.press("Call")
	p.until(`document.querySelector(".result img")?.naturalWidth > 0`)
	p.visit("#/tools?item=everything.trigger-elicitation-request")
	p.press("Call")
	p.see("dialog", "everything asks")
	p.press("Send")
	p.see("dialog .notice", "name")
	p.enter("dialog [name=name]", "Ada")
	p.press("Send")
	p.see(".result", "Ada")
	p.press("Resources")
	p.press("architecture.md")
	p.press("Read")
	p.see(".result", "Architecture")
	p.press("Prompts")
	p.press("everything.args-prompt")
	p.enter("[name=city]", "Lisbon")
	p.press("Get")
	p.see(".result", "Lisbon")

	t.Log("the trail, after a reload")
	p.press("Activity")
	p.do(chromedp.Reload())
	p.see("tr", "everything.get-sum")
	u.run("call", "everything.echo", "message=hi")
	p.see("tr", "everything.echo")
	p.choose("outcome", "failed")
	p.see(".empty", "No activity")
}

func TestDashboardApprovesCalls(t *testing.T) {
	u, journal := newUser(t), fakemcp.NewJournal(t)
	u.configure(`{"mcpServers": {"db": {"url": "%s/mcp", "permission": "ask"}}}`, fakemcp.New(journal.Flag()).Listen(t))
	p := u.dashboard()
	p.visit("#/tools?server=db&item=db.write")
	p.choose("permission", "deny")
	p.see(".item[aria-current=true]", "deny")
	p.press("Call")
	p.see(".outcome", "policy refused")
	p.choose("permission", "auto")
	p.see("#toasts", "permission: ask")
	p.see(".item[aria-current=true]", "ask")
	p.choose("exposure", "deferred")
	p.see(".item[aria-current=true]", "deferred")

	t.Log("its own call")
	p.press("Call")
	p.see("dialog", "Run db.write?")
	p.press("No")
	p.see(".outcome", "did not approve")

	t.Log("an agent's call")
	agent, err := mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: u.command(toolpost, "serve")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer agent.Close()
	call := func(wantRuns int) {
		t.Helper()
		_, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: "db__write", Arguments: map[string]int64{"row": 9007199254740993}})
		if got := journal.Count("call write"); err != nil || got != wantRuns {
			t.Fatalf("it has run %d times, want %d; error %v", got, wantRuns, err)
		}
	}
	p.press("Approvals")
	call(0)
	p.see(".request", `"row": 9007199254740993`)
	p.see("#waiting", "1")
	p.press("Approve once")
	p.see(".empty", "Nothing is waiting")
	call(1)
	call(1)
	p.press("Always allow")
	p.press("Revoke db.write")
	p.see(".card", "are listed here")
}

func TestDashboardSignsIn(t *testing.T) {
	u := newUser(t)
	u.run("add", "notes", "--url", string(u.oidcProvider())+"/mcp")
	p, other := u.dashboard(), u.browser()
	begin := func() (link string) {
		p.press("Sign in")
		p.see("dialog a", "Continue at")
		return p.eval(`document.querySelector("dialog a").href`)
	}
	cancelled := func(link string) {
		parsed, _ := url.Parse(link)
		callback, _ := url.Parse(parsed.Query().Get("redirect_uri"))
		await(t, "refused", func() string {
			conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", callback.Host)
			if err == nil {
				_ = conn.Close()
			}
			return fmt.Sprint(err)
		})
	}
	p.press("notes")

	t.Log("closing the dialog or leaving the page cancels")
	link := begin()
	p.keys(kb.Escape)
	cancelled(link)
	link = begin()
	p.do(chromedp.Reload())
	cancelled(link)

	t.Log("in a browser")
	await(t, "^Signed in to notes", oidcVisit(t, other, begin(), "ada"))
	p.dialogGone()
	p.see(".facts", "Signed in")
	wantText(t, u.run("call", "notes.whoami"), "you are ada")
	p.press("Sign out")
	p.see(".facts", "Not signed in")

	t.Log("by pasting")
	redirect := oidcConsentElsewhere(t, other, begin(), "grace")
	p.enter("[name=redirect]", strings.Replace(redirect, "state=", "state=other", 1))
	p.press("Finish")
	p.see("dialog .notice", "does not belong")
	p.enter("[name=redirect]", redirect)
	p.press("Finish")
	p.dialogGone()
	wantText(t, u.run("call", "notes.whoami"), "you are grace")
}

func TestDashboardShowsACrashAndTheRecovery(t *testing.T) {
	u := newUser(t)
	u.configure(`{"mcpServers": {"everything": {"command": "sh", "reconnect": {"maxDelayMs": 500, "maxAttempts": 1000},
		"args": ["-c", "if [ -e broken ]; then echo the disk is full >&2; exit 1; fi; echo $$ > pid; exec mcp-server-everything"]}}}`)
	u.run("call", "everything.echo", "message=hi")
	p := u.dashboard()
	p.see(".state.good", "Running")

	u.write("broken", "")
	pid, _ := strconv.Atoi(strings.TrimSpace(u.dashboardRead(filepath.Join(u.workspace, "pid"))))
	if pid <= 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
		t.Fatalf("cannot end the server %d", pid)
	}
	p.see(".state.bad", "")
	p.until(`((r, g, b) => r > 1.5 * g && r > 1.5 * b)(...getComputedStyle(document.querySelector(".state")).color.match(/\d+/g))`)
	p.press("everything")
	p.see(".notice.bad", "the disk is full")
	p.see(".log", "the disk is full")

	if err := os.Remove(filepath.Join(u.workspace, "broken")); err != nil {
		t.Fatal(err)
	}
	p.see(".heading .state.good", "Running")
}

func TestDashboardKeepsTextAndNumbersAsTheyAre(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><b>bold</b>`
	u := newUser(t)
	catalog := filepath.Join(u.home, "catalog.json")
	u.write(catalog, fmt.Sprintf(`[{"name": %[1]q, "description": %[1]q, "inputSchema": {"type": "object", "properties": {
		"id": {"type": "integer", "description": %[1]q}, "text": {"type": "string"}, "10": {"enum": [9007199254740993]}, "2": {"type": "number"}}}}]`, markup))
	u.configure(`{"mcpServers": {"odd": {"url": "%s/mcp"}}}`, fakemcp.New("--catalog", catalog).Listen(t))
	p := u.openDashboard(await(t, `(http://\S+)\n`, u.start(u.command(toolpost, "dashboard", "--no-browser", "--no-daemon")).String))
	inert := func() { p.until(`!document.querySelector("main img, main b")`) }

	p.press("Tools")
	p.see(".item .summary", markup)
	p.press("odd." + markup)
	p.see(".detail h2", markup)
	p.enter("[name=id]", "9007199254740993")
	p.enter("[name=text]", markup)
	p.choose(`"10"`, "9007199254740993")
	p.enter(`[name="2"]`, "1.10")
	p.press("JSON")
	p.press("Form")
	p.press("Call")
	p.see(".result", markup)
	p.see(".result", "id: 9007199254740993")
	inert()
	p.press("Raw")
	p.see(".result", `{"id":9007199254740993,"text":"`+markup+`","10":9007199254740993,"2":1.10}`)
	p.press("Activity")
	p.see("tr", markup)
	inert()

	module := strings.NewReplacer("export ", "", "%", "%%").Replace(u.dashboardRead(here("../internal/dashboard/static/js/lib/rawjson.js")))
	p.eval(`(() => {` + module + `; window.raw = { elements, indent }; })()`)
	for _, text := range []string{`{}`, `[[],{}]`, `{"a\\":"\"\\","1":[1e400,-0.0,{"b":null}],"0":"}],:"}`} {
		if got := p.eval(`raw.elements("[" + raw.indent(%s) + "]")[0].replace(/\n *|(?<=":) /g, "")`, text); got != text {
			t.Errorf("indenting %s gave %s", text, got)
		}
	}
}

func TestDashboardEditsTheConfig(t *testing.T) {
	const stored = "sk-0123456789abcdef"
	u := newUser(t)
	u.configure(`{"mcpServers": {
		// Kept.
		"db": {"command": "false", "args": ["a\nb", "", "--token", %[1]q], "env": {"KEY": %[1]q, "EMPTY": ""}, "timeoutMs": 9000},
		"typo": {"command": "false", "timeout": 5}}}`, stored)
	u.write(".toolpost.json", `{"mcpServers": {"shared": {"command": "shop-db", "enabled": false}}}`)
	config := func() string { return u.dashboardRead(filepath.Join(u.profile, "config.json")) }
	p := u.dashboard()
	p.see(".notice", "timeoutMs")

	p.press("Review…")
	p.see("dialog", "shop-db")
	p.press("Trust")
	p.until(`!document.body.innerText.includes("not trusted")`)

	p.press("Add a server")
	p.press("Paste a snippet")
	p.enter("[name=snippet]", "[mcp_servers.pasted]\ncommand = \"true\"")
	p.see("dialog .notice", "pasted")
	p.press("Add")
	p.press("Enable pasted")
	p.see("[data-key=pasted]", "Disabled")
	p.press("pasted")
	p.press("Remove")
	p.see("dialog", "Remove pasted?")
	p.press("Remove")
	p.see("h1", "Servers")

	p.press("db")
	p.see("h1", "db")
	p.eval(`(window.answers = [], window.fetch = ((fetch) => async (...args) => { const r = await fetch(...args); answers.push(await r.clone().text()); return r })(fetch), "")`)
	p.press("Edit")
	p.enter(`[aria-label="Variable name"]`, "HOME_DIR")
	u.run("set", "db", "timeoutMs", "7000")
	p.keys(kb.Tab + "${HOME} $x" + kb.Enter)
	p.dialogGone()
	wantText(t, config(), "// Kept.", fmt.Sprintf(`["a\nb", "", "--token", %[1]q], "env": {"KEY": %[1]q, "EMPTY": "", "HOME_DIR": "${HOME} $x"}, "timeoutMs": 7000`, stored))
	if answers := p.eval(`answers`); !strings.Contains(answers, `"KEY"`) || strings.Contains(answers, stored) || strings.Contains(config(), "pasted") {
		t.Errorf("the page got %s\nand the config is %s", answers, config())
	}
}

func TestDashboardRecoversFromABrokenConfig(t *testing.T) {
	u := newUser(t)
	u.configure(`{`)
	p := u.dashboard()
	p.see("#outage", "ends early")
	p.visit("#/tools")
	entries := fmt.Sprintf(`"db": {"url": "%s/mcp"}`, fakemcp.New().Listen(t))
	for i := range 40 {
		entries += fmt.Sprintf(`, "off%d": {"command": "false", "enabled": false}`, i)
	}
	u.configure(`{"mcpServers": {%s}}`, entries)
	p.see(".item", "db.write")
	p.press("Servers")
	p.until(`document.querySelectorAll("tbody tr").length === 41`)
}

func TestDashboardIsRefusedToAgents(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "TOOLPOST_AGENT=1")
	if got := u.try("dashboard"); got.status != 3 || got.stdout != "" {
		t.Errorf("got %+v", got)
	}
}

func (u *user) dashboardRead(path string) string {
	u.t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		u.t.Fatal(err)
	}
	return string(data)
}
