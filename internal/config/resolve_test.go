package config

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/fault"
)

func TestExpressions(t *testing.T) {
	w := newWorld(t)
	w.Env["A"], w.Env["EMPTY"], w.Env["NESTED"] = "a", "", "${A}"
	w.write(filepath.Join(w.Dir, "token"), " from a file\n")
	for written, want := range map[string]string{
		"${A}/${env:A}": "a/a", "${EMPTY:-b}": "b", "${UNSET:-${A}}": "a", "${UNSET:-}": "", "${NESTED}": "${A}",
		"$${A} $A $$ $": "${A} $A $$ $", "${secret:s}": "${s}", "${file:token}": "from a file", "${cmd:echo hi}": "hi",
		"${workspaceFolder}": w.Dir, "${userHome}": w.Env.Home(),
	} {
		got, err := w.load().Expand(t.Context(), written, func(name string) (string, error) { return "${" + name + "}", nil })
		w.must(err)
		w.equal(list(written, got), list(written, want))
	}
}

func TestAnyTextCanBeEscaped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("${}:-aé"))).Draw(t, "text")
		got, f := substitute(strings.ReplaceAll(text, "${", "$${"), func(expression) string { return "evaluated" })
		if f != nil || got != text {
			t.Fatalf("got %q, %v", got, f)
		}
	})
}

func TestVariablesExpandInEveryFieldAndScopeAndAnUnsetOneFailsOneServer(t *testing.T) {
	const entries = `{"mcpServers": {"program": {"command": "${V}", "args": ["${V}", "~/x", "~x"], "env": {"E": "${V}"}, "cwd": "${V}"},
		"remote": {"url": "https://${V}.example", "headers": {"H": "${V}", "Empty": "${UNSET:-}"}, "oauth": {"clientSecret": "${V}"}},
		"broken": {"url": "https://a.example", "headers": {"H": "${UNSET}"}}}}`
	for _, write := range []func(*world){
		func(w *world) { w.user(entries) },
		func(w *world) { w.project(entries); w.trust() },
		func(w *world) { w.user(`{"projects": {"HERE": ` + entries + `}}`) },
	} {
		w := newWorld(t)
		w.Env["V"] = "v"
		write(w)
		p, r := w.endpoint("program"), w.endpoint("remote")
		w.equal(list(p.Command, p.Args, p.Env["E"], p.Dir), list("v", []string{"v", w.Env.Home() + "/x", "~x"}, "v", filepath.Join(w.Dir, "v")))
		w.equal(list(r.URL, r.Headers, r.OAuth.ClientSecret), list("https://v.example", map[string]string{"H": "v"}, "v"))
		w.fails(w.server("broken").Problem, fault.Config, `:3: server "broken": headers.H: the variable UNSET is unset`)
	}
}

func TestAServerOnWindowsGetsWhatItsProgramsNeed(t *testing.T) {
	for _, name := range []string{"SystemRoot", "ComSpec", "PATHEXT", "APPDATA"} {
		if isBasic(name) != (runtime.GOOS == "windows") {
			t.Errorf("%s is inherited: %v", name, isBasic(name))
		}
	}
}

func TestAServerInheritsOnlyWhatItNeeds(t *testing.T) {
	w := newWorld(t)
	w.Env["AWS_SECRET"], w.Env["OTHER"], w.Env["HTTPS_PROXY"], w.Env["LC_ALL"] = "1", "2", "3", "4"
	w.user(servers(`"plain": {"command": "x"}, "some": {"command": "x", "inheritEnv": ["AWS_*"]}, "all": {"command": "x", "inheritEnv": true}`))
	for name, want := range map[string]string{"plain": "34", "some": "134", "all": "1234"} {
		env := w.endpoint(name).Env
		w.equal(env["AWS_SECRET"]+env["OTHER"]+env["HTTPS_PROXY"]+env["LC_ALL"], want)
	}
}

func TestLateValuesAreCheckedAndNeverShown(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"plain": {"url": "${secret:http://hunter2.example}"}, "split": {"url": "https://a.example", "headers": {"H": "${secret:hunter2\nb}"}}`))
	for name, part := range map[string]string{"plain": "not encrypted", "split": "line break"} {
		_, err := w.resolve(name, func(name string) (string, error) { return name, nil })
		if w.fails(err, fault.Config, part); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("the value is in %q", err)
		}
	}
}

func TestProviderKeys(t *testing.T) {
	w := newWorld(t)
	w.Env["OPENAI_API_KEY"], w.Env["MINE"] = "usual", "mine"
	w.user(`{"providers": {"own": {"apiKey": "${MINE}"}, "open": {"baseUrl": "http://localhost:1"}}}`)
	for name, want := range map[string]string{"openai": "usual", "own": "mine", "open": ""} {
		key, err := w.load().ProviderKey(t.Context(), name, nil)
		w.must(err)
		w.equal(key, want)
	}
	w.fails(errorOf(w.load().ProviderKey(t.Context(), "anthropic", nil)), fault.Config, "ANTHROPIC_API_KEY")
}
