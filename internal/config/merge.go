package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/glob"
)

// merge stacks a server's entries, the lowest first, on the defaults.
func (c *Config) merge(name string, layers []*layer) *Server {
	s := c.fromDefaults(name, layers[0].origin)
	top := definer(layers)
	for i, l := range layers {
		switch {
		case l.section.untrusted && l != top:
			s.Overrides = append(s.Overrides, l.origin)
			s.tighten(l)
		case i == 0:
			s.override(l)
		case l.defines():
			beneath := s
			s = c.fromDefaults(name, l.origin)
			s.override(l)
			s.keepRestrictions(beneath, l)
		default:
			s.Overrides = append(s.Overrides, l.origin)
			s.override(l)
		}
	}
	if scope := s.Defined.Scope; scope != ScopeUser {
		s.project = string(scope) + " " + c.place.project
	}
	return s
}

func (c *Config) fromDefaults(name string, defined Origin) *Server {
	s := &Server{Name: name, Defined: defined}
	if c.defaults == nil {
		return s
	}
	s.override(c.defaults)
	if defined.Scope == ScopeProject {
		// Trust shows what the file uses, and a credential from here would not be in it.
		s.Auth, s.OAuth.ClientSecret = Auth{Kind: s.Auth.Kind}, ""
		s.Env, s.Headers = maps.Clone(s.Env), maps.Clone(s.Headers)
		maps.DeleteFunc(s.Env, isCredential)
		maps.DeleteFunc(s.Headers, isCredential)
	}
	return s
}

// override applies every key that l spells out.
func (s *Server) override(l *layer) {
	beneath := s.Entry
	overlay(&s.Entry, &l.Entry, l)
	s.OAuth, s.Reconnect = beneath.OAuth, beneath.Reconnect
	overlay(&s.OAuth, &l.OAuth, l, "oauth")
	overlay(&s.Reconnect, &l.Reconnect, l, "reconnect")
	s.Env = mergeNames(beneath.Env, l.Env, func(name string) string { return name })
	s.Headers = mergeNames(beneath.Headers, l.Headers, strings.ToLower)
	s.DisabledTools = slices.Concat(beneath.DisabledTools, l.DisabledTools)
	s.AutoApprove = slices.Concat(beneath.AutoApprove, l.AutoApprove)
	s.StartupTimeoutMs = cmp.Or(l.StartupTimeoutMs, l.TimeoutMs, beneath.StartupTimeoutMs)
	s.CallTimeoutMs = cmp.Or(l.CallTimeoutMs, l.TimeoutMs, beneath.CallTimeoutMs)
	if l.EnabledTools != nil {
		if l.origin.Scope == ScopeUser {
			s.Allowlists = nil // the user's own list stands in for the default
		}
		s.Allowlists = append(s.Allowlists, l.EnabledTools)
	}
	if l.origin.Scope != ScopeProject {
		s.UserAsks = l.Permission == Ask || l.Permission == "" && s.UserAsks
		return
	}
	s.Permission = stricter(beneath.Permission, s.Permission)
	s.Elicitation = stricter(beneath.Elicitation, s.Elicitation)
	if s.UserAsks {
		s.AutoApprove = beneath.AutoApprove
	}
}

// overlay copies the fields of a struct that l spells out under path.
func overlay[T any](into, from *T, l *layer, path ...string) {
	object := l.written.Get(path...)
	if object == nil {
		return
	}
	for _, member := range object.Items {
		if field := fieldOf(reflect.ValueOf(into).Elem(), member.Name); field.IsValid() && member.Raw.Kind() != 'n' {
			field.Set(fieldOf(reflect.ValueOf(from).Elem(), member.Name))
		}
	}
}

func mergeNames(beneath, above map[string]string, fold func(string) string) map[string]string {
	if len(beneath) == 0 {
		return above
	}
	replaced := map[string]bool{}
	for name := range above {
		replaced[fold(name)] = true
	}
	merged := maps.Clone(beneath)
	maps.DeleteFunc(merged, func(name, _ string) bool { return replaced[fold(name)] })
	maps.Copy(merged, above)
	return merged
}

// keepRestrictions carries over what limited the server that l has replaced.
func (s *Server) keepRestrictions(beneath *Server, l *layer) {
	s.Permission = stricter(beneath.Permission, s.Permission)
	s.Elicitation = stricter(beneath.Elicitation, s.Elicitation)
	s.DisabledTools = slices.Concat(beneath.DisabledTools, s.DisabledTools)
	s.Allowlists = beneath.Allowlists
	if l.EnabledTools != nil {
		s.Allowlists = append(s.Allowlists, l.EnabledTools)
	}
	s.UserAsks = s.UserAsks || beneath.UserAsks
	if s.UserAsks && l.origin.Scope == ScopeProject {
		s.AutoApprove = nil
	}
	if isOff(beneath.Enabled) && (l.Enabled == nil || l.section.untrusted) {
		s.Enabled = beneath.Enabled
	}
	switch {
	case s.Exposure == Hidden && beneath.Exposure == Hidden:
		s.ToolExposure = nil // an exception by either would loosen the other
	case beneath.Exposure == Hidden:
		s.Exposure, s.ToolExposure = Hidden, hide(beneath.ToolExposure, s.ToolExposure)
	case s.Exposure != Hidden && s.ToolExposure == nil && slices.ContainsFunc(beneath.ToolExposure, ToolRule.hides):
		s.ToolExposure = beneath.ToolExposure // with the exceptions to its hidden globs
	default:
		s.ToolExposure = hide(s.ToolExposure, beneath.ToolExposure)
	}
}

// tighten applies the part of an untrusted override that can do no harm.
func (s *Server) tighten(l *layer) {
	if isOff(l.Enabled) {
		s.Enabled = l.Enabled
	}
	if l.Exposure == Hidden {
		s.Exposure = Hidden
	}
	if l.EnabledTools != nil {
		s.Allowlists = append(s.Allowlists, l.EnabledTools)
	}
	s.ToolExposure = hide(s.ToolExposure, l.ToolExposure)
	s.DisabledTools = slices.Concat(s.DisabledTools, l.DisabledTools)
	s.Permission = stricter(l.Permission, s.Permission)
	s.Elicitation = stricter(l.Elicitation, s.Elicitation)
}

// stricter returns floor where that is a restriction which wanted would loosen.
func stricter(floor, wanted Permission) Permission {
	if floor == Deny || floor == Ask && wanted != Deny {
		return floor
	}
	return wanted
}

// hide returns rules with the hidden ones of extra winning over them.
func hide(rules, extra ToolExposure) ToolExposure {
	hidden := slices.DeleteFunc(slices.Clone(extra), func(r ToolRule) bool { return !r.hides() })
	merged := slices.Clone(hidden)
	for _, rule := range rules {
		// An exact name would win over a hidden glob, wherever it stood.
		covered := slices.ContainsFunc(hidden, func(h ToolRule) bool {
			return h.Pattern == rule.Pattern || !strings.ContainsAny(rule.Pattern, "*?") && glob.Match(h.Pattern, rule.Pattern)
		})
		if !covered {
			merged = append(merged, rule)
		}
	}
	return merged
}

func (r ToolRule) hides() bool { return r.Exposure == Hidden }

func isOff(enabled *bool) bool { return enabled != nil && !*enabled }
