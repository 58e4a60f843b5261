package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/proc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/transport"
)

// Obstacle returns what will keep a server from starting, as far as that can be told
// without running or contacting anything: a missing secret, program, folder or CA file.
func (s *Session) Obstacle(ctx context.Context, server *config.Server) error {
	s.teach(s.settings.Load())
	for _, name := range server.Reads(config.UseSecret) {
		if _, err := s.engine.Secrets.Get(name); err != nil {
			return s.engine.Masked(err)
		}
	}
	var err error
	switch endpoint := s.Config().Preview(server); {
	case isExpression(endpoint.Command + endpoint.Dir + endpoint.CAFile + endpoint.Env.Get("PATH")): // known only on connecting
	case endpoint.Type == config.Stdio:
		_, err = proc.Find(ctx, proc.Spec{Command: endpoint.Command, Args: endpoint.Args, Dir: endpoint.Dir, Env: endpoint.Env})
	default:
		_, err = transport.NewClient(endpoint.Env, endpoint.CAFile)
	}
	return s.engine.Masked(err)
}

// UnmatchedRules returns the policy's rules that fit no tool. One that could fit a
// server whose tools are not known is given the benefit of the doubt.
func (s *Session) UnmatchedRules() []config.Rule {
	v := s.currentView()
	var names []policy.Name
	var unknown []string
	for _, b := range builtins {
		names = append(names, policy.Name{Tool: b.name})
	}
	for i, m := range v.settings.members {
		if v.catalogs[i] == nil {
			unknown = append(unknown, m.server.Name)
		}
		for _, item := range itemsOf(v.catalogs[i], protocol.Tools).All {
			names = append(names, policy.Name{Server: m.server.Name, Tool: item.Name})
		}
	}
	return slices.DeleteFunc(policy.Unmatched(v.settings.config.Policy, names), func(rule config.Rule) bool {
		return slices.ContainsFunc(unknown, func(server string) bool {
			return mayBeginWith(rule.Pattern, server+catalog.Separator) || mayBeginWith(rule.Pattern, server+".") || mayBeginWith(rule.Pattern, catalog.Prefix(server))
		})
	})
}

func mayBeginWith(pattern, prefix string) bool {
	wildcard := strings.IndexAny(pattern, "*?")
	return strings.HasPrefix(pattern, prefix) || wildcard >= 0 && strings.HasPrefix(prefix, pattern[:wildcard])
}

// KnownResources returns a server's resources as they were last listed. It starts nothing.
func (s *Session) KnownResources(server string) []Item {
	m := s.settings.Load().find(server)
	if m == nil || s.barred(m) != nil {
		return nil
	}
	items, _ := s.engine.catalogs.Items(m.server.CatalogKeys, protocol.Resources)
	return itemsFrom(server, items)
}
