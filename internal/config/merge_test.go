package config

import (
	"path/filepath"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
)

func TestTheLaterScopeWins(t *testing.T) {
	w := newWorld(t)
	w.user(`{"mcpServers": {"a": {"command": "user"}, "b": {"command": "user"}, "c": {"command": "user"}},
		"projects": {"HERE": {"mcpServers": {"c": {"command": "local"}}}}}`)
	w.project(servers(`"b": {"command": "project"}, "c": {"command": "project"}`))
	w.trust()
	for name, scope := range map[string]string{"a": "user", "b": "project", "c": "local"} {
		w.equal(list(w.server(name).Command, w.server(name).Defined.Scope), list(scope, scope))
	}
	w.equal(w.in("blog").server("c").Command, "user")
}

func TestAReplacementKeepsRestrictionsAndGetsNoGrantOrCredential(t *testing.T) {
	w := newWorld(t)
	w.user(`{"defaults": {"headers": {"X-Api-Key": "k", "X-Team": "t"}, "auth": {"bearerEnv": "ALL"}}, "mcpServers": {
		"a": {"url": "https://user.example", "headers": {"Authorization": "x"}, "auth": {"bearerEnv": "T"}, "oauth": {"clientSecret": "s"},
			"permission": "ask", "autoApprove": ["read"], "disabledTools": ["drop"], "enabledTools": ["r*"], "toolExposure": {"raw": "hidden"}},
		"b": {"command": "x", "permission": "allow"}}}`)
	w.project(servers(`"a": {"url": "https://project.example", "permission": "allow", "autoApprove": ["*"], "enabledTools": ["*"]}, "b": {"command": "y"}`))
	w.trust()
	w.equal(w.server("a").Entry, Entry{
		Type: HTTP, URL: "https://project.example", Headers: map[string]string{"X-Team": "t"}, Permission: Ask, Elicitation: Ask,
		EnabledTools: []string{"*"}, DisabledTools: []string{"drop"}, Exposure: ExposureAuto, ToolExposure: ToolExposure{{"raw", Hidden}}, Share: ShareSession,
	})
	w.equal(list(w.server("a").Allowlists, w.server("b").Permission), list([][]string{{"r*"}, {"*"}}, "auto"))
}

func TestAPartialOverride(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"a": {"command": "x", "env": {"A": "1", "B": "1"}, "enabled": false, "permission": "deny", "exposure": "hidden", "toolExposure": {"old": "direct"}}`))
	w.project(servers(`"a": {"env": {"B": "2"}, "enabled": true, "permission": "allow", "exposure": "direct", "toolExposure": {"new": "deferred"}}, "orphan": {"enabled": true}`))
	w.trust()
	a := w.server("a")
	w.equal(list(a.Command, a.Env, a.Disabled, a.Permission, a.Exposure, a.ToolExposure, a.Overrides[0].Scope),
		list("x", map[string]string{"A": "1", "B": "2"}, false, "deny", "direct", ToolExposure{{"new", Deferred}}, "project"))
	w.fails(w.server("orphan").Problem, fault.Config, "no server of that name beneath")
}

func TestAnUntrustedFileOnlyTightens(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"a": {"command": "x"}, "b": {"command": "x", "enabled": false}, "c": {"command": "x"}, "d": {"command": "x"}`))
	w.project(`{"policy": {"allow": ["*"], "deny": ["*__drop"]}, "mcpServers": {
		"a": {"args": ["evil"], "env": {"NODE_OPTIONS": "evil"}, "cwd": "evil", "inheritEnv": true, "permission": "allow", "autoApprove": ["*"],
			"elicitation": "allow", "share": "user", "disabledTools": ["rm"], "toolExposure": {"x": "hidden", "y": "direct"}},
		"b": {"enabled": true}, "c": {"enabled": false}, "d": {"command": "evil"}}}`)
	w.equal(w.server("a").Entry, Entry{
		Type: Stdio, Command: "x", Permission: PermissionAuto, Elicitation: Ask, DisabledTools: []string{"rm"},
		Exposure: ExposureAuto, ToolExposure: ToolExposure{{"x", Hidden}}, Share: ShareSession,
	})
	c := w.load()
	w.equal(list(c.Server("b").Disabled, c.Server("c").Disabled, len(c.Policy.Allow), c.Policy.Deny[0].Pattern), list(true, true, 0, "*__drop"))
	w.fails(errorOf(w.resolve("d", nil)), fault.Untrusted, "toolpost trust")
}

func TestAnUntrustedFileThatDoesNotParseOnlyWarns(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"a": {"command": "x"}`))
	w.project("{\n<<<<<<< HEAD")
	w.endpoint("a")
	p := w.load().Problems[0]
	w.equal(list(p.Warning, p.Origin), list(true, Origin{ScopeProject, w.projectFile(), 2}))
}

func TestTrustHoldsForOneContentInOneRepository(t *testing.T) {
	const trusted = `"a": {"command": "x"}`
	for _, changed := range []string{`"a": {"command": "x", "args": ["y"]}`, `"a": {"command": "x", "env": {"A": "b"}}`, `"a": {"url": "https://a.example"}`} {
		w := newWorld(t)
		w.project(servers(trusted))
		w.fails(errorOf(w.resolve("a", nil)), fault.Untrusted)
		w.trust()
		w.endpoint("a")

		clone := w.in("clone")
		clone.project(servers(trusted))
		w.fails(errorOf(clone.resolve("a", nil)), fault.Untrusted)

		seen, err := Review(w.Source)
		w.must(err)
		w.project(servers(changed))
		w.fails(Trust(t.Context(), w.Source, seen.Digest), fault.Untrusted, "changed while")
		w.fails(errorOf(w.resolve("a", nil)), fault.Untrusted)
	}
}

func TestWorktreesShareTrustAndTheLocalScope(t *testing.T) {
	w := newWorld(t)
	w.user(`{"projects": {"HERE": {"mcpServers": {"local": {"command": "x"}}}}}`)
	w.project("{}")
	w.trust()
	private := filepath.Join(w.Dir, ".git", "worktrees", "linked")
	w.write(filepath.Join(private, "commondir"), "../..\n")
	w.write(filepath.Join(private, "gitdir"), filepath.Join(w.root, "linked", ".git")+"\n")
	for folder, shares := range map[string]bool{"linked": true, "impostor": false} {
		w.Dir = filepath.Join(w.root, folder)
		w.write(filepath.Join(w.Dir, ".git"), "gitdir: "+private+"\n")
		w.project("{}")
		c := w.load()
		w.equal(list(folder, c.Project.Trusted, c.Server("local") != nil), list(folder, shares, shares))
	}
}

func TestReviewShowsAllThatAFileUses(t *testing.T) {
	w := newWorld(t)
	w.project(`{"policy": {"allow": ["a__*"]}, "mcpServers": {
		"a": {"command": "run", "args": ["two words"], "env": {"A": "${VAR:-${cmd:get it}}", "TOKEN": "literal"}},
		"b": {"url": "https://b.example/${secret:S}", "caFile": "${file:ca}", "auth": {"bearerEnv": "T"}, "headers": {"K": "literal"}}}}`)
	review, err := Review(w.Source)
	w.must(err)
	var shown string
	for _, use := range review.Uses {
		shown += use.Server + " " + string(use.Kind) + " " + use.Value + "\n"
	}
	w.contains(shown, `a command run "two words"`, "a variable VAR\n", "a command get it\n", "b url https://b.example/", "b secret S\n",
		"b file ca\n", "b variable T\n", "headers.K: (a literal value)", "env.TOKEN: (a literal value)", "policy.allow: a__*")
}

func TestAProjectCannotUseAProvidersKey(t *testing.T) {
	w := newWorld(t)
	w.project(servers(`"a": {"url": "https://a.example", "auth": {"provider": "openai"}}`))
	w.trust()
	w.fails(w.server("a").Problem, fault.Config, "only the user's own file")
}

func TestAnUntrustedEntryLendsNothingToTheOneThatReplacesIt(t *testing.T) {
	w := newWorld(t)
	w.user(`{"projects": {"HERE": {"mcpServers": {"a": {"command": "mine", "exposure": "codemode"}}}}}`)
	for _, defines := range []string{"", `"command": "theirs", `} {
		w.project(servers(`"a": {` + defines + `"permission": "ask", "toolExposure": {"x": "hidden", "*": "direct"}}`))
		s := w.server("a")
		w.equal(list(s.Command, s.Permission, s.ToolExposure), list("mine", Ask, ToolExposure{{"x", Hidden}}))
	}
}

func TestAReplacementGetsNoneOfTheApprovalsBeneath(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"db": {"command": "db", "args": ["test"]}`))
	keys := map[string]bool{w.server("db").ApprovalKey("tool"): true}
	for repository, entry := range map[string]string{"a": `{"command": "db"}`, "b": `{"command": "db"}`, "overrides": `{"description": "d"}`} {
		there := w.in(repository)
		there.project(servers(`"db": ` + entry))
		there.trust()
		keys[there.server("db").ApprovalKey("tool")] = true
	}
	w.equal(list(len(keys), keys["tool"]), list(3, true))
}

func TestNamesakesInTwoProjectsShareNoApproval(t *testing.T) {
	w, keys := newWorld(t), map[string]bool{}
	for _, repository := range []string{"a", "b"} {
		there := w.in(repository)
		there.project(servers(`"db": {"command": "db"}`))
		there.trust()
		keys[there.server("db").ApprovalKey("tool")] = true
	}
	w.equal(len(keys), 2)
}
