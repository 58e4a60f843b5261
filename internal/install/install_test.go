package install

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect"
	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

// machine is a home folder with toolpost and one host in it.
type machine struct {
	*testing.T
	Options
}

func newMachine(t *testing.T, client string) *machine {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	env := environ.Env{"HOME": root, "USERPROFILE": root, "TOOLPOST_HOME": filepath.Join(root, "profile")}
	dirs, _ := home.Find(env)
	m := &machine{t, Options{Client: client, Source: config.Source{Dirs: dirs, Env: env, Dir: filepath.Join(root, "shop")}}}
	m.Executable = filepath.Join(root, "my bin", "toolpost")
	m.write(m.Executable, "")
	m.write(filepath.Join(m.Source.Dir, ".git", "HEAD"), "")
	if client == "anyy" {
		m.File = filepath.Join(root, "anyy", "config.yaml")
	}
	return m
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (m *machine) write(path, text string) {
	if err := home.Write(path, []byte(text), 0o600); err != nil {
		m.Fatal(err)
	}
}

func (m *machine) path() string      { return must(findTarget(m.Options)).path }
func (m *machine) text() string      { return string(must(os.ReadFile(m.path()))) }
func (m *machine) install() Report   { return must(Install(m.Context(), m.Options)) }
func (m *machine) uninstall() Report { return must(Uninstall(m.Context(), m.Options)) }

func (m *machine) entry() (client, *tree.Node) {
	t, doc, err := must(findTarget(m.Options)).open([]byte(m.text()))
	if err != nil {
		m.Fatal(err)
	}
	return t.client, doc.root.At(t.entryPath()...)
}

func (m *machine) servers() (all []string) {
	for _, server := range must(dialect.ReadFile(m.path(), m.Client, m.Source.Env)).Servers {
		all = append(all, server.Project+server.Name+server.Entry.Command+server.Entry.URL)
	}
	slices.Sort(all)
	return all
}

// eachSample runs a test on every host with a real file of its kind, as saved on Unix and on Windows.
func eachSample(t *testing.T, test func(m *machine, original string)) {
	for _, path := range must(filepath.Glob("../dialect/testdata/samples/*/*")) {
		client := filepath.Base(filepath.Dir(path))
		if strings.HasSuffix(path, ".want.json") || client == "anyy" && tree.FormatOf(path) == tree.JSON {
			continue
		}
		unix := strings.ReplaceAll(strings.TrimPrefix(string(must(os.ReadFile(path))), byteOrderMark), "\r\n", "\n")
		for name, text := range map[string]string{"unix": unix, "windows": byteOrderMark + strings.ReplaceAll(unix, "\n", "\r\n")} {
			t.Run(client+"/"+filepath.Base(path)+"/"+name, func(t *testing.T) {
				m := newMachine(t, client)
				m.write(m.path(), text)
				test(m, text)
			})
		}
	}
}

func isSubsequence(part, whole string) bool {
	for i := range len(whole) {
		if part != "" && part[0] == whole[i] {
			part = part[1:]
		}
	}
	return part == ""
}

func TestInstallOnlyAddsAndUninstallOnlyRemoves(t *testing.T) {
	eachSample(t, func(m *machine, original string) {
		before := m.servers()
		if report := m.install(); string(must(os.ReadFile(report.Backup))) != original {
			m.Error("the backup differs from the original")
		}
		c, entry := m.entry()
		if words := c.words(entry); !slices.Equal(words[:4], []string{m.Executable, "serve", "--client", m.Client}) {
			m.Errorf("the entry runs %q", words)
		}
		text := m.text()
		if !isSubsequence(original, text) || !slices.Equal(m.servers(), before) ||
			strings.Contains(original, "\r") && strings.Count(text, "\r\n") != strings.Count(text, "\n") {
			m.Errorf("more than the entry changed:\n%s", text)
		}
		if m.install().Changed || len(Check(m.Source, m.Executable)) > 0 {
			m.Errorf("a fresh entry is stale: %v", Check(m.Source, m.Executable))
		}
		m.write(m.path(), text+" ") // so that the backup cannot be used
		if m.uninstall(); m.text() != original+" " && strings.TrimSpace(m.text()) != strings.TrimSpace(original) {
			m.Errorf("after uninstall:\n%s", m.text())
		}
	})
}

func TestMoveAndItsUndoing(t *testing.T) {
	eachSample(t, func(m *machine, original string) {
		// Only a server that can start is moved.
		for _, name := range regexp.MustCompile(`[A-Z][A-Z_]{2,}`).FindAllString(original, -1) {
			m.Env()[name] = cmp.Or(m.Env()[name], "https://h")
		}
		m.write(m.Source.Dirs.ConfigFile(), `{"providers": {"drive-login": {"api": "openai"}}}`)
		before := m.servers()
		m.Move = true
		if report := m.install(); len(report.Moved) != len(before) || len(m.servers()) > 0 {
			m.Fatalf("moved %v and left:\n%s", report.Moved, m.text())
		}
		if m.uninstall(); m.text() != original {
			m.Fatalf("after uninstall:\n%s", m.text())
		}
		m.install()
		m.write(m.path(), m.text()+"\n")
		if report := m.uninstall(); len(report.Restored) != len(before) || !slices.Equal(m.servers(), before) || strings.Contains(m.text(), "serve\"") {
			m.Fatalf("after an edit and uninstall:\n%s", m.text())
		}
	})
}

func TestMoveLeavesWhatToolpostDoesNotProvide(t *testing.T) {
	m := newMachine(t, "cursor")
	m.write(m.Source.Dirs.ConfigFile(), `{"mcpServers": {"clash": {"command": "mine"}, "looser": {"command": "l"}}}`)
	m.write(m.path(), `{"mcpServers": {"clash": {"command": "x"}, "looser": {"command": "l", "disabledTools": ["rm"]}, "new": {"command": "n"}}}`)
	m.Move = true
	if report := m.install(); !slices.Equal(report.Moved, []string{"new"}) || len(m.servers()) != 2 {
		t.Errorf("moved %v and left %v", report.Moved, m.servers())
	}
}

func TestAFileThatWasCreatedIsRemoved(t *testing.T) {
	for _, name := range Clients() {
		m := newMachine(t, name)
		m.install()
		if found := must(dialect.ReadFile(m.path(), name, m.Source.Env)); len(found.Skipped) != 1 || len(found.Servers) > 0 {
			t.Errorf("%s: import sees %+v", name, found)
		}
		m.uninstall()
		if _, err := os.Stat(m.path()); !errors.Is(err, fs.ErrNotExist) || m.uninstall().Changed {
			t.Errorf("%s: the file is still there", name)
		}
	}
}

func TestVariablesArriveByNameAndGoStale(t *testing.T) {
	for client, want := range map[string]string{"codex": `["DB_PASSWORD", "SHOP_A", "WIKI_TOKEN"`, "gemini": `"${DB_PASSWORD:-}"`, "cline": `"${env:SHOP_A}"`} {
		m := newMachine(t, client)
		m.install()
		m.Source.Env["DB_PASSWORD"], m.Source.Env["SHOP_A"] = "hunter2", "hunter2"
		m.write(m.Source.Dirs.ConfigFile(), `{"mcpServers": {
			"db": {"command": "x", "args": ["$${LITERAL}"], "env": {"P": "${DB_PASSWORD}"}, "inheritEnv": ["SHOP_*"]},
			"wiki": {"url": "https://w/mcp", "auth": {"bearerEnv": "WIKI_TOKEN"}}}}`)
		if problems := Check(m.Source, m.Executable); len(problems) != 1 || !strings.Contains(problems[0].Message, "DB_PASSWORD") {
			t.Errorf("%s: problems %v", client, problems)
		}
		m.install()
		text := strings.ReplaceAll(m.text(), `"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", `, "[")
		_, entry := m.entry()
		if !strings.Contains(text, want) || strings.Contains(text, "hunter2") || strings.Contains(text, "LITERAL") ||
			entry.At("env", "TOOLPOST_HOME").Value() != m.Source.Dirs.Config || len(Check(m.Source, m.Executable)) > 0 {
			t.Errorf("%s:\n%s", client, text)
		}
	}
}

func TestCheckSeesAMovedBinaryAndAnotherProfile(t *testing.T) {
	m := newMachine(t, "goose")
	m.install()
	if err := os.Remove(m.Executable); err != nil {
		t.Fatal(err)
	}
	delete(m.Source.Env, "TOOLPOST_HOME")
	m.Source.Dirs = must(home.Find(m.Source.Env))
	problems := Check(m.Source, m.Executable)
	if len(problems) != 2 || !strings.Contains(problems[0].Message, "no longer exists") || !strings.Contains(problems[1].Message, "unlike this shell") {
		t.Errorf("problems %v", problems)
	}
}

func TestInstallingAgainKeepsWhatTheUserAdded(t *testing.T) {
	m := newMachine(t, "codex")
	m.write(m.path(), "[mcp_servers.toolpost]\ncommand = '/old/toolpost'\nargs = ['serve', '--only', 'db']\ntool_timeout_sec = 900.0\n"+
		"[mcp_servers.toolpost.tools.x]\napproval_mode = 'prompt'\n\n# next\n[tui]\n")
	m.install()
	c, entry := m.entry()
	if !slices.Equal(c.words(entry), []string{m.Executable, "serve", "--only", "db", "--client", "codex"}) ||
		entry.At("tool_timeout_sec").Value() != "900.0" || entry.At("tools", "x") == nil || !strings.HasSuffix(m.text(), "\n\n# next\n[tui]\n") {
		t.Error(m.text())
	}
}

func TestAProjectFileSaysNothingOfThisMachine(t *testing.T) {
	for _, client := range []string{"claude-code", "codex", "cursor", "continue"} {
		m := newMachine(t, client)
		m.Project = true
		if report := m.install(); !strings.HasPrefix(report.File, m.Source.Dir) || strings.Contains(m.text(), filepath.Base(filepath.Dir(m.Env().Home()))) {
			t.Errorf("%s:\n%s", report.File, m.text())
		}
	}
}

func (m *machine) Env() environ.Env { return m.Source.Env }

func TestAnOverrideOfTheHostsFolderWins(t *testing.T) {
	m := newMachine(t, "codex")
	m.write(m.path(), "")
	m.Env()["CODEX_HOME"] = filepath.Join(m.Env().Home(), "other")
	if file := m.install().File; filepath.Dir(file) != m.Env()["CODEX_HOME"] {
		t.Error(file)
	}
}

func TestOddLayouts(t *testing.T) {
	for _, c := range []struct {
		client, text string
		refused      bool
	}{
		{"goose", "extensions: {} # none yet\nGOOSE_MODE: auto", false},
		{"goose", "---\n# top\nextensions:\nother: |\n  text\n", false},
		{"goose", "{}\n", false},
		{"glue", "mcp:\n    tool_policy:\n        deny:\n        - a__b\n# end\n", false},
		{"continue", "name: n\nmcpServers: []\n", false},
		{"continue", "mcpServers:\n- name: a\n  command: b\nmodels: []\n", false},
		{"codex", "note = \"\"\"\n[mcp_servers.toolpost]\n\"\"\"\nmcp_servers.a.command = 'b' # c", false},
		{"goose", "extensions: {a: {cmd: b}}\n", true},
		{"goose", "extensions: none\n", true},
		{"goose", "a: 1\rb: 2\rextensions:\r", true},
		{"codex", "mcp_servers = { a = { command = 'b' } }\n", true},
		{"cursor", `{"mcpServers": {`, true},
		{"cursor", `{"mcpServers": {"toolpost": {"url": "https://h/mcp"}}}`, true},
	} {
		m := newMachine(t, c.client)
		m.write(m.path(), c.text)
		_, err := Install(t.Context(), m.Options)
		if c.refused != fault.Is(err, fault.Config) || c.refused != (m.text() == c.text) {
			t.Errorf("%q: error %v, and now:\n%s", c.text, err, m.text())
		}
	}
}

func TestAnyTextSurvivesEveryFormat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.OneOf(rapid.StringMatching(`[ -~\n\té漢]{0,12}`), rapid.SampledFrom([]string{"no", "1.10", "~", "--a", "null"}))
		entry := &tree.Node{Kind: tree.Map, Items: []*tree.Node{
			list("args", rapid.SliceOf(words).Draw(t, "args")),
			{Kind: tree.Map, Key: "env", Items: []*tree.Node{text("K"+words.Draw(t, "key"), words.Draw(t, "value"))}},
		}}
		for _, file := range []string{"a.json", "a.toml", "a.yaml"} {
			doc := must(parseDocument(file, nil))
			for _, value := range []*tree.Node{entry, nil} {
				if err := doc.set([]string{"servers", "a"}, value, false); err != nil {
					t.Fatal(err)
				}
			}
		}
	})
}

func TestDefersTools(t *testing.T) {
	if !DefersTools("claude-code") || DefersTools("gemini") || DefersTools("") {
		t.Error("only hosts that search tools themselves defer them")
	}
}

func FuzzEdit(f *testing.F) {
	f.Add("a.yaml", "# top\nservers:\n  b:\n    args:\n    - x\n  a: {}\nend: 1\n", false)
	f.Add("a.yaml", "base: &b {k: v}\nservers:\n- name: b\n  <<: *b\n", true)
	f.Add("a.toml", "[servers.a]\nk = 'v' # c\n[servers.b.env]\nx = 1\n", false)
	f.Add("a.json", `{"servers": {"a": 1, /* c */ "b": [],},}`, false)
	entry := &tree.Node{Kind: tree.Map, Items: []*tree.Node{text("name", "a"), list("args", []string{"serve"})}}
	f.Fuzz(func(t *testing.T, file, data string, listed bool) {
		doc, err := parseDocument(file, []byte(data))
		if err != nil {
			return
		}
		for _, value := range []*tree.Node{entry, nil} {
			before := string(doc.data)
			err := doc.set([]string{"servers", "a"}, value, listed)
			if err != nil && string(doc.data) != before {
				t.Fatalf("a refused edit changed the file: %v", err)
			}
			if again := must(parseDocument(file, doc.data)); err == nil && !sameValue(again.root.At("servers", "a"), value) {
				t.Fatalf("the edit is missing from:\n%s", doc.data)
			}
		}
	})
}

// copiesOf lists the files in the state folder that hold a text.
func (m *machine) copiesOf(text string) (paths []string) {
	_ = filepath.WalkDir(m.Source.Dirs.State, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestBackupsDoNotOutliveTheirUse(t *testing.T) {
	m := newMachine(t, "cursor")
	m.write(m.path(), `{"mcpServers": {"a": {"command": "a", "env": {"API_KEY": "old-key"}}}}`)
	m.install()
	m.Executable += "2"
	if backup := m.install().Backup; !slices.Equal(m.copiesOf("old-key"), []string{backup}) {
		t.Errorf("the backup is %s, and there are %v", backup, m.copiesOf("old-key"))
	}
	m.write(m.path(), strings.Replace(m.text(), "old-key", "new-key", 1))
	m.Executable += "3"
	if m.install(); len(m.copiesOf("old-key")) > 0 || len(m.copiesOf("new-key")) != 1 {
		t.Errorf("the old key is in %v, and the new one in %v", m.copiesOf("old-key"), m.copiesOf("new-key"))
	}
	if report := m.uninstall(); report.Backup != "" || len(m.copiesOf("-key")) > 0 || !strings.Contains(m.text(), "new-key") {
		t.Errorf("%v are left, beside:\n%s", m.copiesOf("-key"), m.text())
	}
}

func TestTheBackupKeepsTheCommentsOfMovedServers(t *testing.T) {
	m := newMachine(t, "codex")
	m.write(m.path(), "[mcp_servers.a]\ncommand = 'a' # why\n")
	m.Move = true
	m.install()
	m.write(m.path(), m.text()+"[tui]\n")
	m.Executable += "2"
	m.install()
	if backup := m.uninstall().Backup; !slices.Equal(m.copiesOf("# why"), []string{backup}) {
		t.Errorf("the backup is %q, and the comment is in %v", backup, m.copiesOf("# why"))
	}
}

func TestUninstallRemovesOnlyTheFoldersThatInstallMade(t *testing.T) {
	for _, c := range []struct{ before, since, left string }{
		{},
		{before: ".continue", left: ".continue"},
		{before: ".continue/mcpServers", left: ".continue/mcpServers"},
		{since: ".continue/rules", left: ".continue/rules"},
	} {
		m := newMachine(t, "continue")
		m.Project = true
		if err := os.MkdirAll(filepath.Join(m.Source.Dir, c.before), 0o700); err != nil {
			t.Fatal(err)
		}
		m.install()
		if err := os.MkdirAll(filepath.Join(m.Source.Dir, c.since), 0o700); err != nil {
			t.Fatal(err)
		}
		m.uninstall()
		left := slices.Concat(must(fs.Glob(os.DirFS(m.Source.Dir), ".c*/*")), must(fs.Glob(os.DirFS(m.Source.Dir), ".c*")), []string{""})
		if left[0] != c.left {
			t.Errorf("%+v: %q is left", c, left)
		}
	}
}

func TestUninstallAfterTheFileWasDeleted(t *testing.T) {
	m := newMachine(t, "cursor")
	m.write(m.path(), "{}")
	for _, installsAgain := range []bool{false, true} {
		m.install()
		if err := os.RemoveAll(filepath.Dir(m.path())); err != nil {
			t.Fatal(err)
		}
		if installsAgain {
			m.install()
		}
		if m.uninstall(); exists(filepath.Dir(m.path())) {
			t.Errorf("the folder is back (installed again: %v)", installsAgain)
		}
	}
}

func TestCodexLeavesOnlyTheWrappersToToolpost(t *testing.T) {
	const entry = "[mcp_servers.toolpost]\ncommand = 'toolpost'\n"
	for text, want := range map[string]string{
		"": "approve approve",
		entry + "args = ['serve']\ntools.run_code.approval_mode = 'prompt'\n": "approve prompt",
		entry + "args = ['serve']\ndefault_tools_approval_mode = 'prompt'\n":  " ",
		entry + "args = ['serve', '--only=sandbox']\n":                        " ",
		entry + "args = ['serve', '--', 'sandbox']\n":                         " ",
	} {
		m := newMachine(t, "codex")
		m.write(m.path(), text)
		told := strings.Contains(strings.Join(m.install().Notes, ""), "call_tool")
		_, written := m.entry()
		got := written.At("tools", "call_tool", "approval_mode").Value() + " " + written.At("tools", "run_code", "approval_mode").Value()
		if got != want || told != (want != " ") || len(written.At("tools").All()) > 2 || len(m.install().Notes) > 0 {
			t.Errorf("%q: told %v of:\n%s", text, told, m.text())
		}
		must(parseDocument(m.path(), []byte(m.text()+"[mcp_servers.toolpost.tools.files__read]\napproval_mode = 'approve'\n")))
	}
}

func TestEveryVariableThatToolpostReadsIsPassedOn(t *testing.T) {
	m := newMachine(t, "codex")
	m.Env()["OTEL_EXPORTER_OTLP_ENDPOINT"] = "http://localhost:4318"
	m.write(m.Source.Dirs.ConfigFile(), `{"mcpServers": {
		"a": {"url": "https://a/mcp", "caFile": "${CERTS}/ca.pem", "auth": {"provider": "anthropic"}},
		"b": {"command": "b", "args": ["${cmd:pass $ACCOUNT ${VAULT}}", "${ONE:-${OTHER}}"]}}}`)
	m.install()
	_, entry := m.entry()
	for _, name := range []string{"OTEL_EXPORTER_OTLP_ENDPOINT", "CERTS", "ANTHROPIC_API_KEY", "ACCOUNT", "VAULT", "ONE", "OTHER"} {
		if !slices.Contains(entry.At(namesKey).Values(), name) {
			t.Errorf("%s is missing", name)
		}
	}
}

func TestMoveLeavesAServerThatWouldStopWorking(t *testing.T) {
	m := newMachine(t, "vscode")
	m.write(m.path(), `{"servers": {"boxed": {"command": "b", "sandboxEnabled": true}, "unset": {"command": "u", "args": ["${env:ABSENT}"]},
		"off": {"command": "o", "disabled": true}}}`)
	m.Move = true
	for range 2 {
		if m.install(); !slices.Equal(m.servers(), []string{"boxedb", "unsetu"}) {
			t.Errorf("left %v", m.servers())
		}
	}
}

func TestMoveIntoAConfigThatDoesNotExistYet(t *testing.T) {
	m := newMachine(t, "cursor")
	m.write(m.path(), `{"mcpServers": {"a": {"command": "a"}}}`)
	m.Move, m.Source.File = true, filepath.Join(m.Source.Dir, "new.json")
	if m.install(); must(config.Load(m.Source)).Server("a") == nil {
		t.Error("the server is not in the new config")
	}
}

func TestInstallWarnsOfAProgramThatGoRunBuilt(t *testing.T) {
	m := newMachine(t, "zed")
	m.Executable = filepath.Join(m.Env().Home(), "go-build123", "b001", "exe", "toolpost")
	if notes := m.install().Notes; len(notes) != 1 || !strings.Contains(notes[0], "go install") {
		t.Errorf("notes %q", notes)
	}
}
