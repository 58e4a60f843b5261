package engine

import (
	"slices"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/shellword"
)

// policyCall describes a tool to the policy. m is nil for a built-in one.
func (s *Session) policyCall(m *member, tool string, route policy.Route) policy.Call {
	call := policy.Call{Tool: tool, Route: route, ForModel: s.forModel()}
	if m != nil {
		call.Server, call.Hidden = m.server, m.exposure(tool) == config.Hidden
	}
	return call
}

func (s *Session) decide(set *settings, call policy.Call) policy.Decision {
	if s.options.Lent {
		return policy.Decision{Verdict: policy.Run}
	}
	return set.rules.Decide(call)
}

// refuses reports whether the session may neither see nor call a tool.
func (s *Session) refuses(set *settings, m *member, tool string) bool {
	return s.decide(set, s.policyCall(m, tool, s.options.Route)).Verdict == policy.Deny
}

// reaches reports whether the session could use anything of a server.
func (s *Session) reaches(m *member) bool {
	shown := func(rule config.ToolRule) bool { return rule.Exposure != config.Hidden }
	return s.shows(m) || m.unusable() == nil && m.server.Permission != config.Deny && slices.ContainsFunc(m.server.ToolExposure, shown)
}

// shows reports whether the session gets a server's resources, prompts and instructions.
func (s *Session) shows(m *member) bool {
	barred := m.server.Permission == config.Deny || s.forModel() && m.server.Exposure == config.Hidden
	return !m.disabled && m.server.Problem == nil && (!barred || s.options.Lent)
}

func (p *passage) decide(remembered bool) policy.Decision {
	call := p.session.policyCall(p.member, p.tool, p.route)
	call.ReadOnly, call.Remembered = p.item != nil && p.item.ReadOnly, remembered
	return p.session.decide(p.settings, call)
}

// permit applies the policy to the resolved tool.
func (p *passage) permit() error {
	exposure := config.Direct
	if p.member != nil && (p.route == policy.Host || p.route == policy.Wrapper || p.route == policy.Chat) {
		exposure = p.session.currentView().exposure(p.member, p.tool)
	}
	if p.route == policy.Host && exposure != config.Direct {
		p.route = policy.Unlisted
	}
	if p.decision = p.decide(false); p.decision.Verdict == policy.Deny {
		return p.denied()
	}
	if exposure == config.Codemode {
		p.decision = scriptsOnly(p.member)
		return p.denied().WithHint("call it from a script: run_code with `return await tools.%s(args)`", p.item.Visible)
	}
	return nil
}

// scriptsOnly is the refusal of a codemode tool that a model calls outside a script.
func scriptsOnly(m *member) policy.Decision {
	return policy.Decision{Verdict: policy.Deny, Rule: "exposure: codemode", Origin: m.server.Defined}
}

func (p *passage) denied() *fault.Error {
	return fault.New(fault.Denied, "policy refused %s (%s)", p.label(), p.decision.Rule).
		WithHint("`toolpost policy explain %s` shows the rule and its file", shellword.Quote(p.label()))
}
