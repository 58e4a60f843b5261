package config

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

func TestAddNeedsForceToReplace(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	for _, scope := range []Scope{ScopeUser, ScopeProject, ScopeLocal} {
		w.edited(Add(ctx, w.Source, "a", Entry{Command: "old", Args: []string{"old"}}, scope, false))
		w.fails(errorOf(Add(ctx, w.Source, "a", Entry{Command: "new"}, scope, false)), fault.Usage, "--force")
		w.edited(Add(ctx, w.Source, "a", Entry{Command: "new"}, scope, true))
		w.equal(list(w.endpoint("a").Command, len(w.endpoint("a").Args), w.server("a").Defined.Scope), list("new", 0, scope))
	}
}

func TestAddKeepsValuesAsTypedAndWarns(t *testing.T) {
	w := newWorld(t)
	env := map[string]string{"A_TOKEN": "$TOKEN", "B_TOKEN": "!pass show b", "C": "${UNSET}"}
	for _, scope := range []Scope{ScopeUser, ScopeProject} {
		w.contains(w.edited(Add(t.Context(), w.Source, "a", Entry{Command: "x", Env: env}, scope, false)), "${TOKEN}", "${cmd:pass show b}", "UNSET is unset")
		w.equal(w.server("a").Env, env)
	}
}

func TestARefusedEditLeavesTheFileAlone(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	good := servers(`"wiki": {"url": "https://a.example"}`)
	w.user(good)
	w.fails(errorOf(Add(ctx, w.Source, "b", Entry{Type: SSE, URL: "wss://a.example"}, "", false)), fault.Config, "does not fit")
	w.fails(errorOf(Set(ctx, w.Source, "wiki", "", "permission", "maybe")), fault.Config, "auto, allow")
	w.fails(errorOf(Set(ctx, w.Source, "wiki", "", "timeout", "1")), fault.Usage, "timeoutMs")
	w.fails(errorOf(Set(ctx, w.Source, "wikki", "", "enabled", "true")), fault.NotFound, "did you mean wiki?")
	w.fails(errorOf(Unset(ctx, w.Source, "wiki", "", "url")), fault.Config, "no command or url")
	w.equal(w.read(w.UserFile()), good)

	const broken = "{\n\"mcpServers\": {\n\"a\" {}}}"
	w.user(broken)
	w.fails(errorOf(Add(ctx, w.Source, "b", Entry{Command: "x"}, "", false)), fault.Config, w.UserFile()+":3: ")
	w.fails(errorOf(Remove(ctx, w.Source, "a", "")), fault.Config, w.UserFile()+":3: ")
	w.equal(w.read(w.UserFile()), broken)
}

func TestSetTypesAValueByItsKeyAndUnsetUndoesIt(t *testing.T) {
	w := newWorld(t)
	original := servers(`"a": {"command": "x"}`)
	w.user(original)
	for _, c := range [][3]string{
		{"description", "42", `"description": "42"`},
		{"timeoutMs", "42", `"timeoutMs": 42`},
		{"enabled", "False", `"enabled": false`},
		{"env.A.B", "true", `"env": {"A.B": "true"}`},
		{"args", "a, b", `"args": ["a, b"]`},
		{"args", `["a","b"]`, `"args": ["a", "b"]`},
		{"disabledTools", "a, b", `"disabledTools": ["a", "b"]`},
		{"toolExposure.get_*", "Hidden", `"toolExposure": {"get_*": "hidden"}`},
		{"auth", "none", `"auth": {"kind": "none"}`},
	} {
		w.edited(Set(t.Context(), w.Source, "a", "", c[0], c[1]))
		w.equal(w.read(w.UserFile()), servers(`"a": {"command": "x", `+c[2]+`}`))
		w.edited(Unset(t.Context(), w.Source, "a", "", c[0]))
		w.equal(w.read(w.UserFile()), original)
	}
}

func TestAnEditGoesToTheOverrideElseTheDefinition(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	user := servers(`"a": {"command": "x"}`)
	w.user(user)
	w.fails(errorOf(Remove(ctx, w.Source, "a", ScopeProject)), fault.NotFound, "no entry in the project scope")
	w.edited(SetEnabled(ctx, w.Source, "a", ScopeProject, false))
	w.edited(Set(ctx, w.Source, "a", "", "exposure", "direct"))
	w.equal(list(w.server("a").Disabled, w.server("a").Exposure, w.read(w.UserFile())), list(true, Direct, user))
	w.edited(Set(ctx, w.Source, "a", "", "command", "y"))
	w.contains(w.read(w.UserFile()), `"y"`)
	w.contains(w.edited(Remove(ctx, w.Source, "a", ScopeProject)), "still defined")
	w.equal(w.server("a").Disabled, false)
	w.edited(Remove(ctx, w.Source, "a", ""))
	w.equal(len(w.load().Servers), 0)
}

func TestReplaceKeepsComments(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"a": {"command": "x", /* why */ "env": {"A": "1" /* one */, "B": "2"}}`))
	entry, _, err := Written(w.Source, "a", "")
	w.must(err)
	edited := entry.Withheld()
	edited.Env["B"] = "3"
	w.edited(Replace(t.Context(), w.Source, "a", "", entry.Withheld(), edited))
	w.equal(w.read(w.UserFile()), servers(`"a": {"command": "x", /* why */ "env": {"A": "1" /* one */, "B": "3"}}`))
}

func TestAnEditNeitherGivesNorTakesTrust(t *testing.T) {
	w := newWorld(t)
	w.project(servers(`"a": {"command": "x"}`))
	w.contains(w.edited(Add(t.Context(), w.Source, "b", Entry{Command: "x"}, ScopeProject, false)), "not trusted")
	w.equal(w.load().Project.Trusted, false)
	w.trust()
	w.edited(Remove(t.Context(), w.Source, "a", ""))
	w.equal(w.load().Project.Trusted, true)
}

func TestEditsFromSeveralProcessesLoseNothing(t *testing.T) {
	const processes, each = 3, 4
	if profile := os.Getenv("EDITOR_PROFILE"); profile != "" {
		src := Source{Dirs: home.Dirs{Config: profile, State: filepath.Join(profile, "state")}, Dir: os.Getenv("EDITOR_DIR")}
		var editors sync.WaitGroup
		for i := range each {
			editors.Go(func() {
				scope := []Scope{ScopeUser, ScopeProject}[i%2]
				if _, err := Add(t.Context(), src, fmt.Sprint(os.Getpid(), "-", i), Entry{Command: "x"}, scope, false); err != nil {
					t.Error(err)
				}
			})
		}
		editors.Wait()
		return
	}
	w := newWorld(t)
	var editors sync.WaitGroup
	for range processes {
		editors.Go(func() {
			cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(w.Env.List(), "EDITOR_PROFILE="+w.Dirs.Config, "EDITOR_DIR="+w.Dir)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	editors.Wait()
	w.equal(list(len(w.load().Servers), w.load().Project.Trusted), list(processes*each, true))
}
