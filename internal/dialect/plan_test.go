package dialect

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/secret"
)

// machine is a home folder and a workspace.
type machine struct {
	*testing.T
	config.Source
}

func newMachine(t *testing.T) machine {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	env := environ.Env{"HOME": root, "USERPROFILE": root, "TOOLPOST_HOME": filepath.Join(root, "profile")}
	dirs, _ := home.Find(env)
	m := machine{t, config.Source{Dirs: dirs, Env: env, Dir: filepath.Join(root, "shop")}}
	m.write("shop/.git/HEAD", "")
	return m
}

func (m machine) write(name, text string) string {
	path := filepath.Join(m.Env.Home(), name)
	if err := home.Write(path, []byte(text), 0o600); err != nil {
		m.Fatal(err)
	}
	return path
}

func (m machine) importAll(scope config.Scope) *Plan {
	files, err := ReadAll(m.Source, "")
	if err != nil {
		m.Fatal(err)
	}
	return m.apply(scope, files...)
}

func (m machine) apply(scope config.Scope, files ...Found) *Plan {
	plan, err := NewPlan(m.Source, files, scope)
	if err == nil {
		err = plan.Apply(m.Context())
	}
	if err != nil {
		m.Fatal(err)
	}
	return plan
}

func (m machine) runnable() (names []string) {
	cfg, err := config.Load(m.Source)
	if err != nil {
		m.Fatal(err)
	}
	for _, server := range cfg.Servers {
		if !server.Disabled && server.Problem == nil {
			names = append(names, server.Name)
		}
	}
	return names
}

func (m machine) trust() {
	review, err := config.Review(m.Source)
	if err == nil {
		err = config.Trust(m.Context(), m.Source, review.Digest)
	}
	if err != nil {
		m.Fatal(err)
	}
}

func actions(plan *Plan) string {
	var all []string
	for _, item := range plan.Items {
		all = append(all, item.Name+":"+string(item.Action))
	}
	return strings.Join(all, " ")
}

func TestSamplesAreSavedWholeAndOnlyOnce(t *testing.T) {
	for _, s := range samples(t) {
		t.Run(s.path, func(t *testing.T) {
			m := newMachine(t)
			found, _ := Read(s.data, Options{Dialect: s.dialect, Path: s.path})
			m.apply("", found)
			type servers struct {
				Servers map[string]config.Entry `json:"mcpServers"`
			}
			file := readFile(t, m.Dirs.ConfigFile())
			projects := decode[struct {
				Projects map[string]servers `json:"projects"`
			}](t, file).Projects
			var saved Found
			for name, entry := range decode[servers](t, file).Servers {
				saved.Servers = append(saved.Servers, Server{Name: name, Entry: entry})
			}
			for project, local := range projects {
				for name, entry := range local.Servers {
					saved.Servers = append(saved.Servers, Server{Name: name, Project: project, Entry: entry})
				}
			}
			checkServers(t, saved, s.want)
			if again := actions(m.apply("", found)); strings.Count(again, ":duplicate") != len(found.Servers) {
				t.Errorf("second import: %s", again)
			}
		})
	}
}

func TestDuplicatesAndClashesChangeNothing(t *testing.T) {
	m := newMachine(t)
	m.write("profile/config.json", "// mine\n"+`{"mcpServers": {"db": {"command": "mine"}}}`)
	m.write(".claude.json", `{"mcpServers": {"db": {"command": "theirs"}, "wiki": {"url": "https://w/mcp"}, "a": {"command": "m"}, "b": {"command": "m"}}}`)
	m.write(".cursor/mcp.json", `{"mcpServers": {"wiki": {"url": "https://w/mcp", "disabledTools": ["edit"]}, "Wiki": {"url": "https://w/mcp"}}}`)
	plan := m.importAll("")
	if got, want := actions(plan), "db:clash wiki:add a:add b:add wiki:duplicate Wiki:duplicate"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	if stricter := plan.Items[4]; stricter.Provided || !strings.Contains(strings.Join(stricter.Warnings, ""), "disabledTools") {
		t.Errorf("a restriction was dropped in silence: %+v", stricter)
	}
	if saved := string(readFile(t, m.Dirs.ConfigFile())); !strings.HasPrefix(saved, "// mine") || strings.Contains(saved, "theirs") {
		t.Errorf("saved %s", saved)
	}
}

func TestProjectServersRunOnlyAfterTrust(t *testing.T) {
	m := newMachine(t)
	m.write("shop/.mcp.json", `{"mcpServers": {"first": {"command": "x"}}}`)
	if plan := m.importAll(""); !plan.NeedsTrust || len(m.runnable()) > 0 {
		t.Fatalf("before trust, %v can run", m.runnable())
	}
	m.trust()
	m.write("shop/.cursor/mcp.json", `{"mcpServers": {"second": {"command": "y"}}}`)
	if m.importAll(""); slices.Contains(m.runnable(), "second") {
		t.Fatal("trust in the old file covers the new server")
	}
	if m.trust(); !slices.Equal(m.runnable(), []string{"first", "second"}) {
		t.Fatalf("after trust, %v can run", m.runnable())
	}
}

func TestProjectServersOutsideTheProjectFileAreDisabled(t *testing.T) {
	const plain = `{"mcpServers": {"a": {"command": "x"}}}`
	for name, arrange := range map[string]func(machine) config.Scope{
		"user scope":  func(m machine) config.Scope { m.write("shop/.mcp.json", plain); return config.ScopeUser },
		"local scope": func(m machine) config.Scope { m.write("shop/.mcp.json", plain); return config.ScopeLocal },
		"claims to be private": func(m machine) config.Scope {
			m.write("shop/.mcp.json", `{"projects": {`+string(encode(m.Dir))+`: `+plain+`}}`)
			return ""
		},
		"project file is not a file": func(m machine) config.Scope {
			m.write("shop/.mcp.json", plain)
			if link := filepath.Join(m.Dir, config.ProjectFileName); runtime.GOOS == "windows" {
				_ = os.Mkdir(link, 0o700)
			} else {
				_ = os.Symlink(m.write("profile/config.json", "{}"), link)
			}
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			if plan := m.importAll(arrange(m)); actions(plan) != "a:add" || len(m.runnable()) > 0 {
				t.Errorf("plan %s; %v can run", actions(plan), m.runnable())
			}
		})
	}
}

func TestCredentialsStayOutOfTheProjectFileAndTheOutput(t *testing.T) {
	for entry, shared := range map[string]bool{
		`{"command": "x", "env": {"API_KEY": "hunter2"}}`:                                    true,
		`{"command": "x", "env": {"API_KEY": "${K:-hunter2}"}}`:                              true,
		`{"command": "x", "args": ["--token", "hunter2!"]}`:                                  true,
		`{"command": "x", "args": ["--header", "Authorization: Bearer hunter2"]}`:            true,
		`{"command": "x", "args": ["postgres://me:hunter2@db/shop"]}`:                        true,
		`{"url": "https://h/mcp?v=1&apiKey=hunter2"}`:                                        true,
		`{"url": "https://h/s/hunter2Zk9QmX4vT7bLp0aa/mcp"}`:                                 true,
		`{"command": "x", "args": ["hunter2Zk9QmX4vT7bLp0aa"]}`:                              false,
		`{"url": "https://h/mcp", "headers": {"Authorization": "Bearer hunter2"}}`:           true,
		`{"url": "https://h/mcp", "oauth": {"clientSecret": "hunter2"}}`:                     true,
		`{"url": "https://h/mcp?key=${KEY}", "headers": {"Authorization": "Bearer ${T}"}}`:   true,
		`{"command": "npx", "args": ["-y", "@scope/server-sequential-thinking@2025.12.18"]}`: true,
	} {
		m := newMachine(t)
		if err := secret.Open(m.Dirs, m.Env).MoveKey(t.Context(), secret.KeyInFile); err != nil {
			t.Fatal(err)
		}
		found, _ := Read([]byte(`"a": `+entry), Options{})
		plan := m.apply(config.ScopeProject, found)
		saved, err := os.ReadFile(filepath.Join(m.Dir, config.ProjectFileName))
		if (err == nil) != shared || strings.Contains(string(encode(plan))+string(saved), "hunter2") {
			t.Errorf("%s: planned %s, saved %s", entry, encode(plan), saved)
		}
		stored, _ := secret.Open(m.Dirs, m.Env).Load()
		if shared && strings.Contains(entry, "hunter2") != strings.Contains(string(encode(stored.Secrets)), "hunter2") {
			t.Errorf("%s: stored %v", entry, stored.Secrets)
		}
		if again := actions(m.apply(config.ScopeProject, found)); again != "a:duplicate" {
			t.Errorf("%s: second import: %s", entry, again)
		}
	}
}

func TestClaudeDenialsAreCarriedAndOtherRulesListed(t *testing.T) {
	m := newMachine(t)
	m.write(".claude.json", `{"mcpServers": {"git": {"command": "x"}}}`)
	m.write(".claude/settings.json", `{"permissions": {"deny": ["mcp__git__push"], "ask": ["mcp__git__commit", "Bash(git push)"]}}`)
	item := m.importAll("").Items[0]
	if !slices.Equal(item.Entry.DisabledTools, []string{"push"}) || len(item.Warnings) != 1 || !strings.Contains(item.Warnings[0], "mcp__git__commit") {
		t.Errorf("got %v and %q", item.Entry.DisabledTools, item.Warnings)
	}
}

func TestALocalImportFromAWorktreeBelongsToTheRepository(t *testing.T) {
	m := newMachine(t)
	repository, link := m.Dir, filepath.Join(m.Env.Home(), "branch", ".git")
	m.write("branch/.git", "gitdir: "+filepath.Dir(m.write("shop/.git/worktrees/branch/gitdir", link)))
	m.write("shop/.git/worktrees/branch/commondir", "../..")
	m.write(".cursor/mcp.json", `{"mcpServers": {"db": {"command": "db"}}}`)
	m.Dir = filepath.Dir(link)
	m.importAll(config.ScopeLocal)
	if m.Dir = repository; !slices.Equal(m.runnable(), []string{"db"}) {
		t.Errorf("the repository has %v", m.runnable())
	}
}

func TestImportCreatesTheConfigThatItIsGiven(t *testing.T) {
	m := newMachine(t)
	m.write(".cursor/mcp.json", `{"mcpServers": {"db": {"command": "db"}}}`)
	m.File = filepath.Join(m.Dir, "new", "servers.json")
	if m.importAll(""); !slices.Equal(m.runnable(), []string{"db"}) {
		t.Errorf("the file has %v", m.runnable())
	}
}
