package engine

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/glob"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/shellword"
)

// settings is a config as one session sees it. An edit makes another.
type settings struct {
	config  *config.Config
	rules   *policy.Rules
	members []*member // the servers in reach, by name
	// outdated says why the files no longer load, while these are the last good settings.
	outdated atomic.Pointer[fault.Error]
	taught   sync.Once
}

// member is one server in a session's reach.
type member struct {
	server   *config.Server
	disabled bool
	prefix   string // of its visible names
	slot     atomic.Pointer[slot]
}

func (s *Session) load(source config.Source) (*settings, error) {
	cfg, err := config.Load(source)
	if err != nil {
		return nil, err
	}
	servers := cfg.Servers
	if s.options.Adhoc != nil {
		server, err := cfg.Adhoc(*s.options.Adhoc)
		if err != nil {
			return nil, err
		}
		servers = []*config.Server{server}
	}
	set := &settings{config: cfg, rules: policy.Compile(cfg.Policy)}
	for _, server := range servers {
		if s.options.Servers != nil && !slices.Contains(s.options.Servers, server.Name) {
			continue
		}
		enabled, toggled := s.toggles[server.Name]
		disabled := toggled && !enabled || !toggled && server.Disabled
		set.members = append(set.members, &member{server: server, disabled: disabled, prefix: catalog.Prefix(server.Name)})
	}
	if s.options.Only != "" {
		m, err := set.named(s.options.Only)
		if err != nil && s.settings.Load() == nil {
			return nil, err
		}
		set.members = slices.DeleteFunc(set.members, func(other *member) bool { return other != m })
	}
	return set, s.refuseLoop(set)
}

// Reload reads the config again now, rather than within the second. On an error
// the last good settings stay.
func (s *Session) Reload() error {
	return s.reload(func(*config.Source) {})
}

// Relocate moves the session to another folder, and so to its workspace.
func (s *Session) Relocate(dir string) error {
	return s.reload(func(source *config.Source) { source.Dir = dir })
}

// Toggle turns a server on or off for this session alone.
func (s *Session) Toggle(server string, enabled bool) error {
	if _, err := s.settings.Load().named(server); err != nil {
		return err
	}
	return s.reload(func(*config.Source) { s.toggles[server] = enabled })
}

func (s *Session) reload(change func(*config.Source)) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	old := s.settings.Load()
	source := old.config.Source
	change(&source)
	set, err := s.load(source)
	if err != nil {
		failure := s.engine.masked(err)
		if before := old.outdated.Swap(failure); before == nil || before.Message != failure.Message {
			s.engine.warn("keeping the last good settings: " + failure.Message)
			s.client().Changed()
		}
		return failure
	}
	s.engine.adopt(s, set)
	s.outdate()
	return nil
}

// find returns the server called name, or nil.
func (set *settings) find(name string) *member {
	i, found := slices.BinarySearchFunc(set.members, name, func(m *member, name string) int { return strings.Compare(m.server.Name, name) })
	if !found {
		return nil
	}
	return set.members[i]
}

// named is find with an error for a name that is not there.
func (set *settings) named(name string) (*member, error) {
	if m := set.find(name); m != nil {
		return m, nil
	}
	var names []string
	for _, m := range set.members {
		names = append(names, m.server.Name)
	}
	return nil, fault.New(fault.NotFound, "there is no server %q", name).
		WithHint("see `toolpost list`, or add it with `toolpost add`").Suggest(name, names)
}

// unusable says why the server cannot be started, or returns nil.
func (m *member) unusable() error {
	switch {
	case m.disabled:
		return fault.New(fault.Unavailable, "server %q is disabled", m.server.Name).
			WithRetry(false).WithHint("run: toolpost enable %s", shellword.Quote(m.server.Name))
	case m.server.Problem != nil:
		return m.server.Problem
	default:
		return nil
	}
}

// exposure returns what the config says of a tool, which may be auto.
func (m *member) exposure(tool string) config.Exposure {
	rules := m.server.ToolExposure
	i := slices.IndexFunc(rules, func(rule config.ToolRule) bool { return rule.Pattern == tool })
	if i < 0 {
		i = slices.IndexFunc(rules, func(rule config.ToolRule) bool { return glob.Match(rule.Pattern, tool) })
	}
	if i < 0 {
		return m.server.Exposure
	}
	return rules[i].Exposure
}
