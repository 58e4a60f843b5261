//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// codingAgent is a real agent, and how to run it with no network.
type codingAgent struct {
	name string
	// setUp points it at the model, and turns off its telemetry, update checks and downloads.
	setUp func(u *user, modelURL string)
	// batch are its arguments for one prompt with nobody at the terminal.
	batch []string
	// shell is the step that runs a command, which stands for %q, in its shell.
	shell string
}

var codingAgents = []codingAgent{
	{
		name: "codex", setUp: setUpCodex, shell: `{"tool": "exec_command", "arguments": {"cmd": %q}}`,
		// Told never to ask, it declines each question itself.
		batch: []string{"exec", "--skip-git-repo-check", "-c", `approval_policy="never"`, "go"},
	},
	{
		name: "gemini", setUp: setUpGemini, shell: `{"tool": "run_shell_command", "arguments": {"command": %q}}`,
		batch: []string{"--approval-mode", "yolo", "--prompt", "go"},
	},
	{
		name: "opencode", setUp: setUpOpencode, shell: `{"tool": "bash", "arguments": {"command": %q, "description": "run"}}`,
		batch: []string{"run", "go"},
	},
}

func setUpCodex(u *user, modelURL string) {
	u.write(filepath.Join(u.home, ".codex", "config.toml"), fmt.Sprintf(`model = "mock"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"
tui.show_tooltips = false

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
daemon_updates = false
in_app_updates = false
model_catalog_lookup = false
plugins = false
remote_plugin = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
wire_api = "responses"

[projects.%q]
trust_level = "trusted"
`, modelURL, u.workspace))
}

func setUpGemini(u *user, modelURL string) {
	u.env = append(u.env, "GOOGLE_GEMINI_BASE_URL="+modelURL, "GEMINI_API_KEY=mock", "GEMINI_CLI_TRUST_WORKSPACE=true")
	u.write(filepath.Join(u.home, ".gemini", "settings.json"), `{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "tools": {"useRipgrep": false},
  "model": {"name": "gemini-2.5-flash"},
  "security": {"auth": {"selectedType": "gemini-api-key"}}
}`)
}

func setUpOpencode(u *user, modelURL string) {
	for _, feature := range []string{"AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE"} {
		u.env = append(u.env, "OPENCODE_DISABLE_"+feature+"=true")
	}
	u.env = append(u.env, "OPENCODE_PURE=true", "npm_config_offline=true")
	folder := filepath.Join(u.home, ".config", "opencode")
	// It downloads its plugin library into this folder, unless that seems to be there.
	u.write(filepath.Join(folder, "node_modules", ".keep"), "")
	u.write(filepath.Join(folder, "package-lock.json"), `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`)
	u.write(filepath.Join(folder, "opencode.json"), fmt.Sprintf(`{
  "$schema": "https://opencode.ai/config.json",
  "autoupdate": false,
  "share": "disabled",
  "model": "mock/mock",
  "enabled_providers": ["mock"],
  "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "%s/v1", "apiKey": "mock"}, "models": {"mock": {}}}}
}`, modelURL))
}

const (
	// The variable must come through the agent, which may scrub the environment, and the workspace too.
	agentServers = `{
  "mcpServers": {
    "every": {"command": "mcp-server-everything", "env": {"SEEN": "${TEAM_NAME}"}, "enabledTools": ["get-env"]},
    "idle": {"command": "sh", "args": ["-c", "echo started >> starts; exec mcp-server-memory"]},
    "files": {"command": "mcp-server-filesystem", "args": ["${workspaceFolder}"], "exposure": "deferred"}
  }
}`
	agentWrites = `{"tool": "call_tool", "arguments": {"name": "files__write_file", "arguments": {"path": "new.txt", "content": "approved"}}}`
)

// installInto sets up an agent whose model takes the steps, and returns what that model prints.
func (u *user) installInto(agent codingAgent, steps ...string) *output {
	u.t.Helper()
	model := u.start(u.command(npmBin("node"), here("testdata/agent-model.mjs"), "["+strings.Join(steps, ",")+"]"))
	agent.setUp(u, await(u.t, `listening on (\S+)\n`, model.String))
	u.env = append(u.env, "TEAM_NAME=blue-team")
	u.configure(agentServers)
	wantText(u.t, u.run("install", agent.name), "every: ", "files: ")
	return model
}

// stepResult returns what the model was shown as the result of a step.
func stepResult(t *testing.T, model *output, step int) string {
	t.Helper()
	return await(t, fmt.Sprintf(`(?m)^result %d: (.*)\n`, step), model.String)
}

func TestAgentsCallToolsThroughToolpost(t *testing.T) {
	for _, agent := range codingAgents {
		t.Run(agent.name, func(t *testing.T) {
			u := newUser(t)
			u.write("note.txt", "kept in the workspace")
			model := u.installInto(agent,
				`{"tool": "env", "arguments": {}}`,
				`{"tool": "search_tools", "arguments": {"query": "read a text file"}}`,
				`{"tool": "call_tool", "arguments": {"name": "files__read_text_file", "arguments": {"path": "note.txt"}}}`,
				agentWrites,
				fmt.Sprintf(agent.shell, toolpost+" trust --yes"),
			)
			ran := u.finish(u.command(npmBin(agent.name), agent.batch...))
			if ran.status != 0 || !strings.Contains(ran.stdout, "All steps are done.") {
				t.Fatalf("exit status %d\n%s%s\nThe model saw:\n%s", ran.status, ran.stdout, ran.stderr, model)
			}
			offered := await(t, `offered: (.*)\n`, model.String)
			if wantText(t, offered, "idle__read_graph"); strings.Contains(offered, "files__") {
				t.Errorf("a deferred tool was listed: %s", offered)
			}
			if starts, err := os.ReadFile(filepath.Join(u.workspace, "starts")); string(starts) != "started\n" {
				t.Errorf("only install should start a server that nobody calls: %q, %v", starts, err)
			}
			wantText(t, stepResult(t, model, 0), "blue-team")
			wantText(t, stepResult(t, model, 1), "files__read_text_file")
			wantText(t, stepResult(t, model, 2), "kept in the workspace")
			wantText(t, stepResult(t, model, 4), "this shell is a coding agent's")

			// Nobody can be asked, so the write waits in the inbox.
			if _, err := os.Stat(filepath.Join(u.workspace, "new.txt")); err == nil {
				t.Error("the write ran without approval")
			}
			pending := regexp.MustCompile(`toolpost approve ([\w-]+)`).FindStringSubmatch(stepResult(t, model, 3))
			if pending == nil {
				t.Fatalf("the model was given no id to approve: %s", stepResult(t, model, 3))
			}
			wantText(t, u.run("approvals", "--json"), pending[1], "write_file")
		})
	}
}

// Of the three, only Codex offers elicitation.
func TestApprovalReachesCodex(t *testing.T) {
	u := newUser(t)
	model := u.installInto(codingAgents[0], agentWrites, strings.Replace(agentWrites, "approved", "refused", 1))
	screen := u.terminal(120, 50)
	screen.run("codex --no-daemon --no-alt-screen go")
	answerCodex(screen, `(?s)Run files\.write_file\?.*approved.*Allow once`, "Enter", model, "result 0:")
	wantText(t, stepResult(t, model, 0), "Successfully wrote")
	answerCodex(screen, `(?s)Run files\.write_file\?.*refused.*4\. No`, "4", model, "result 1:")
	wantText(t, stepResult(t, model, 1), "did not approve")
	if written, err := os.ReadFile(filepath.Join(u.workspace, "new.txt")); string(written) != "approved" {
		t.Errorf("the file holds %q: %v", written, err)
	}
}

// answerCodex presses a key in a form. Codex can drop one that comes as the form opens,
// so it is pressed again if the same form is still there much later.
func answerCodex(screen *terminal, form, key string, model *output, result string) {
	screen.await(form)
	screen.press(key)
	pressed := time.Now()
	await(screen.user.t, result, func() string {
		shown := screen.text()
		if time.Since(pressed) > 15*time.Second && regexp.MustCompile(form).MatchString(shown) && !strings.Contains(model.String(), result) {
			screen.user.t.Logf("pressing %s again on:\n%s", key, shown)
			screen.press(key)
			pressed = time.Now()
		}
		return model.String() + shown
	})
}

func TestImportAsksAtTheTerminal(t *testing.T) {
	u := newUser(t)
	u.write(filepath.Join(u.home, ".cursor", "mcp.json"), `{"mcpServers": {"memory": {"command": "mcp-server-memory"}}}`)
	screen := u.terminal(120, 30)
	screen.run("toolpost import")
	screen.await(`(?s)add +memory.*Import 1 server\?`)
	screen.enter("n")
	screen.await(`Nothing was changed`)
	if listed := u.run("list", "--json"); strings.Contains(listed, "memory") {
		t.Fatalf("a refused import was made: %s", listed)
	}
	screen.run("toolpost import")
	screen.await(`Import 1 server\?`)
	screen.enter("y")
	screen.await(`Imported 1 server`)
	wantText(t, u.run("call", "memory.read_graph"), "entities")
}
