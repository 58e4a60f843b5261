//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	library "github.com/toolpost/toolpost"
)

// startListener runs a Node program that prints where it listens, and returns that address.
func (u *user) startListener(args ...string) string {
	return await(u.t, `listening on (127\S+)\n`, u.start(u.command(npmBin("node"), args...)).String)
}

type referenceCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	want      string
}

// referenceCalls leave the route's name in a file and in the memory, and find it there.
func referenceCalls(route string) []referenceCall {
	call := func(name, arguments, want string) referenceCall {
		return referenceCall{name, json.RawMessage(strings.ReplaceAll(arguments, "ROUTE", route)), strings.ReplaceAll(want, "ROUTE", route)}
	}
	return []referenceCall{
		call("local__echo", `{"message":"ROUTE ✓"}`, "Echo: ROUTE ✓"),
		call("local__get-structured-content", `{"location":"Chicago"}`, "temperature"),
		call("remote__get-sum", `{"a":2,"b":40}`, "is 42"),
		call("remote__trigger-long-running-operation", `{"duration":0.1,"steps":2}`, "completed"),
		call("files__write_file", `{"path":"ROUTE.txt","content":"written by ROUTE"}`, "ROUTE.txt"),
		call("files__read_text_file", `{"path":"ROUTE.txt"}`, "written by ROUTE"),
		call("memory__create_entities", `{"entities":[{"name":"ROUTE","entityType":"route","observations":["seen by ROUTE"]}]}`, "ROUTE"),
		call("memory__search_nodes", `{"query":"ROUTE"}`, "seen by ROUTE"),
	}
}

func TestReferenceServersOnEveryRoute(t *testing.T) {
	u := newUser(t)
	u.configure(`{"defaults": {"exposure": "direct"}, "mcpServers": {
		"local": {"command": "mcp-server-everything"},
		"remote": {"url": "http://%s/mcp"},
		"files": {"command": "mcp-server-filesystem", "args": ["${workspaceFolder}"]},
		"memory": {"command": "mcp-server-memory", "env": {"MEMORY_FILE_PATH": "${userHome}/memory.jsonl"}}
	}}`, u.startListener("--import", here("testdata/loopback.mjs"), npmBin("mcp-server-everything"), "streamableHttp"))

	calls := referenceCalls("host")
	list, _ := json.Marshal(calls)
	host := u.finish(u.command(npmBin("node"), here("testdata/caller.mjs"), string(list)))
	var texts []string
	if err := json.Unmarshal([]byte(host.stdout), &texts); err != nil || len(texts) != len(calls) {
		t.Fatalf("%v: %+v", err, host)
	}
	for i, call := range calls {
		wantText(t, texts[i], call.want)
	}

	for _, call := range referenceCalls("shell") {
		wantText(t, u.run("call", call.Name, "--args", string(call.Arguments)), call.want)
	}

	client, err := library.Open(library.Options{Dir: u.workspace, Env: u.env})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	for _, call := range referenceCalls("library") {
		result, err := client.Call(t.Context(), call.Name, call.Arguments)
		if err != nil || result.IsError() {
			t.Fatalf("%s: %s, %v", call.Name, result.Raw, err)
		}
		wantText(t, result.Text(), call.want)
	}
}

func TestTypeScriptServerOverSSEAndWebSocket(t *testing.T) {
	u := newUser(t)
	u.configure(`{"defaults": {"headers": {"Authorization": "Bearer open-sesame"}}, "mcpServers": {
		"sse": {"url": "http://%[1]s/sse", "type": "sse"},
		"guessed": {"url": "http://%[1]s/sse"},
		"ws": {"url": "ws://%[1]s/ws"}
	}}`, u.startListener(here("testdata/streams.mjs"), "open-sesame"))
	for server, kind := range map[string]string{"sse": "sse", "guessed": "sse", "ws": "ws"} {
		first := u.run("call", server+".which")
		wantText(t, first, kind+" connection", "✓")
		if again := u.run("call", server+".which"); again != first {
			t.Errorf("%s did not stay connected: %q, then %q", server, first, again)
		}
		if cut := u.try("call", server+".cut"); cut.status != 6 {
			t.Errorf("%s: a call whose connection was cut: %+v", server, cut)
		}
		if u.run("call", server+".which") == first {
			t.Errorf("%s answered on a connection that was cut", server)
		}
	}
}

func TestBrowserLastsBetweenCallsAndEndsWithTheDaemon(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `<!doctype html><title>Stock</title><h1></h1><script>document.querySelector("h1").textContent = 6 * 7 + " lathes"</script>`)
	}))
	defer page.Close()
	u := newUser(t)
	flags, _ := json.Marshal(strings.Fields("--" + strings.Join(chromiumFlags, " --")))
	u.write("playwright.json", fmt.Sprintf(`{"browser": {"launchOptions": {"args": %s}}}`, flags))
	u.run("add", "browser", "--", "playwright-mcp", "--headless", "--isolated", "--no-sandbox", "--executable-path", "/usr/bin/chromium", "--config", "playwright.json")

	u.run("call", "browser.browser_navigate", "url="+page.URL)
	wantText(t, u.run("call", "browser.browser_snapshot"), `heading "42 lathes"`)

	// Chromium overwrites its environment, so its processes are known by their folder.
	running := func() (programs []string) {
		for _, pid := range processes(func(folder string) bool {
			cwd, _ := os.Readlink(filepath.Join(folder, "cwd"))
			return cwd == u.workspace
		}) {
			program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
			programs = append(programs, filepath.Base(program))
		}
		return programs
	}
	wantText(t, strings.Join(running(), " "), "chromium")
	u.run("daemon", "stop")
	if left := running(); len(left) > 0 {
		t.Errorf("daemon stop left %v", left)
	}
}

func TestSearchFindsTheToolOfItsOwnExample(t *testing.T) {
	u := newUser(t)
	u.run("add", "files", "--", "mcp-server-filesystem", ".")
	wantText(t, u.run("search", "make a folder", "--limit", "1"), "files.create_directory")
}
