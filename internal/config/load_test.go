package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
)

func TestNoFileIsAnEmptyConfig(t *testing.T) {
	w := newWorld(t)
	c := w.load()
	w.equal(list(len(c.Servers), len(c.Problems), c.Workspace), list(0, 0, w.Dir))
	w.File = "missing.json"
	w.fails(errorOf(Load(w.Source)), fault.Config, "missing.json", "cannot be read")
}

func TestBuiltInDefaults(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"a": {"command": "x"}, "b": {"url": "wss://b.example", "permission": "deny", "timeoutMs": 2000, "callTimeoutMs": 3000}`))
	a, b := w.server("a"), w.server("b")
	w.equal(list(a.Type, a.Permission, a.Elicitation, a.Exposure, a.Share), list("stdio", "auto", "ask", "auto", "session"))
	w.equal(fmt.Sprint(a.StartupTimeout, a.CallTimeout, a.IdleTimeout, a.Backoff), "1m0s 5m0s 30m0s {500ms 30s 10}")
	w.equal(fmt.Sprintln(b.Type, b.Elicitation, b.StartupTimeout, b.CallTimeout), "ws deny 2s 3s\n")
}

func TestAFileOrDataStandsAlone(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"user": {"command": "x"}`))
	w.project(servers(`"project": {"command": "x"}`))
	w.write(filepath.Join(w.Dir, "only.json"), servers(`"file": {"command": "x"}`))
	w.File = "only.json"
	w.equal(list(len(w.load().Servers), w.load().Servers[0].Name), list(1, "file"))
	w.File, w.Data = "", []byte(servers(`"data": {"command": "x"}`))
	w.equal(list(len(w.load().Servers), w.load().Servers[0].Name), list(1, "data"))
}

func TestAMistakeFailsOneServerAndNamesFileLineKeyAndFix(t *testing.T) {
	for member, parts := range map[string][]string{
		`"command": "x", "agrs": []`:                           {"agrs: unknown key", `did you mean "args"?`},
		`"command": "x", "disabled": true`:                     {"disabled", `"enabled": false`},
		`"command": "x", "args": "-y pkg"`:                     {"args: must be a list", `["first", "second"]`},
		`"command": "x", "enabled": "no"`:                      {"enabled: must be true or false"},
		`"command": "x", "timeoutMs": "30s"`:                   {"timeoutMs: must be a whole number", "without quotes or a unit"},
		`"command": "x", "permission": "never"`:                {"permission", "auto, allow, ask, deny"},
		`"command": "x", "command": "y"`:                       {"command: written twice"},
		`"command": "x", "env": {"A": "${B"}`:                  {"env.A: ${ is never closed", "$${"},
		`"command": "x", "args": ["${input:key}"]`:             {"args: holds a ${…} that is not", "${secret:NAME}"},
		`"url": "http://wiki.example"`:                         {"url: plain http:", "allowInsecure"},
		`"url": "wiki.example/mcp"`:                            {"url: is not a full URL", "https://"},
		`"url": "https://a.example", "type": "ws"`:             {"url: the scheme https: does not fit"},
		`"url": "https://a.example", "oauth": {"clientID": 1}`: {"oauth.clientID", `"clientId"`},
	} {
		t.Run(member, func(t *testing.T) {
			w := newWorld(t)
			w.user("{\"mcpServers\": {\n\"good\": {\"command\": \"x\"},\n\"bad\": {\n" + member + "\n}}}")
			w.endpoint("good")
			w.fails(errorOf(w.resolve("bad", nil)), fault.Config, append(parts, w.UserFile()+`:4: server "bad": `)...)
		})
	}
}

func TestAMistakeThatWouldLoosenRulesFailsTheLoad(t *testing.T) {
	for member, part := range map[string]string{
		`"mcpServers": {} "policy": {}`:     ":2: invalid character",
		`"policy": {"deny": "*"}`:           ":2: policy.deny: must be a list",
		`"policy": {"denny": ["*"]}`:        `did you mean "deny"?`,
		`"polcy": {"deny": ["*"]}`:          `did you mean "policy"?`,
		`"defaults": {"permission": "nay"}`: ":2: defaults.permission",
		`"version": 2`:                      "upgrade toolpost",
	} {
		w := newWorld(t)
		w.user("{\n" + member + "\n}")
		w.fails(errorOf(Load(w.Source)), fault.Config, w.UserFile()+":2: ", part)
	}
}

func TestLimits(t *testing.T) {
	w := newWorld(t)
	w.user("{}" + strings.Repeat(" ", maxFileBytes-2))
	w.load()
	w.user("{}" + strings.Repeat(" ", maxFileBytes-1))
	w.fails(errorOf(Load(w.Source)), fault.Limit, "8 MiB")
	w.user(`{"a":` + strings.Repeat("[", 1001))
	w.fails(errorOf(Load(w.Source)), fault.Limit, "1,000")
	w.user(servers(`"a": {"command": "` + strings.Repeat("${A:-", 17) + strings.Repeat("}", 17) + `"}`))
	w.fails(w.server("a").Problem, fault.Config, "16 deep")
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const text = "// mine\n{\"mcpServers\": {\n\"a\": {\"command\": \"x\", \"args\": [80,], \"type\": \"STDIO\",}, /* end */\n}}\n"
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"} {
		w := newWorld(t)
		w.user(saved)
		w.equal(list(w.endpoint("a").Args, w.server("a").Defined.Line), list([]string{"80"}, 3))
	}
}

func TestTwoProjectsWithOneServerNameStayApart(t *testing.T) {
	first := newWorld(t)
	keys := map[string]bool{}
	for _, w := range []*world{first, first.in("blog")} {
		workspace := w.Dir
		w.project(servers(`"db": {"command": "./db", "args": ["data"]}, "sub": {"command": "x", "cwd": " my data "}`))
		w.Dir = filepath.Join(workspace, "src", "deep")
		w.must(os.MkdirAll(w.Dir, 0o700))
		w.trust()
		w.equal(list(w.load().Workspace, w.endpoint("db").Dir, w.endpoint("sub").Dir), list(workspace, workspace, filepath.Join(workspace, " my data ")))
		for _, key := range w.server("db").CatalogKeys {
			keys[key] = true
		}
		keys["instance "+w.server("db").Key] = true
	}
	first.equal(len(keys), 4)
}

func TestTheRootAndSystemFoldersAreNoWorkspace(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"a": {"command": "x"}, "b": {"command": "x", "args": ["${workspaceFolder}"]}`))
	for _, w.Dir = range []string{filepath.VolumeName(w.Dir) + string(filepath.Separator), `C:\WINDOWS\system32`} {
		w.equal(w.endpoint("a").Dir, w.Env.Home())
		w.fails(w.server("b").Problem, fault.Config, "no workspace")
	}
}

func TestInstancesAreKeyedByWhatTheyWereGiven(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"a": {"command": "x", "env": {"DB": "${DB}"}, "share": "user"}, "b": {"command": "x", "args": ["${workspaceFolder}"], "share": "user"}`))
	w.Env["DB"] = "production"
	key := w.server("a").Key
	w.Env["UNRELATED"] = "1"
	w.equal(w.in("blog").server("a").Key, key)
	w.Env["DB"] = "staging"
	if w.server("a").Key == key || w.server("b").Key == w.in("blog").server("b").Key {
		t.Error("servers that were given different values share an instance")
	}
}

func TestChangedSeesEditsNewFilesAndTrust(t *testing.T) {
	w := newWorld(t)
	for i, change := range []func(){
		func() { w.user(servers(`"a": {"command": "x"}`)) },
		func() { w.user(servers(`"a": {"command": "y"}`)) },
		func() { w.project("{}") },
		w.trust,
	} {
		c := w.load()
		before := c.Changed()
		change()
		w.equal(list(i, before, c.Changed()), list(i, false, true))
	}
}

func TestAnUnsavedServerTakesTheRulesOfItsTwin(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"files": {"command": "x", "args": ["a"], "disabledTools": ["write"]}`))
	twin, err := w.load().Adhoc(Entry{Command: "x", Args: []string{"a"}})
	w.must(err)
	other, err := w.load().Adhoc(Entry{Command: "x"})
	w.must(err)
	w.equal(list(twin.Name, twin.DisabledTools, other.Name, len(other.DisabledTools)), list("files", []string{"write"}, AdhocName, 0))
}

func FuzzLoad(f *testing.F) {
	f.Add([]byte(`{"defaults": {"env": {"A": "~/$${"}}, "mcpServers": {"a": {"url": "https://${H:-h}/", "auth": {"provider": "p"}}, "b": {"command": "${file:x}"}}}`))
	f.Add([]byte(`{"policy": {"deny": ["*"]}, "providers": {"p": {}}, "mcpServers": {"a": {"toolExposure": {"*": "hidden"}, "inheritEnv": true}}}`))
	w := newWorld(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := Load(Source{Env: w.Env, Data: append([]byte{}, data...)})
		if err != nil {
			if fault.From(err).Hint == "" {
				t.Fatalf("no hint: %v", err)
			}
			return
		}
		for _, s := range c.Servers {
			if e := c.Preview(s); s.Problem == nil && e.Command == "" && e.URL == "" {
				t.Fatalf("%q is accepted with nothing to connect to", s.Name)
			}
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{20, 200} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := newWorld(b)
			w.Env["TOKEN"] = "value"
			var members strings.Builder
			for i := range count / 2 {
				fmt.Fprintf(&members, `
    // a program, and a remote server
    "files%d": {"command": "npx", "args": ["-y", "@example/server", "${workspaceFolder}"], "env": {"TOKEN": "${TOKEN}"}},
    "wiki%[1]d": {"url": "https://mcp.example.com/wiki", "headers": {"Authorization": "Bearer ${TOKEN}"}, "permission": "ask"},`, i)
			}
			w.user(servers(members.String()))
			w.must(os.Chtimes(w.UserFile(), time.Time{}, time.Now().Add(-time.Hour)))
			b.ReportAllocs()
			for b.Loop() {
				if c := w.load(); len(c.Servers) != count || len(c.Problems) > 0 {
					b.Fatal(c.Problems)
				}
			}
		})
	}
}

func TestANullServerIsAbsent(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"a": null`))
	w.equal(list(len(w.load().Servers), len(w.load().Problems)), list(0, 0))
	w.edited(Add(t.Context(), w.Source, "a", Entry{Command: "x"}, "", false))
	w.equal(w.server("a").Command, "x")
}

func TestAProjectThatNamesNoFolderIsWarnedOf(t *testing.T) {
	w := newWorld(t)
	w.user(`{"projects": {"shop": {"policy": {"deny": ["*"]}}, "${HOME}/shop": {}, "~/shop": {}, "/unix/shop": {}, "C:\\shop": {}}}`)
	problems := w.load().Problems
	if len(problems) != 2 || !problems[0].Warning {
		t.Fatalf("got %v", problems)
	}
	w.contains(problems[0].Message, "projects.shop", "full path")
}

func TestALongListCostsMemoryInStepWithItsLength(t *testing.T) {
	const patterns, bytesEach = 100_000, 250
	w := newWorld(t)
	for _, element := range []string{`"a",`, `1,`} {
		w.Data = []byte(`{"policy": {"deny": [` + strings.Repeat(element, patterns) + `]}}`)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _ = Load(w.Source)
		runtime.ReadMemStats(&after)
		if each := (after.TotalAlloc - before.TotalAlloc) / patterns; each > bytesEach {
			t.Errorf("%s takes %d bytes", element, each)
		}
	}
}

func TestSlipsOfTheHandNameTheirFix(t *testing.T) {
	w := newWorld(t)
	for text, fix := range map[string]string{
		servers(`"a": {"command": "C:\Users\me"}`): "backslash twice",
		servers(`"a": {"command": "C:\users\me"}`): "backslash twice",
		servers(`“a”: {}`):                         "straight double quotes",
		servers(`"a": {"command": 'x'}`):           "straight double quotes",
		servers("# why\n"):                         "with //",
		servers("\u00a0"):                          "no-break",
		servers("\"caf\xe9\": {}"):                 "as UTF-8",
		servers(`"policy": {"deny": ["*"]}`):       `close "mcpServers"`,
		`{"deny": ["*"]}`:                          `into "policy"`,
	} {
		w.user(text)
		w.fails(errorOf(Load(w.Source)), fault.Config, fix)
	}
	w.user(servers(`"policy": {"command": " opa-mcp "}`))
	w.equal(w.endpoint("policy").Command, "opa-mcp")
}
