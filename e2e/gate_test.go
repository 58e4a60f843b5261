//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestServersQuestionsInATerminal(t *testing.T) {
	u := newUser(t)
	u.configure(`{"mcpServers": {"every": {"command": "mcp-server-everything"}}}`)
	u.write("browser", "#!/bin/sh\necho \"$1\" >> "+filepath.Join(u.workspace, "opened")+"\n")
	if err := os.Chmod(filepath.Join(u.workspace, "browser"), 0o700); err != nil {
		t.Fatal(err)
	}
	u.env = append(u.env, "BROWSER="+filepath.Join(u.workspace, "browser"))
	screen := u.terminal(120, 200)

	screen.run("toolpost call every.trigger-elicitation-request")
	for _, step := range [][2]string{
		{`"every" asks:\s+Please provide.*\nFill in its form of 13 fields`, "y"},
		{`name \(`, ""}, {`an answer is required\nname \(`, "Ada Lovelace"}, {`check \(`, "y"}, {`firstLine \(`, "Once."},
		{`email \(`, "ada"}, {`must be like name@example.com\nemail \(`, "ada@example.com"}, {`homepage \(`, ""}, {`birthdate \(`, "1815-12-10"},
		{`integer \(`, "101"}, {`100.*\ninteger \(`, "7"}, {`number \(`, ""},
		{`untitledSingleSelectEnum \(`, "joey"}, {`untitledMultipleSelectEnum \(`, "2, 4"},
		{`\ntitledSingleSelectEnum \(`, "3"}, {`\ntitledMultipleSelectEnum \(`, ""}, {`legacyTitledEnum \(`, "Dogs"},
		{`Send these answers`, "y"},
	} {
		screen.reply(step[0], step[1])
	}
	sent := strings.Join(strings.Fields(screen.await(`(?s)Raw result(.*)status=0`)), "")
	wantText(t, sent, `"name":"AdaLovelace","check":true,"firstLine":"Once.","email":"ada@example.com","birthdate":"1815-12-10","integer":7,"number":3.14`,
		`"Joey"`, `["Piano","Drums"]`, `"hero-3"`, `["fish-1"]`, `"pet-2"`)

	opened := func() string {
		links, _ := os.ReadFile(filepath.Join(u.workspace, "opened"))
		return string(links)
	}
	screen.run("toolpost call every.trigger-url-elicitation url=https://pay.example.com/refused")
	screen.reply(`URL: +https://pay.example.com/refused\nHost: pay.example.com\nOpen it`, "n")
	screen.await(`(?s)User declined.*status=0`)
	screen.run("toolpost call every.trigger-url-elicitation url=https://pay.example.com/agreed")
	screen.reply(`agreed\nHost: pay.example.com\nOpen it`, "y")
	screen.await(`(?s)User completed.*status=0`)
	await(t, `\Ahttps://pay.example.com/agreed\n\z`, opened)

	// Ctrl-C ends a form, and the server goes on.
	screen.run("toolpost call every.trigger-elicitation-request")
	screen.await(`Fill in its form`)
	screen.press("C-c")
	screen.await(`may have run`)
	wantText(t, u.run("call", "every.echo", "message=still here"), "still here")
}

func TestApprovalsInATerminal(t *testing.T) {
	u := newUser(t)
	u.configure(`{"mcpServers": {"files": {"command": "mcp-server-filesystem", "args": [%q], "permission": "ask"}}}`, u.workspace)
	made := func(name string, want bool) {
		t.Helper()
		if _, err := os.Stat(filepath.Join(u.workspace, name)); (err == nil) != want {
			t.Fatalf("%s should exist: %v, but: %v", name, want, err)
		}
	}
	makeFolder := func(name string) outcome { return u.try("call", "files.create_directory", "path="+name) }
	screen := u.terminal(120, 50)

	screen.run("toolpost call files.create_directory path=refused")
	screen.reply(`(?s)Run files.create_directory\?.*"path": "refused".*Allow it`, "n")
	screen.await(`status=3`)
	screen.run("toolpost call files.create_directory path=refused --no-daemon")
	screen.await(`Allow it`)
	screen.press("C-c")
	screen.await(`did not run`)
	made("refused", false)
	screen.run("toolpost call files.create_directory path=once")
	screen.reply(`Allow it`, "o")
	screen.await(`status=0`)
	made("once", true)

	// A caller with no terminal waits for someone who has one.
	waiting := func(name string) string {
		return await(t, `toolpost approve (\w+)`, func() string { return makeFolder(name).stderr })
	}
	screen.run("toolpost approve " + waiting("later"))
	screen.reply(`(?s)"path": "later".*Allow this call, once`, "y")
	screen.await(`status=0`)
	made("later", false)
	if first, second := makeFolder("later"), makeFolder("later"); first.status != 0 || second.status != 3 {
		t.Fatalf("an approval for one call gave %+v and then %+v", first, second)
	}

	screen.run("toolpost approve --always " + waiting("any"))
	screen.reply(`from now on`, "y")
	screen.await(`status=0`)
	makeFolder("other")
	made("other", true)
	u.run("approvals", "revoke", await(t, `(?s)ALWAYS.*\n(\w+) +files.create_directory`, func() string { return u.run("approvals") }))
	makeFolder("revoked")
	made("revoked", false)
}

func TestServersQuestionsThroughServe(t *testing.T) {
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		t.Run(version, func(t *testing.T) {
			u := newUser(t)
			u.configure(`{"mcpServers": {"every": {"command": "mcp-server-everything"}}}`)
			host, err := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, &mcp.ClientOptions{
				Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{
					Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{},
				}},
				ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					if r.Params.URL == "https://pay.example.com/" {
						return &mcp.ElicitResult{Action: "accept"}, nil
					}
					return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "Ada"}}, nil
				},
			}).Connect(t.Context(), &mcp.CommandTransport{Command: u.command(toolpost, "serve")}, &mcp.ClientSessionOptions{ProtocolVersion: version})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = host.Close() }()
			call := func(name, arguments string) string {
				result, err := host.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
				if err != nil {
					t.Fatal(err)
				}
				text, _ := json.Marshal(result)
				return string(text)
			}
			wantText(t, call("every__trigger-elicitation-request", "{}"), "- Name: Ada")
			wantText(t, call("every__trigger-url-elicitation", `{"url": "https://pay.example.com/"}`), "User completed")
			if trail := u.run("audit"); strings.Count(trail, "accepted") != 2 {
				t.Errorf("the trail lacks the two answers:\n%s", trail)
			}
		})
	}
}

// The script is the example in the manual.
func TestScriptJoinsFilesAndMemory(t *testing.T) {
	u := newUser(t)
	u.configure(`{"mcpServers": {
		"files": {"command": "mcp-server-filesystem", "args": ["${workspaceFolder}"]},
		"memory": {"command": "mcp-server-memory", "env": {"MEMORY_FILE_PATH": %q}}}}`, filepath.Join(u.home, "memory.jsonl"))
	manual, err := os.ReadFile(here("../docs/scripts.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, script, _ := strings.Cut(string(manual), "```js\n")
	script, _, _ = strings.Cut(script, "```")
	u.write("remember.js", script)
	u.write("docs/tides.md", "# Tides\nTwice a day.\n")
	u.write("docs/winds.md", "# Winds\n")
	u.write("docs/other.txt", "Not Markdown\n")

	wantText(t, u.run("run", "remember.js", "--args", `{"folder": "docs"}`), `{"stored":2}`)
	wantText(t, u.run("call", "memory.read_graph", "--data"), "tides.md", `["# Tides"]`, `["# Winds"]`)
	wantText(t, u.run("types", "files"), "files__read_text_file(args: {", "Promise<ToolResult<{ content: string }>>")
}
