// Package policy decides whether a call runs, is put to a person, or is refused.
//
// Start with [Compile] and [Rules.Decide]. Everything here is a pure function of
// its arguments: asking and remembering belong to package approval.
package policy

import (
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/glob"
)

// Route is the way by which a call reached the gate.
type Route string

// The routes. The values appear in the audit trail.
const (
	Shell     Route = "shell"
	Library   Route = "library"
	Dashboard Route = "dashboard"
	Host      Route = "host"     // a tool listed to the host, which has its own prompt for it
	Unlisted  Route = "unlisted" // a name that the host was not shown
	Wrapper   Route = "call_tool"
	Script    Route = "run_code"
	Chat      Route = "chat"
)

// Verdict is what happens to a call.
type Verdict string

// The verdicts.
const (
	Run  Verdict = "run"
	Ask  Verdict = "ask"
	Deny Verdict = "deny"
)

// RememberedRule is the rule of a call that a person allowed for always.
const RememberedRule = "remembered: always"

// Call is all that a decision depends on.
type Call struct {
	Server     *config.Server // nil for a built-in tool
	Tool       string         // the server's own name for it
	ReadOnly   bool
	Hidden     bool
	ForModel   bool
	Remembered bool // a person answered "always" for this unchanged tool
	Route      Route
}

// Decision is a verdict and the rule that gave it.
type Decision struct {
	Verdict Verdict       `json:"verdict"`
	Rule    string        `json:"rule"`
	Origin  config.Origin `json:"origin,omitzero"` // zero where no file holds the rule
}

// Rules is a policy made ready for matching. It is safe for concurrent use.
type Rules struct{ deny, ask, allow ruleSet }

// Compile indexes a policy, in time linear in its size.
func Compile(policy config.Policy) *Rules {
	return &Rules{deny: newRuleSet(policy.Deny), ask: newRuleSet(policy.Ask), allow: newRuleSet(policy.Allow)}
}

// Decide applies the first of these that fits: a refusal, policy.ask, a grant, a
// wish to be asked, and the default of the route.
func (r *Rules) Decide(call Call) Decision {
	name := Name{Tool: call.Tool}
	if call.Server != nil {
		name.Server = call.Server.Name
	}
	spelled := name.spell()
	if decision, ok := r.refusal(call, spelled); ok {
		return decision
	}
	if rule, ok := r.ask.first(spelled, nil); ok {
		return Decision{Ask, "policy.ask: " + rule.Pattern, rule.Origin}
	}
	if decision, ok := r.grant(call, spelled); ok {
		return decision
	}
	if call.Server == nil {
		return builtinDefault(call)
	}
	if call.Server.Permission == config.Ask {
		return byServer(call.Server, Ask, "permission: ask")
	}
	return routeDefault(call)
}

func (r *Rules) refusal(call Call, name spelling) (Decision, bool) {
	if rule, ok := r.deny.first(name, nil); ok {
		return Decision{Deny, "policy.deny: " + rule.Pattern, rule.Origin}, true
	}
	server := call.Server
	if server == nil {
		return Decision{}, false
	}
	if pattern, ok := glob.First(server.DisabledTools, call.Tool); ok {
		return byServer(server, Deny, "disabledTools: "+pattern), true
	}
	for _, allowlist := range server.Allowlists {
		if _, ok := glob.First(allowlist, call.Tool); !ok {
			return byServer(server, Deny, "not in enabledTools"), true
		}
	}
	if server.Permission == config.Deny {
		return byServer(server, Deny, "permission: deny"), true
	}
	if call.Hidden && call.ForModel {
		return byServer(server, Deny, "exposure: hidden"), true
	}
	return Decision{}, false
}

func (r *Rules) grant(call Call, name spelling) (Decision, bool) {
	server := call.Server
	// A project never loosens what the user asked for.
	outranked := func(rule config.Rule) bool {
		return rule.Origin.Scope == config.ScopeProject && server != nil && server.UserAsks
	}
	if rule, ok := r.allow.first(name, outranked); ok {
		return Decision{Run, "policy.allow: " + rule.Pattern, rule.Origin}, true
	}
	if server != nil {
		if pattern, ok := glob.First(server.AutoApprove, call.Tool); ok {
			return byServer(server, Run, "autoApprove: "+pattern), true
		}
	}
	if call.Remembered {
		return Decision{Verdict: Run, Rule: RememberedRule}, true
	}
	if server != nil && server.Permission == config.Allow {
		return byServer(server, Run, "permission: allow"), true
	}
	return Decision{}, false
}

func byServer(server *config.Server, verdict Verdict, rule string) Decision {
	return Decision{verdict, rule, server.Defined}
}

// builtinDefault lets the other built-in tools run, because each either only reads
// or brings the calls that it makes back to the gate.
func builtinDefault(call Call) Decision {
	if call.ForModel && (call.Tool == "webfetch" || call.Tool == "websearch") {
		return Decision{Verdict: Ask, Rule: "auto: web tool"}
	}
	return Decision{Verdict: Run, Rule: "auto: built-in"}
}

func routeDefault(call Call) Decision {
	switch {
	case call.Route == Shell, call.Route == Library, call.Route == Dashboard, call.Route == Host:
		return Decision{Verdict: Run, Rule: "auto"}
	case call.ReadOnly:
		return Decision{Verdict: Run, Rule: "auto: read-only"}
	default:
		return Decision{Verdict: Ask, Rule: "auto: not marked read-only"}
	}
}
