package config

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/toolpost/toolpost/internal/fault"
)

// Secrets returns the stored secret that ${secret:NAME} names.
type Secrets func(name string) (string, error)

// Resolve evaluates everything that connecting to a server needs. It may run
// the user's commands. A server with a Problem gets that problem back; one that
// is only disabled resolves.
func (c *Config) Resolve(ctx context.Context, s *Server, secrets Secrets) (*Endpoint, error) {
	if s.Problem != nil {
		return nil, s.Problem
	}
	x := c.fetching(ctx, secrets)
	e := x.endpoint(s)
	if x.flaw == nil {
		x.flaw = checkEndpoint(e, true)
	}
	if x.flaw != nil {
		return nil, cmp.Or(ctx.Err(), error(x.flaw.problem(s.Defined, s.Name).Err()))
	}
	return c.complete(s, e), nil
}

// Preview is [Config.Resolve] without running or reading anything: secrets,
// files, commands and unset variables stay as written, and so does all of an
// untrusted server. The result can hold credentials from variables.
func (c *Config) Preview(s *Server) *Endpoint {
	x := c.expander()
	if s.Problem != nil && s.Problem.Code == fault.Untrusted {
		x.env = nil
		return x.endpoint(s)
	}
	return c.complete(s, x.endpoint(s))
}

// complete adds what an endpoint takes from its caller.
func (c *Config) complete(s *Server, e *Endpoint) *Endpoint {
	if e.Type != Stdio {
		e.Env = c.Source.Env
		return e
	}
	e.Env = childEnv(c.Source.Env, s.InheritEnv, e.Env)
	if s.Share != ShareUser {
		e.Dir = cmp.Or(e.Dir, c.Workspace)
	}
	e.Dir = cmp.Or(e.Dir, c.Source.Env.Home())
	return e
}

// Expand evaluates the expressions in one of the user's own settings.
func (c *Config) Expand(ctx context.Context, text string, secrets Secrets) (string, error) {
	return c.expandField(ctx, text, secrets)
}

func (c *Config) expandField(ctx context.Context, text string, secrets Secrets, field ...string) (string, error) {
	x := c.fetching(ctx, secrets)
	value := x.in(field...).text(text)
	if x.flaw != nil {
		return "", cmp.Or(ctx.Err(), error(x.flaw.problem(Origin{File: c.Source.UserFile()}, "").Err()))
	}
	return value, nil
}

// ProviderKey returns a provider's current key, which is "" for one that needs none.
func (c *Config) ProviderKey(ctx context.Context, name string, secrets Secrets) (string, error) {
	if problem, broken := c.brokenProviders[name]; broken {
		return "", problem.Err()
	}
	if !c.hasProvider(name) {
		known := append(slices.Sorted(maps.Keys(c.Providers)), "anthropic", "openai")
		return "", fault.New(fault.Config, "there is no provider %q", name).
			WithHint(`add it under "providers" in %s`, cmp.Or(c.Source.UserFile(), "the config")).Suggest(name, known)
	}
	provider, variable := c.Providers[name], KeyVariable(name)
	if provider.APIKey != "" || variable == "" {
		return c.expandField(ctx, provider.APIKey, secrets, "providers", name, "apiKey")
	}
	key := c.Source.Env.Get(variable)
	if key == "" && provider.BaseURL == "" {
		return "", fault.New(fault.Config, "provider %q has no key", name).WithHint("set %s, or providers.%s.apiKey in the config", variable, name)
	}
	return key, nil
}

func (c *Config) hasProvider(name string) bool {
	_, written := c.Providers[name]
	return written || KeyVariable(name) != ""
}

// KeyVariable names the usual variable of a provider that needs no declaring.
func KeyVariable(provider string) string {
	switch provider {
	case "anthropic":
		return "ANTHROPIC_API_KEY"
	case "openai":
		return "OPENAI_API_KEY"
	default:
		return ""
	}
}
