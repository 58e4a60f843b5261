//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// chatUser is a user with a key for each API, behind which is testdata/model.mjs.
func chatUser(t *testing.T) *user {
	u := newUser(t)
	url := await(t, `(http://\S+)\n`, u.start(u.command(npmBin("node"), here("testdata/model.mjs"))).String)
	u.env = append(u.env, "ANTHROPIC_API_KEY=test-key-one", "ANTHROPIC_BASE_URL="+url, "OPENAI_API_KEY=test-key-two", "OPENAI_BASE_URL="+url+"/v1")
	return u
}

func chatField(document string, path ...string) string {
	return rawjson.Text(rawjson.Get(rawjson.Value(document), path...))
}

func TestChatSearchesAsksCallsScriptsAndReads(t *testing.T) {
	for _, api := range []string{"anthropic", "openai"} {
		t.Run(api, func(t *testing.T) {
			u := chatUser(t)
			u.configure(`{"mcpServers": {"files": {"command": "mcp-server-filesystem", "args": ["${workspaceFolder}"], "exposure": "deferred"}}}`)
			u.run("tools", "files") // a first run does not wait for a slow server's catalogue
			filler := strings.Repeat("nothing to see on this line\n", 5000)
			u.write("large.txt", filler+"the needle is 4711\n"+filler)
			order := strings.Join([]string{
				`do search_tools {"query": "write a file"}`,
				`files__write_file {"path": "note.txt", "content": "large.txt"}`,
				`run_code {"code": "const read = tools.files__read_text_file; const note = await read({path: 'note.txt'}); return (await read({path: note.content[0].text})).structuredContent"}`,
				`read_result {"handle": "<<r_[a-z2-7]{10}>>", "jq": ".content", "grep": "needle"}`,
			}, " then ")
			u.write("order.txt", order)

			screen := chatScreen{u.terminal(100, 40)}
			screen.run(`toolpost ask --model ` + api + `/mock "$(cat order.txt)"`)
			screen.expect(`Run files.write_file\?`)
			if _, err := os.Stat(filepath.Join(u.workspace, "note.txt")); err == nil {
				t.Fatal("the file was written before the approval")
			}
			screen.press("1", "Enter")
			wantText(t, screen.expect(`(?s).*status=\d`), "Finally:", "the needle is 4711", "status=0")
			wantText(t, u.run("conversations", "show", strings.Fields(strings.Split(u.run("conversations", "list"), "\n")[1])[0]),
				"call to search_tools", "Successfully wrote", "All of it is saved")
		})
	}
}

func TestChatDrivesABrowser(t *testing.T) {
	page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><title>Counter</title><button onclick="this.textContent = 'Pressed ' + 6 * 7">Press me</button>`)
	}))
	defer page.Close()
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	u := chatUser(t)
	u.configure(`{"model": "anthropic/mock", "mcpServers": {"web": {"command": "playwright-mcp", "permission": "allow", "exposure": "direct",
		"args": ["--headless", "--isolated", "--no-sandbox", "--executable-path", %q, "--allowed-origins", %q]}}}`, browser, page.URL)
	u.run("tools", "web") // a first run does not wait for a slow server's catalogue
	answer := u.run("ask", "--json", fmt.Sprintf(`do web__browser_navigate {"url": %q} then web__browser_snapshot {}`, page.URL)+
		` then web__browser_click {"target": "<<Press me. .ref=(\w+)>>"} then web__browser_take_screenshot {"type": "png", "scale": "css"} then web__browser_snapshot {}`)
	wantText(t, answer, `"images":1`, "Pressed 42")
	if strings.Contains(answer, `"is_error"`) {
		t.Errorf("a call failed: %s", answer)
	}
}

func TestChatSurvivesAKilledDaemon(t *testing.T) {
	u := chatUser(t)
	u.configure(`{"model": "openai/mock", "mcpServers": {"all": {"command": "mcp-server-everything", "permission": "allow"}}}`)
	u.run("tools", "all")
	screen := chatScreen{u.terminal(80, 24)}
	screen.run("toolpost chat")
	screen.expect("1 server")
	screen.enter(`do all__trigger-long-running-operation {"duration": 600, "steps": 3000}`)
	screen.expect(`▸ \d+/3000`)
	screen.enter("kept for later")
	screen.expect("queued › kept for later")

	var daemon struct {
		PID int `json:"pid"`
	}
	if err := rawjson.Decode([]byte(u.run("daemon", "status", "--json")), &daemon); err != nil || daemon.PID <= 0 {
		t.Fatalf("no daemon: %v", err)
	}
	if err := syscall.Kill(daemon.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	screen.expect(`(?s)the run was interrupted.*queued › kept for later`)
	screen.leave()
	screen.run("toolpost chat --resume")
	screen.expect(`(?s)no result.*the run was interrupted.*queued › kept for later`)
	screen.enter("and now")
	screen.expect(`(?s)You said: kept for later.*You said: and now`)
	screen.leave()

	id := strings.Fields(strings.Split(u.run("conversations", "list"), "\n")[1])[0]
	if shown := u.run("conversations", "show", id); strings.Count(shown, "call to ") != 1 || strings.Contains(shown, "result of") {
		t.Errorf("the call was not left as it was:\n%s", shown)
	}
}

func TestAskReadsAPipeAndEndsItsRunWithItsOutput(t *testing.T) {
	u := chatUser(t)
	u.configure(`{"model": "openai/mock", "mcpServers": {"all": {"command": "mcp-server-everything", "permission": "allow"}}}`)
	u.run("tools", "all")
	wantText(t, u.finish(u.command("sh", "-c", "echo piped | toolpost ask about this -")).stdout, "You said: about this\n\npiped")

	reader, closed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ask := u.command(toolpost, "ask", "talk on")
	ask.Stdout = closed
	if err := errors.Join(reader.Close(), ask.Start(), closed.Close()); err != nil {
		t.Fatal(err)
	}
	if wait(ask) == nil {
		t.Error("ask succeeded with nowhere to write")
	}
	id := strings.Fields(strings.Split(u.run("conversations", "list"), "\n")[1])[0]
	await(t, `"stop_reason":"cancelled"`, func() string { return u.run("conversations", "show", id, "--json") })
}
