package engine

import (
	"context"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
)

// Ruling is what the policy says of a tool on one route.
type Ruling struct {
	Route policy.Route `json:"route"`
	policy.Decision
}

// Explanation says who may call a tool, and why.
type Explanation struct {
	Server   string          `json:"server"`
	Tool     string          `json:"tool"`
	Known    bool            `json:"known"` // the server is known to offer it
	ReadOnly bool            `json:"readOnly"`
	Exposure config.Exposure `json:"exposure"`
	// Decision is the one for this session.
	policy.Decision
	Routes []Ruling `json:"routes"`
}

// Explain applies the policy to a name, on every route, and calls nothing.
func (s *Session) Explain(ctx context.Context, name string) (Explanation, error) {
	set := s.settings.Load()
	ref := reference{own: name}
	if b := s.builtinNamed(name); b != nil {
		ref.item = b.item()
	} else {
		found, err := s.locate(set, protocol.Tools, name)
		if err != nil {
			return Explanation{}, err
		}
		s.discover(ctx, []*member{found.member}, false)
		ref, _ = s.locate(set, protocol.Tools, name)
	}
	x := Explanation{Tool: ref.own, Known: ref.item != nil, ReadOnly: ref.item != nil && ref.item.ReadOnly, Exposure: config.Direct}
	if ref.member != nil {
		x.Server, x.Exposure = ref.member.server.Name, s.currentView().exposure(ref.member, ref.own)
	}
	remembered := x.Known && s.engine.Approvals.Remembered(approval.Request{Server: x.Server, Tool: x.Tool, Definition: approvalKey(ref.member, ref.item)})
	rule := func(route policy.Route, forModel bool) policy.Decision {
		call := s.policyCall(ref.member, ref.own, route)
		call.ForModel, call.ReadOnly, call.Remembered = forModel, x.ReadOnly, remembered
		decision := set.rules.Decide(call)
		if decision.Verdict != policy.Deny && x.Exposure == config.Codemode && route != policy.Script && route != policy.Shell && forModel {
			return scriptsOnly(ref.member)
		}
		return decision
	}
	x.Decision = rule(s.options.Route, s.forModel())
	byName := policy.Host
	if x.Exposure != config.Direct {
		byName = policy.Unlisted
	}
	for _, route := range []policy.Route{policy.Shell, byName, policy.Wrapper, policy.Script, policy.Chat} {
		x.Routes = append(x.Routes, Ruling{route, rule(route, route != policy.Shell)})
	}
	return x, nil
}
