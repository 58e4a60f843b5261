package engine_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// way is one route to a tool.
type way struct {
	name     string
	session  engine.SessionOptions
	exposure string
	through  string // the built-in tool that makes the call, if any
	recorded policy.Route
	audience audience
}

type audience int

const (
	aPerson    audience = iota
	aPrompted           // a model whose host has its own prompt for the call
	aUnwatched          // a model whose host cannot tell what is being called
)

var everyWay = []way{
	{"shell", engine.SessionOptions{Route: policy.Shell}, "auto", "", policy.Shell, aPerson},
	{"shell script", engine.SessionOptions{Route: policy.Shell}, "auto", "run_code", policy.Shell, aPerson},
	{"library", engine.SessionOptions{Route: policy.Library}, "auto", "", policy.Library, aPerson},
	{"dashboard", engine.SessionOptions{Route: policy.Dashboard}, "auto", "", policy.Dashboard, aPerson},
	{"agent's shell", engine.SessionOptions{Route: policy.Shell, Agent: true}, "auto", "", policy.Shell, aPrompted},
	{"listed name", engine.SessionOptions{Route: policy.Host}, "direct", "", policy.Host, aPrompted},
	{"unlisted name", engine.SessionOptions{Route: policy.Host}, "deferred", "", policy.Unlisted, aUnwatched},
	{"call_tool", engine.SessionOptions{Route: policy.Host}, "deferred", "call_tool", policy.Wrapper, aUnwatched},
	{"run_code", engine.SessionOptions{Route: policy.Host}, "deferred", "run_code", policy.Script, aUnwatched},
	{"chat", engine.SessionOptions{Route: policy.Chat}, "auto", "", policy.Chat, aUnwatched},
	{"script in chat", engine.SessionOptions{Route: policy.Chat}, "auto", "run_code", policy.Script, aUnwatched},
}

func (w way) call(o *office, s *engine.Session, caller engine.Caller, name string) reply {
	const arguments = `{"text":"top secret"}`
	switch w.through {
	case "call_tool":
		return o.call(s, caller, w.through, wrapped(name, arguments))
	case "run_code":
		return o.call(s, caller, w.through, scripted(fmt.Sprintf("return await tools.%s(%s)", name, arguments)))
	default:
		return o.call(s, caller, name, arguments)
	}
}

func TestEveryRuleHoldsOnEveryRoute(t *testing.T) {
	run := func(rule string) policy.Decision { return policy.Decision{Verdict: policy.Run, Rule: rule} }
	ask := func(rule string) policy.Decision { return policy.Decision{Verdict: policy.Ask, Rule: rule} }
	deny := func(rule string) policy.Decision { return policy.Decision{Verdict: policy.Deny, Rule: rule} }
	all := func(d policy.Decision) [3]policy.Decision { return [3]policy.Decision{d, d, d} }
	// Each case also has the rules that its own must outrank.
	const granted = `"autoApprove":["*"],"permission":"allow"`
	for _, rule := range []struct {
		server, policy, tool string
		remembered           bool
		want                 [3]policy.Decision // by audience
	}{
		{server: granted, policy: `"deny":["*__wr*"],"ask":["*__*"],"allow":["*"]`, remembered: true, want: all(deny("policy.deny: *__wr*"))},
		{server: granted + `,"disabledTools":["wr*"]`, policy: `"allow":["*"]`, want: all(deny("disabledTools: wr*"))},
		{server: granted + `,"enabledTools":["echo"]`, policy: `"allow":["*"]`, want: all(deny("not in enabledTools"))},
		{server: `"permission":"deny","autoApprove":["*"]`, policy: `"allow":["*"]`, tool: "echo", want: all(deny("permission: deny"))},
		{server: granted + `,"toolExposure":{"write":"hidden"}`, want: [3]policy.Decision{run("autoApprove: *"), deny("exposure: hidden"), deny("exposure: hidden")}},
		{server: granted, policy: `"ask":["fake__*"],"allow":["*"]`, remembered: true, want: all(ask("policy.ask: fake__*"))},
		{server: `"permission":"ask"`, policy: `"allow":["fake__write"]`, want: all(run("policy.allow: fake__write"))},
		{server: `"permission":"ask","autoApprove":["write"]`, want: all(run("autoApprove: write"))},
		{server: `"permission":"ask"`, remembered: true, want: all(run("remembered: always"))},
		{server: `"permission":"allow"`, want: all(run("permission: allow"))},
		{server: `"permission":"ask"`, tool: "echo", want: all(ask("permission: ask"))},
		{server: `"permission":"auto"`, want: [3]policy.Decision{run("auto"), run("auto"), ask("auto: not marked read-only")}},
		{server: `"permission":"auto"`, tool: "echo", want: [3]policy.Decision{run("auto"), run("auto"), run("auto: read-only")}},
	} {
		for _, w := range everyWay {
			t.Run(rule.want[aUnwatched].Rule+"/"+w.name, func(t *testing.T) {
				t.Parallel()
				o, tool, want := newOffice(t), cmp.Or(rule.tool, "write"), rule.want[w.audience]
				if rule.remembered {
					o.declare(`"permission":"ask"`, "")
					o.call(o.open(policy.Library), choosing(approval.Always), "fake.write", "{}")
				}
				o.declare(rule.server+`,"exposure":"`+w.exposure+`"`, `"policy":{`+rule.policy+`}`)
				options := w.session
				options.Name = "tested"
				s := o.openWith(options)

				recorded := 0
				attempt := func(caller engine.Caller, outcome audit.Status, arrivals int) {
					t.Helper()
					r := w.call(o, s, caller, "fake__"+tool)
					o.equal("isError of "+r.Text(), r.IsError, outcome != audit.OK)
					o.equal("calls at the server", o.journal.Count("call "+tool+` {"text"`), arrivals)
					records := o.records(audit.Query{Session: s.Name(), Server: "fake", Kind: audit.Call})
					if recorded++; len(records) != recorded {
						t.Fatalf("%d calls left the records %+v", recorded, records)
					}
					last := records[recorded-1]
					o.equal("record", []any{last.Tool, last.Decision, last.Rule, last.Outcome}, []any{tool, want.Verdict, want.Rule, outcome})
					// A refusal by name comes before the catalogue that tells listed names from others.
					if want.Verdict != policy.Deny || w.recorded != policy.Unlisted && w.recorded != policy.Host {
						o.equal("route", last.Route, w.recorded)
					}
					o.lacks(string(rawjson.Encode(last)), "top secret")
				}
				willing := choosing(approval.Once)
				switch want.Verdict {
				case policy.Run:
					attempt(willing, audit.OK, 1)
					o.equal("prompts", len(willing.prompts()), 0)
				case policy.Deny:
					attempt(willing, audit.Denied, 0)
					o.equal("prompts", len(willing.prompts()), 0)
				case policy.Ask:
					attempt(nil, audit.Pending, 0)
					attempt(choosing(approval.No), audit.Denied, 0)
					attempt(willing, audit.OK, 1)
					o.equal("prompts", willing.prompts(), []string{"Run fake." + tool + "?"})
				}

				tools, _, err := s.Tools(t.Context(), engine.ToolQuery{Text: "fake." + tool})
				o.must(err)
				o.equal("found by search", slices.ContainsFunc(tools, func(found engine.Tool) bool { return found.Name == tool }), want.Verdict != policy.Deny)
				explained, err := s.Explain(t.Context(), "fake."+tool)
				o.must(err)
				// An agent's shell is no row of the explanation, but its decision is the session's own.
				decision := explained.Decision
				if i := slices.IndexFunc(explained.Routes, func(r engine.Ruling) bool { return r.Route == w.recorded }); i >= 0 && !options.Agent {
					decision = explained.Routes[i].Decision
				}
				o.equal("explained rule", decision.Rule, want.Rule)
			})
		}
	}
}

func TestDeniedToolThatAppearsLaterIsRefusedAndHidden(t *testing.T) {
	o := newOffice(t, "--tools", "swap")
	o.declare(`"exposure":"deferred","permission":"allow"`, `"policy":{"deny":["*__drop_*"]}`)
	s := o.open(policy.Host)
	o.text(s, "fake__swap", `{"names":["drop_table","keep_table"]}`)
	o.eventually("the new list", func() bool { return strings.Contains(o.text(s, "search_tools", `{"query":"table"}`), "keep_table") })

	for _, w := range everyWay {
		session := o.openWith(w.session)
		r := w.call(o, session, choosing(approval.Once), "fake__drop_table")
		o.contains(r.Text()+string(r.StructuredContent), "policy refused fake.drop_table")
	}
	o.equal("dotted name", o.call(s, nil, "call_tool", wrapped("fake.drop_table", "{}")).failure.Code, fault.Denied)
	o.equal("calls at the server", o.journal.Count("call drop_table"), 0)
	o.lacks(o.text(s, "search_tools", `{"query":"fake__drop_table"}`), "drop_table")
	o.lacks(o.text(s, "run_code", scripted(`return await searchTools("drop table")`)), "drop_table")
	o.equal("described", o.call(s, nil, "run_code", scripted(`return await describeTool("fake__drop_table")`)).IsError, true)
	o.lacks(o.call(s, nil, "call_tool", wrapped("fake__keep_tabl", "{}")).Text(), "drop_table")
}

func TestAllowedWrapperDoesNotAllowItsInnerCall(t *testing.T) {
	o := newOffice(t)
	o.declare(`"exposure":"deferred"`, `"policy":{"allow":["call_tool","run_code"]}`)
	s := o.open(policy.Host)
	wrappers := 0
	for _, definition := range s.Declarations(t.Context()) {
		if name := rawjson.Text(rawjson.Get(definition, "name")); name == "call_tool" || name == "run_code" {
			wrappers++
			o.equal(name+" is read-only", rawjson.IsTrue(rawjson.Get(definition, "annotations", "readOnlyHint")), false)
		}
	}
	o.equal("wrappers listed", wrappers, 2)

	o.contains(o.call(s, nil, "call_tool", wrapped("fake__write", "{}")).Text(), "was not run", "toolpost approve ")
	o.contains(o.call(s, nil, "run_code", scripted("await tools.fake__write()")).Text(), "was not run", "toolpost approve ")
	o.contains(o.call(s, nil, "call_tool", wrapped("run_code", scripted("await tools.fake__write()"))).Text(), "was not run")
	o.equal("calls at the server", o.journal.Count("call write"), 0)
}

func TestDeniedBuiltinToolIsNeitherListedNorRun(t *testing.T) {
	o := newOffice(t)
	o.declare(`"exposure":"deferred"`, `"policy":{"deny":["run_code"]}`)
	s := o.open(policy.Host)
	o.lacks(o.listed(s), "run_code")
	o.equal("by name", o.call(s, nil, "run_code", scripted("return 1")).failure.Code, fault.Denied)
	o.equal("wrapped", o.call(s, nil, "call_tool", wrapped("run_code", scripted("return 1"))).failure.Code, fault.Denied)
}
