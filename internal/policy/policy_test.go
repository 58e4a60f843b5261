package policy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/glob"
	"github.com/toolpost/toolpost/internal/rawjson"
)

var routes = []Route{Shell, Library, Dashboard, Host, Unlisted, Wrapper, Script, Chat}

func rules(patterns ...string) (list []config.Rule) {
	for i, pattern := range patterns {
		list = append(list, config.Rule{Pattern: pattern, Origin: config.Origin{Scope: config.ScopeUser, File: "config.json", Line: i + 1}})
	}
	return list
}

func TestEachRuleBeatsEveryLaterOneOnEveryRoute(t *testing.T) {
	order := []struct {
		rule    string
		verdict Verdict
		apply   func(*config.Policy, *Call)
	}{
		{"policy.deny: *__drop", Deny, func(p *config.Policy, _ *Call) { p.Deny = rules("*__drop") }},
		{"disabledTools: dr?p", Deny, func(_ *config.Policy, c *Call) { c.Server.DisabledTools = []string{"dr?p"} }},
		{"not in enabledTools", Deny, func(_ *config.Policy, c *Call) { c.Server.Allowlists = [][]string{{"*"}, {"read"}} }},
		{"permission: deny", Deny, func(_ *config.Policy, c *Call) { c.Server.Permission = config.Deny }},
		{"exposure: hidden", Deny, func(_ *config.Policy, c *Call) { c.Hidden, c.ForModel = true, true }},
		{"policy.ask: db.drop", Ask, func(p *config.Policy, _ *Call) { p.Ask = rules("db.drop") }},
		{"policy.allow: db__*", Run, func(p *config.Policy, _ *Call) { p.Allow = rules("db__*") }},
		{"autoApprove: *", Run, func(_ *config.Policy, c *Call) { c.Server.AutoApprove = []string{"*"} }},
		{"remembered: always", Run, func(_ *config.Policy, c *Call) { c.Remembered = true }},
		{"permission: allow", Run, func(_ *config.Policy, c *Call) { c.Server.Permission = config.Allow }},
		{"permission: ask", Ask, func(_ *config.Policy, c *Call) { c.Server.Permission = config.Ask }},
	}
	for i, winner := range order {
		for _, loser := range order[i:] {
			for _, route := range routes {
				policy, call := config.Policy{}, Call{Server: &config.Server{Name: "db"}, Tool: "drop", ReadOnly: true, Route: route}
				loser.apply(&policy, &call)
				winner.apply(&policy, &call)
				if got := Compile(policy).Decide(call); got.Verdict != winner.verdict || got.Rule != winner.rule {
					t.Errorf("%s with %s by %s: got %+v", winner.rule, loser.rule, route, got)
				}
			}
		}
	}
}

func TestDefaultsByRoute(t *testing.T) {
	decide, server := Compile(config.Policy{}).Decide, &config.Server{Name: "db"}
	for _, route := range routes {
		writes := Run
		if slices.Contains([]Route{Unlisted, Wrapper, Script, Chat}, route) {
			writes = Ask
		}
		for call, want := range map[Call]Verdict{
			{Server: server, Tool: "drop"}:                                     writes,
			{Server: server, Tool: "read", ReadOnly: true, Hidden: true}:       Run,
			{Server: server, Tool: "webfetch", ReadOnly: true, ForModel: true}: Run,
			{Tool: "webfetch", ReadOnly: true, ForModel: true}:                 Ask,
			{Tool: "websearch", ForModel: true}:                                Ask,
			{Tool: "webfetch", ForModel: true, Remembered: true}:               Run,
			{Tool: "webfetch"}:                  Run,
			{Tool: "call_tool", ForModel: true}: Run,
		} {
			if call.Route = route; decide(call).Verdict != want {
				t.Errorf("%+v: got %+v, want %s", call, decide(call), want)
			}
		}
	}
}

func TestBuiltinsMatchByBareName(t *testing.T) {
	got := Compile(config.Policy{Deny: rules("*__run_code", "run_code")}).Decide(Call{Tool: "run_code"})
	if got.Verdict != Deny || got.Origin.Line != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestProjectCannotLoosenTheUsersAsk(t *testing.T) {
	project := config.Rule{Pattern: "db__*", Origin: config.Origin{Scope: config.ScopeProject}}
	compiled := Compile(config.Policy{Allow: append([]config.Rule{project}, rules("db__read")...)})
	for _, test := range []struct {
		tool     string
		userAsks bool
		want     Verdict
	}{{"drop", true, Ask}, {"read", true, Run}, {"drop", false, Run}} {
		server := &config.Server{Name: "db", Entry: config.Entry{Permission: config.Ask}, UserAsks: test.userAsks}
		if got := compiled.Decide(Call{Server: server, Tool: test.tool}); got.Verdict != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestIndexAgreesWithTryingEveryRule(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.StringMatching(`(a|b|é|__|\.|\*|\*|\?|\*a__b){0,5}`), 0, 30).Draw(t, "patterns")
		name := Name{rapid.StringMatching(`[ab]{0,2}`).Draw(t, "server"), rapid.StringMatching(`[abé.]{1,4}`).Draw(t, "tool")}
		fits := func(pattern string) bool {
			if name.Server == "" {
				return glob.Match(pattern, name.Tool)
			}
			return glob.Match(pattern, name.Server+"__"+name.Tool) || strings.Contains(pattern, ".") && glob.Match(pattern, name.Server+"."+name.Tool)
		}
		set := newRuleSet(rules(patterns...))
		if got, _ := set.first(name.spell(), nil); got.Origin.Line != slices.IndexFunc(patterns, fits)+1 {
			t.Fatalf("first is %+v", got)
		}
		want := slices.DeleteFunc(rules(patterns...), func(r config.Rule) bool { return fits(r.Pattern) })
		if got := Unmatched(config.Policy{Ask: rules(patterns...)}, []Name{name}); !slices.Equal(got, want) {
			t.Fatalf("unmatched %v, want %v", got, want)
		}
	})
}

func TestElicitation(t *testing.T) {
	for params, allowed := range map[string]Handling{
		`{"requestedSchema":{"properties":{"a":{}}}}`:                Accept,
		`{"mode":"form","requestedSchema":{"required":[]}}`:          Accept,
		`{"requestedSchema":{"required":["a"]}}`:                     Forward,
		`{"requestedSchema":{"required":"a"}}`:                       Forward,
		`{"mode":"url","url":"https://x.test","requestedSchema":{}}`: Forward,
		`{"message":"no form"}`:                                      Forward,
	} {
		for setting, want := range map[config.Permission]Handling{config.Allow: allowed, config.Ask: Forward, config.Deny: Decline} {
			if got := Elicitation(setting, rawjson.Value(params)); got != want {
				t.Errorf("%s under %s: got %s, want %s", params, setting, got, want)
			}
		}
	}
}

func BenchmarkDecide10000ToolsBy1000Globs(b *testing.B) {
	var patterns []string
	for i := range 250 {
		patterns = append(patterns, fmt.Sprintf("s%d__drop_*", i), fmt.Sprintf("*__purge_%d", i), fmt.Sprintf("*secret%d*", i), fmt.Sprintf("s%d.wipe", i))
	}
	calls := make([]Call, 10_000)
	for i := range calls {
		calls[i] = Call{Server: &config.Server{Name: fmt.Sprint("s", i%70)}, Tool: fmt.Sprint("read_item_", i), Route: Host}
	}
	policy := config.Policy{Deny: rules(patterns...)}
	for b.Loop() {
		compiled := Compile(policy)
		for _, call := range calls {
			compiled.Decide(call)
		}
	}
}
