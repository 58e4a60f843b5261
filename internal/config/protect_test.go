package config

import (
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/secret"
)

const planted = "planted-credential"

// store keeps its key in a file, away from the keyring of whoever runs the tests.
func (w *world) store() *secret.Store {
	store := secret.Open(w.Dirs, w.Env)
	w.must(store.MoveKey(w.Context(), secret.KeyInFile))
	return store
}

func (w *world) unleaked(texts ...string) {
	w.Helper()
	if all := strings.Join(texts, "\n"); strings.Contains(all, planted) {
		w.Errorf("a credential is in %s", all)
	}
}

func TestAddStoresTheCredentialsOfAProjectServer(t *testing.T) {
	w := newWorld(t)
	store := w.store()
	for name, entry := range map[string]Entry{
		"program": {Command: "x", Env: map[string]string{"API_KEY": planted, "DB": "postgres://me:" + planted + "@db/shop"}, Args: []string{
			"--token", planted + "1", "--api-key=" + planted + "2", "--env=PASSWORD=" + planted + "3", "Authorization: Bearer " + planted + "4",
			"--url=https://a.example/?key=" + planted + "5",
		}},
		"key in the path": {URL: "https://a.example/s/" + planted + "Zk3jQ9vLm2XcA7bN/mcp"},
		"my remote": {
			URL: "https://me:" + planted + "@a.example/?api_key=" + planted + "%2F&team=1", OAuth: OAuth{ClientSecret: planted},
			Headers: map[string]string{"Authorization": "Bearer " + planted},
		},
	} {
		warnings := w.edited(Add(t.Context(), w.Source, name, entry, ScopeProject, false))
		w.contains(warnings, "secret store", "${secret:")
		w.unleaked(warnings, w.read(w.projectFile()))
		e, err := w.resolve(name, store.Get)
		w.must(err)
		w.equal(list(e.Args, e.Env["API_KEY"], e.Env["DB"], e.URL, e.Headers, e.OAuth),
			list(entry.Args, entry.Env["API_KEY"], entry.Env["DB"], entry.URL, entry.Headers, entry.OAuth))
	}
}

func TestOtherValuesStayInTheProjectFile(t *testing.T) {
	w := newWorld(t)
	entry := Entry{
		Command: "x", Args: []string{"--no-auth", "some-folder", "--token-file", "secrets/token", "--key", "./server.pem", "--token", "${HOME}", "image:latest"},
		Env: map[string]string{"USE_TOKEN": "true", "TOKEN": "Bearer ${HOME}", "TEAM": "a-rather-long-name"},
	}
	w.equal(w.edited(Add(t.Context(), w.Source, "a", entry, ScopeProject, false)), "")
	written, _, err := Written(w.Source, "a", "")
	w.must(err)
	w.equal(written, entry)
}

func TestSetStoresACredentialAndOverwritesNoOther(t *testing.T) {
	w := newWorld(t)
	store := w.store()
	w.must(store.Set(t.Context(), "a.TOKEN", "another project's"))
	w.project(servers(`"a": {"command": "x"}`))
	w.trust()
	for _, c := range [][2]string{{"env.TOKEN", planted}, {"env", `{"TOKEN": "` + planted + `"}`}, {"env.TOKEN", "${UNSET:-" + planted + "}"}} {
		w.unleaked(w.edited(Set(t.Context(), w.Source, "a", "", c[0], c[1])), w.read(w.projectFile()))
		e, err := w.resolve("a", store.Get)
		w.must(err)
		other, err := store.Get("a.TOKEN")
		w.must(err)
		w.equal(list(e.Env["TOKEN"], other), list(planted, "another project's"))
	}
}

func TestNothingIsWrittenWhenTheStoreIsUnusable(t *testing.T) {
	w := newWorld(t)
	w.project("{}")
	w.write(w.Dirs.In("credentials.json"), "damaged")
	w.fails(errorOf(Add(t.Context(), w.Source, "a", Entry{Command: "x", Env: map[string]string{"TOKEN": planted}}, ScopeProject, false)), fault.Config)
	w.equal(w.read(w.projectFile()), "{}")
}

func TestANewURLGetsNoOldCredential(t *testing.T) {
	w := newWorld(t)
	store := w.store()
	w.user(servers(`"a": {"url": "https://old.example", "headers": {"Authorization": "Bearer ` + planted + `", "X-Team": "t"},
		"auth": {"bearerEnv": "T"}, "oauth": {"clientSecret": "${secret:s}"}}`))
	w.equal(w.edited(Set(t.Context(), w.Source, "a", "", "url", "https://old.example")), "")
	warnings := w.edited(Set(t.Context(), w.Source, "a", "", "url", "https://new.example"))
	w.unleaked(warnings)
	w.contains(warnings, "toolpost set a headers.Authorization 'Bearer ${secret:a.Authorization}'", "toolpost set a auth.bearerEnv T")
	e := w.endpoint("a")
	kept, err := store.Get("a.Authorization")
	w.must(err)
	w.equal(list(e.URL, e.Headers, e.Auth, e.OAuth, kept), list("https://new.example", map[string]string{"X-Team": "t"}, Auth{}, OAuth{}, planted))
}

func TestANewURLIsRefusedUnderAnOverridesCredential(t *testing.T) {
	w := newWorld(t)
	w.user(`{"mcpServers": {"a": {"url": "https://old.example"}}, "projects": {"HERE": {"mcpServers": {"a": {"auth": {"bearerEnv": "T"}}}}}}`)
	const fix = "toolpost unset a auth.bearerEnv --local"
	w.fails(errorOf(Set(t.Context(), w.Source, "a", "", "url", "https://new.example")), fault.Config, fix)
	w.fails(errorOf(Add(t.Context(), w.Source, "a", Entry{URL: "https://new.example"}, ScopeProject, false)), fault.Config, fix)
	w.fails(errorOf(Set(t.Context(), w.in("blog").Source, "a", "", "url", "https://new.example")), fault.Config, fix)
	w.equal(w.endpoint("a").URL, "https://old.example")
}

func TestUncoveringAnotherURLDropsTheCredential(t *testing.T) {
	w := newWorld(t)
	w.user(`{"mcpServers": {"a": {"url": "https://user.example"}},
		"projects": {"HERE": {"mcpServers": {"a": {"url": "https://local.example", "headers": {"X-Api-Key": "${HOME}"}}}}}}`)
	w.contains(w.edited(Unset(t.Context(), w.Source, "a", "", "url")), "headers.X-Api-Key was for the old URL")
	w.equal(list(w.endpoint("a").URL, len(w.endpoint("a").Headers)), list("https://user.example", 0))
}
