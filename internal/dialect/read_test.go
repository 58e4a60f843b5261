package dialect

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolpost/toolpost/internal/fault"
)

type sample struct {
	dialect, path string
	data, want    []byte
}

func samples(t testing.TB) (all []sample) {
	paths, _ := filepath.Glob("testdata/samples/*/*")
	for _, path := range paths {
		if !strings.HasSuffix(path, ".want.json") {
			want := strings.TrimSuffix(path, filepath.Ext(path)) + ".want.json"
			all = append(all, sample{filepath.Base(filepath.Dir(path)), path, readFile(t, path), readFile(t, want)})
		}
	}
	return all
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v in %s", err, data)
	}
	return value
}

// checkServers wants exactly the servers in want, each with at least its fields. A null field must be absent.
func checkServers(t *testing.T, found Found, wantJSON []byte) {
	t.Helper()
	want := map[[2]string]map[string]any{}
	for name, fields := range decode[map[string]map[string]any](t, wantJSON) {
		if name != "projects" {
			want[[2]string{"", name}] = fields
			continue
		}
		for project, servers := range fields {
			for name, fields := range servers.(map[string]any) {
				want[[2]string{project, name}] = fields.(map[string]any)
			}
		}
	}
	if len(found.Servers) != len(want) {
		t.Errorf("got %d servers, want %d; skipped %v", len(found.Servers), len(want), found.Skipped)
	}
	for _, server := range found.Servers {
		fields, ok := want[[2]string{server.Project, server.Name}]
		if !ok {
			t.Errorf("unexpected server %q", server.Name)
		}
		data, _ := json.Marshal(server.Entry)
		got := decode[map[string]any](t, data)
		for key, value := range fields {
			if !reflect.DeepEqual(got[key], value) {
				t.Errorf("%s.%s = %v, want %v", server.Name, key, got[key], value)
			}
		}
	}
}

func TestSamplesHoweverTheyAreSaved(t *testing.T) {
	covered := map[string]bool{}
	for _, s := range samples(t) {
		covered[s.dialect] = true
		clean := bytes.ReplaceAll(bytes.TrimPrefix(s.data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)
		for name, data := range map[string][]byte{
			"as is":    s.data,
			"notepad":  append([]byte("\ufeff"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...),
			"web page": bytes.ReplaceAll(clean, []byte(" "), []byte("\u00a0")),
			"old Mac":  bytes.ReplaceAll(clean, []byte("\n"), []byte("\r")),
			"utf-16":   utf16,
			"markdown": fmt.Appendf(nil, "Install it:\n```sh\nnpm i\n```\nThen add:\n\n```text\n%s\n```\nDone.\n", clean),
		} {
			t.Run(s.path+"/"+name, func(t *testing.T) {
				found, err := Read(data, Options{Dialect: s.dialect, Path: s.path})
				if err != nil {
					t.Fatal(err)
				}
				checkServers(t, found, s.want)
			})
		}
	}
	if len(covered) != len(Names()) {
		t.Errorf("samples cover %d of %d dialects", len(covered), len(Names()))
	}
}

func TestDialectIsToldFromContent(t *testing.T) {
	for _, s := range samples(t) {
		if found, err := Read(s.data, Options{}); err != nil || found.Dialect != s.dialect {
			t.Errorf("%s: read as %q, error %v", s.path, found.Dialect, err)
		}
	}
}

func TestDialectIsToldFromPath(t *testing.T) {
	for path, want := range map[string]string{
		"/w/.cursor/mcp.json": "cursor", "/w/.vscode/mcp.json": "vscode", "/w/.mcp.json": "claude-code",
		"/old/.gemini/settings.json": "gemini", "/d/claude_desktop_config.json": "claude-desktop",
		"/w/.continue/mcpServers/db.json": "continue", "/w/config.toml": "",
	} {
		if got := dialectOfPath(filepath.FromSlash(path), nil); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
}

func notes(found Found) string {
	all := slices.Clone(found.Warnings)
	for _, server := range found.Servers {
		all = append(all, server.Warnings...)
		for _, secret := range server.Secrets {
			all = append(all, "secret "+secret.Name+": "+secret.Description)
		}
	}
	for _, skipped := range found.Skipped {
		all = append(all, "skipped "+skipped.Name+": "+skipped.Reason)
	}
	return strings.Join(all, "\n")
}

func TestRead(t *testing.T) {
	for _, c := range []struct {
		name, dialect, text, want string
		notes                     []string // nil for none at all
	}{
		{"bare fragment", "", `"a": {"command": "x"},`, `{"a": {"command": "x"}}`, nil},
		{"fragment with its key", "", "// add\n\"mcpServers\": {\"a\": {\"url\": \"wss://h\"}}", `{"a": {"type": "ws"}}`, nil},
		{"nameless snippet", "", `{"command": "x"}`, `{}`, []string{"no name"}},
		{"no servers", "claude-code", `{"statusLine": {"type": "command", "command": "x"}}`, `{}`, nil},
		{"empty file", "zed", "// nothing\n", `{}`, nil},
		{"wrong dialect", "cursor", `{"v": 1, "servers": {"a": {"command": "x"}}}`, `{}`, []string{"--from vscode"}},
		{"keywords in another case", "cursor", `{"MCPServers": {"a": {"Type": "Streamable_HTTP", "URL": "https://h/sse", "Disabled": "True"}}}`,
			`{"a": {"type": "http", "enabled": false}}`, nil},
		{"bad entries do not stop the rest", "cursor", `{"mcpServers": {"a": 1, "b": {}, "c": {"command": "x"}, "d": {"url": "unix:///s"}}}`,
			`{"c": {}}`, []string{"a: it is not an object", "b: it has no command", "unix://"}},
		{"repeated name", "cursor", `{"mcpServers": {"a": {"command": "x"}, "a": {"command": "y"}}}`, `{"a": {"command": "y"}}`, []string{"same name"}},
		{"own entry", "cursor", `{"mcpServers": {"a": {"command": "C:\\bin\\Toolpost.exe", "args": ["serve"]}, "b": {"command": "sh", "args": ["-c", "toolpost serve"]}}}`,
			`{}`, []string{"a: it is toolpost itself", "b: it is toolpost itself"}},
		{"inert text stays inert", "claude-desktop", `"a": {"command": "x", "args": ["${A}"], "env": {"B": "${cmd:id}", "C": "${C}", "D": "${D:-${file:/k}}"}}`,
			`{"a": {"args": ["$${A}"], "env": {"B": "$${cmd:id}", "C": "${C}", "D": "$${D:-$${file:/k}}"}}}`, []string{"${cmd:id} is kept as plain text"}},
		{"escapes do not join into an expression", "anyy", `"a": {"command": "x", "env": {"A": "$${cmd:id}", "B": "$$$V"}}`,
			`{"a": {"env": {"A": "$${cmd:id}", "B": "${V}"}}}`, []string{"a $ just before ${V}"}},
		{"docker passes variables", "cursor", `"a": {"command": "docker", "args": ["run", "-e", "A", "-e", "B", "-e", "C=1", "--env=D", "i"], "env": {"B": "1"}}`,
			`{"a": {"inheritEnv": ["A", "D"]}}`, nil},
		{"numbers as spelt in JSON", "cursor", `"a": {"command": "x", "args": [1.10, true, null, ""]}`, `{"a": {"args": ["1.10", "true", ""]}}`, nil},
		{"numbers as spelt in TOML", "codex", "[mcp_servers.\"a.b\"]\ncommand = 'x'\nargs = [1.10, 1.1]\nenv = { V = 2.50 }", `{"a.b": {"args": ["1.10", "1.1"], "env": {"V": "2.50"}}}`, nil},
		{"YAML merges", "goose", "base: &b {cmd: x, timeout: 1, envs: {V: 1.10}}\nextensions:\n  a:\n    <<: *b\n    timeout: 2\n",
			`{"a": {"command": "x", "timeoutMs": 2000, "env": {"V": "1.10"}}}`, nil},
		{"timeout without a unit", "cursor", `"a": {"command": "x", "timeout": 30}`, `{"a": {"timeoutMs": null}}`, []string{"timeout was not carried"}},
		{"timeout in old units", "zed", `{"context_server_timeout": 5000, "context_servers": {"a": {"command": "x"}}}`, `{"a": {"callTimeoutMs": 5000}}`, []string{"as milliseconds"}},
		{"empty allow-list", "codex", "[mcp_servers.a]\ncommand = 'x'\nenabled_tools = []", `{"a": {"disabledTools": ["*"]}}`, nil},
		{"one tool asks", "codex", "[mcp_servers.a]\ncommand = 'x'\ndefault_tools_approval_mode = 'approve'\ntools.rm.approval_mode = 'prompt'",
			`{"a": {"permission": "ask"}}`, []string{"tools.rm"}},
		{"spaces around a tool", "windsurf", `"a": {"command": "x", "disabledTools": [" rm "]}`, `{"a": {"disabledTools": ["rm"]}}`, nil},
		{"sandbox", "vscode", `{"servers": {"a": {"command": "x", "sandboxEnabled": true}}}`, `{"a": {"enabled": false}}`, []string{"sandboxEnabled"}},
		{"unreadable switch", "cline", `"a": {"command": "x", "disabled": "maybe"}`, `{"a": {"enabled": false}}`, []string{"neither true nor false"}},
		{"old settings", "vscode", `{"mcp": {"inputs": [{"id": "k", "description": "The key"}], "servers": {"a": {"command": "x", "args": ["${input:k}"]}}}}`,
			`{"a": {"args": ["${secret:k}"]}}`, []string{"secret k: The key"}},
		{"percent signs", "gemini", `"a": {"command": "x", "env": {"A": "%TEMP%", "B": "caf%C3%A9"}}`, `{"a": {"env": {"A": "${TEMP}", "B": "caf%C3%A9"}}}`, nil},
		{"saved sign-in", "cline", `"a": {"url": "https://h", "oauth": {"clientId": "c", "tokens": {"access": "t"}}}`, `{"a": {"oauth": null}}`, []string{"toolpost login"}},
		{"plain http", "cursor", `"a": {"url": "http://nas:8/mcp"}, "b": {"url": "http://localhost:${env:PORT}/mcp"}`,
			`{"a": {"allowInsecure": true}, "b": {"allowInsecure": null}}`, []string{"not encrypted"}},
		{"rules elsewhere", "opencode", `{"tools": {"wiki_*": false}, "mcp": {"wiki": {"type": "local", "command": ["x"]}}}`, `{"wiki": {}}`, []string{"tools.wiki_*: false"}},
		{"nameless items", "continue", `{"experimental": {"modelContextProtocolServers": [{"transport": {"type": "stdio", "command": "x"}}]}}`, `{"server-1": {"command": "x"}}`, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			found, err := Read([]byte(c.text), Options{Dialect: c.dialect})
			if err != nil {
				t.Fatal(err)
			}
			checkServers(t, found, []byte(c.want))
			got := notes(found)
			if c.notes == nil && got != "" || slices.ContainsFunc(c.notes, func(note string) bool { return !strings.Contains(got, note) }) {
				t.Errorf("notes:\n%s\nwant %q", got, c.notes)
			}
		})
	}
}

func TestBadInputIsRefusedWithAHint(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 8))
	}
	for name, text := range map[string]string{
		"cut short": `{"mcpServers": {"a": `, "prose": "just words", "bad TOML": "[a]\nb = ", "not UTF-8": "{\"\xff\": 1}",
		"aliases": bomb, "deep JSON": `{"a":` + strings.Repeat("[", 1e5), "deep TOML": "a = " + strings.Repeat("[", 1e4),
	} {
		if _, err := Read([]byte(text), Options{}); !fault.Is(err, fault.Config) || fault.From(err).Hint == "" {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := Read(nil, Options{Dialect: "codx"}); err == nil || !strings.Contains(fault.From(err).Hint, "codex") {
		t.Errorf("misspelt dialect: got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.data, uint8(slices.Index(Names(), s.dialect)))
	}
	for dialect := range Names() {
		f.Add([]byte(`{"mcpServers": {"a": {"command": "''"}, "b": {"command": ["", "x"]}}}`), uint8(dialect))
	}
	f.Fuzz(func(t *testing.T, data []byte, dialect uint8) {
		found, _ := Read(data, Options{Dialect: Names()[int(dialect)%len(Names())]})
		for _, server := range found.Servers {
			if entry := server.Entry; entry.Type == "" || (entry.Command == "") == (entry.URL == "") {
				t.Errorf("%q cannot connect: %+v", server.Name, entry)
			}
		}
	})
}
