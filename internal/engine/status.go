package engine

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/proc"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/upstream"
)

// Server describes a configured server. It holds no value of a variable, header or credential.
type Server struct {
	Name        string           `json:"name"`
	Source      config.Scope     `json:"source"`
	Type        config.Transport `json:"type"`
	Endpoint    string           `json:"endpoint"`
	Enabled     bool             `json:"enabled"`
	State       upstream.State   `json:"state"`
	Tools       int              `json:"tools"`
	Error       string           `json:"error"`
	Hint        string           `json:"hint,omitzero"`
	Description string           `json:"description,omitzero"`

	Defined    config.Origin     `json:"defined"`
	Overrides  []config.Origin   `json:"overrides,omitzero"`
	Exposure   config.Exposure   `json:"exposure"`
	Permission config.Permission `json:"permission"`
	Share      config.Share      `json:"share"`

	// Known says that there is a catalogue, from which the rest is taken.
	Known           bool          `json:"known"`
	Stale           bool          `json:"stale,omitzero"`
	Tokens          int           `json:"tokens"` // of all its tools' definitions
	Prompts         int           `json:"prompts,omitzero"`
	ProtocolVersion string        `json:"protocolVersion,omitzero"`
	ServerInfo      rawjson.Value `json:"serverInfo,omitzero"`
	Capabilities    rawjson.Value `json:"capabilities,omitzero"`
	Warnings        []string      `json:"warnings,omitzero"`

	// Instances are filled in by a status across engines.
	Instances []Instance `json:"instances,omitzero"`
}

// Servers describes the servers in the session's reach, in the state that they have for it. It starts nothing.
func (s *Session) Servers() []Server {
	set := s.settings.Load()
	s.teach(set)
	servers := make([]Server, len(set.members))
	for i, m := range set.members {
		servers[i] = s.describeServer(set, m)
	}
	return servers
}

// Server describes one server.
func (s *Session) Server(name string) (Server, error) {
	set := s.settings.Load()
	m, err := set.named(name)
	if err != nil {
		return Server{}, err
	}
	s.teach(set)
	return s.describeServer(set, m), nil
}

func (s *Session) describeServer(set *settings, m *member) Server {
	c := m.server
	server := Server{
		Name: c.Name, Source: c.Defined.Scope, Type: c.Type, Endpoint: s.engine.Redactor.String(endpointOf(c)), Enabled: !m.disabled,
		State: upstream.Disabled, Description: c.Description, Defined: c.Defined, Overrides: c.Overrides,
		Exposure: c.Exposure, Permission: c.Permission, Share: c.Share,
	}
	var offered *catalog.Catalog
	failure := c.Problem
	if sl, err := s.slot(m); err == nil {
		status := sl.instance.Status()
		server.State, server.Stale, offered, failure = status.State, status.Stale, sl.catalog(), sl.failure()
	} else if failure == nil {
		offered = s.engine.catalogs.Load(c.Name, c.CatalogKeys)
	}
	if failure != nil {
		failure = s.engine.masked(failure)
		server.Error, server.Hint = failure.Message, failure.Hint
		if !m.disabled && (server.State == upstream.Idle || server.State == upstream.Disabled) {
			server.State = stateAfter(failure)
		}
	}
	if offered != nil {
		server.Known, server.Prompts, server.Warnings = true, len(offered.Prompts.All), offered.Warnings
		server.ProtocolVersion, server.ServerInfo, server.Capabilities = offered.ProtocolVersion, offered.ServerInfo, offered.Capabilities
		for _, item := range offered.Tools.All {
			if !s.refuses(set, m, item.Name) {
				server.Tools++
				server.Tokens += len(item.Raw) / bytesPerToken
			}
		}
	}
	return server
}

func stateAfter(failure *fault.Error) upstream.State {
	if failure.Code == fault.SignInRequired {
		return upstream.NeedsSignIn
	}
	return upstream.Failed
}

// endpointOf shows a server as it is written, so that variables appear by name.
func endpointOf(server *config.Server) string {
	if server.URL != "" {
		return secret.MaskURL(server.URL)
	}
	words := append([]string{server.Command}, server.Withheld().Args...)
	shown := make([]string, len(words))
	for i, word := range words {
		flag, value, joined := strings.Cut(word, "=")
		switch {
		case isExpression(word):
		case joined && value != "" && secret.IsCredentialName(strings.TrimLeft(flag, "-")) && !strings.Contains(flag, "/"):
			word = flag + "=" + secret.Mask
		case i > 0 && !strings.HasPrefix(word, "-") && isCredentialFlag(words[i-1]):
			word = secret.Mask
		case strings.Contains(word, "://"):
			word = secret.MaskURL(word)
		}
		if shown[i] = word; strings.ContainsFunc(word, unicode.IsSpace) || word == "" && i > 0 {
			shown[i] = strconv.Quote(word)
		}
	}
	return strings.Join(shown, " ")
}

func isCredentialFlag(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.Contains(word, "=") && secret.IsCredentialName(strings.TrimLeft(word, "-"))
}

// Problems returns the mistakes in the session's config, first any that keeps its files from loading.
func (s *Session) Problems() []config.Problem {
	set := s.settings.Load()
	s.teach(set)
	problems := []config.Problem{}
	if failure := set.outdated.Load(); failure != nil {
		problems = append(problems, config.Problem{Message: failure.Message, Hint: failure.Hint})
	}
	for _, problem := range set.config.Problems {
		problem.Message, problem.Hint = s.engine.Redactor.String(problem.Message), s.engine.Redactor.String(problem.Hint)
		problems = append(problems, problem)
	}
	return problems
}

// Instance describes one copy of a server that is running, or that failed to.
type Instance struct {
	Server      string         `json:"server"`
	Scope       config.Scope   `json:"scope"`
	Workspace   string         `json:"workspace"`
	Engine      int            `json:"enginePid"`
	State       upstream.State `json:"state"`
	Since       time.Time      `json:"since"`
	PID         int            `json:"pid,omitzero"`
	MemoryBytes int64          `json:"memoryBytes,omitzero"`
	InFlight    int            `json:"inFlight"`
	Stale       bool           `json:"stale,omitzero"`
	Sessions    []string       `json:"sessions"`
	LastError   *fault.Error   `json:"lastError,omitzero"`
}

// Instances describes the engine's servers that are not idle. One that is borrowed is the lender's to describe.
func (e *Engine) Instances() []Instance {
	instances := []Instance{}
	for _, sl := range e.pool(func(sl *slot) bool { return !sl.key.borrowed }) {
		status, d := sl.instance.Status(), sl.definition.Load()
		if status.State == upstream.Idle {
			continue
		}
		instance := Instance{
			Server: sl.name, Scope: d.server.Defined.Scope, Workspace: d.config.Workspace, Engine: os.Getpid(),
			State: status.State, Since: status.Since, PID: status.PID, InFlight: status.InFlight, Stale: status.Stale, Sessions: sl.sessionNames(),
		}
		if status.PID != 0 {
			instance.MemoryBytes = proc.Memory(status.PID)
		}
		if status.LastError != nil {
			instance.LastError = e.masked(status.LastError)
		}
		instances = append(instances, instance)
	}
	return instances
}

func (sl *slot) sessionNames() []string {
	names := []string{}
	if sl.lasting && sl.key.scope != "" {
		names = append(names, sl.key.scope)
	}
	for _, s := range sl.sessions() {
		names = append(names, s.Name())
	}
	slices.Sort(names)
	return slices.Compact(names)
}
