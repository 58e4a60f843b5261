package config

import (
	"cmp"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonc"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// AdhocName is the name of a server that is given on the command line.
const AdhocName = "adhoc"

// build makes a server of its entries, and lists what is wrong with it.
func (c *Config) build(name string, layers []*layer) (*Server, []Problem) {
	s := c.merge(name, layers)
	var problems []Problem
	top := definer(layers)
	if top.section.untrusted && top.defines() {
		p := newProblem(top.origin, name, "the project file that defines it is not trusted", trustHint)
		p.code = fault.Untrusted
		problems = append(problems, p)
	}
	for _, l := range layers {
		problems = append(problems, l.problems...)
	}
	// The rest would only echo a mistake above, and nothing untrusted is expanded.
	if problems == nil {
		if f := c.check(s, top.defines()); f != nil {
			problems = append(problems, f.problem(c.whereIs(f.field, s, layers), name))
		}
	}
	s.fillDefaults()
	if problems != nil {
		s.Problem = problems[0].Err()
	}
	for i := range problems {
		problems[i].Warning = s.Disabled
	}
	return s, append(problems, misfits(s, top)...)
}

// definer returns the entry that defines a server, else its lowest.
func definer(layers []*layer) *layer {
	for _, l := range slices.Backward(layers) {
		if l.defines() {
			return l
		}
	}
	return layers[0]
}

// whereIs finds the line that gave a server's field its value.
func (c *Config) whereIs(field []string, s *Server, layers []*layer) Origin {
	for _, l := range slices.Backward(append([]*layer{c.defaults}, layers...)) {
		if l != nil && len(field) > 0 && !l.section.untrusted && l.has(field...) {
			return Origin{l.origin.Scope, l.origin.File, l.written.Get(field...).Line}
		}
	}
	return s.Defined
}

func (s *Server) fillDefaults() {
	s.Type = cmp.Or(s.Type, s.inferType(s.URL))
	s.Disabled = isOff(s.Enabled)
	s.Permission = cmp.Or(s.Permission, PermissionAuto)
	if s.Permission == Deny {
		s.Elicitation = cmp.Or(s.Elicitation, Deny)
	}
	s.Elicitation = cmp.Or(s.Elicitation, Ask)
	s.Exposure = cmp.Or(s.Exposure, ExposureAuto)
	s.Share = cmp.Or(s.Share, ShareSession)
	s.StartupTimeout = milliseconds(s.StartupTimeoutMs, time.Minute)
	s.CallTimeout = milliseconds(s.CallTimeoutMs, 5*time.Minute)
	s.IdleTimeout = milliseconds(s.IdleTimeoutMs, 30*time.Minute)
	s.Backoff = Backoff{
		Initial:  milliseconds(s.Reconnect.InitialDelayMs, 500*time.Millisecond),
		Max:      milliseconds(s.Reconnect.MaxDelayMs, 30*time.Second),
		Attempts: cmp.Or(s.Reconnect.MaxAttempts, 10),
	}
	s.Backoff.Initial = min(s.Backoff.Initial, s.Backoff.Max)
	if isOff(s.Reconnect.Enabled) {
		s.Backoff.Attempts = 0
	}
	if s.Key == "" { // it cannot be connected to
		s.Key = digest([]byte("unusable " + s.Name))
	}
}

func milliseconds(ms int, otherwise time.Duration) time.Duration {
	return cmp.Or(time.Duration(ms)*time.Millisecond, otherwise)
}

// Adhoc makes a server that no file holds. One with the command line or URL of a
// saved server takes that server's name and rules, so it is no way round them.
// Its catalogue is never cached.
func (c *Config) Adhoc(entry Entry) (*Server, error) {
	written, err := jsonc.Parse(rawjson.Encode(entry))
	if err != nil {
		return nil, err
	}
	layers := []*layer{readLayer(AdhocName, written, section{origin: Origin{Scope: ScopeUser}})}
	s, _ := c.build(AdhocName, layers)
	if s.Problem != nil {
		return nil, s.Problem
	}
	if saved := c.twin(s); saved != nil {
		s, _ = c.build(saved.Name, layers)
		s.Permission, s.Elicitation, s.UserAsks = saved.Permission, saved.Elicitation, saved.UserAsks
		s.EnabledTools, s.Allowlists = saved.EnabledTools, saved.Allowlists
		s.DisabledTools, s.AutoApprove = saved.DisabledTools, saved.AutoApprove
		s.Exposure, s.ToolExposure, s.project = saved.Exposure, saved.ToolExposure, saved.project
	}
	s.Disabled, s.Share, s.CatalogKeys = false, ShareSession, nil
	return s, nil
}

// twin returns the first saved server that reaches what s does.
func (c *Config) twin(s *Server) *Server {
	wanted := c.Preview(s)
	for _, saved := range c.Servers {
		if saved.Problem != nil && saved.Problem.Code == fault.Untrusted {
			continue // it would lend the grants of a file that nobody has read
		}
		if e := c.Preview(saved); e.Command == wanted.Command && slices.Equal(e.Args, wanted.Args) && e.URL == wanted.URL {
			return saved
		}
	}
	return nil
}
