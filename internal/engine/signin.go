package engine

import (
	"context"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
)

// AuthTarget returns a remote server as package auth knows it. A disabled one has a target too.
func (s *Session) AuthTarget(ctx context.Context, server string) (auth.Target, error) {
	set := s.settings.Load()
	m, err := set.named(server)
	if err != nil {
		return auth.Target{}, err
	}
	if m.server.Type == config.Stdio {
		return auth.Target{}, fault.New(fault.Usage, "server %q is a local command, which has no sign-in", server).
			WithHint("give it a key in its env, such as ${secret:NAME}")
	}
	d := &definition{set.config, m.server}
	endpoint, err := s.engine.resolve(ctx, d)
	if err != nil {
		return auth.Target{}, s.engine.masked(err)
	}
	return s.engine.target(d, endpoint)
}

// SignIn begins a login, unless a fresh handshake shows that none is needed: then it
// returns nil. A failure to connect that a login would not mend starts none.
func (s *Session) SignIn(ctx context.Context, server string, options auth.LoginOptions, force bool) (*auth.Login, error) {
	target, err := s.AuthTarget(ctx, server)
	if err != nil {
		return nil, err
	}
	if !force {
		checks, err := s.Probe(ctx, server)
		switch {
		case err != nil:
			return nil, err
		case checks[0].Error != nil && checks[0].Error.Code != fault.SignInRequired:
			return nil, checks[0].Error
		case checks[0].Error == nil && !s.engine.Auth.WantsLogin(target):
			return nil, nil
		}
	}
	login, err := s.engine.Auth.StartLogin(ctx, target, options)
	return login, s.engine.Masked(err)
}

// Credential describes what a server is sent, without revealing it.
type Credential struct {
	Server string `json:"name"`
	auth.Status
	// Error says why that cannot be told, such as a locked keyring.
	Error *fault.Error `json:"error,omitzero"`
}

// Credentials describes the credential of one server or, for "", of each remote one.
func (s *Session) Credentials(ctx context.Context, server string) ([]Credential, error) {
	members, err := s.settings.Load().selected(server)
	if err != nil {
		return nil, err
	}
	credentials := []Credential{}
	for _, m := range members {
		if server != "" || m.server.URL != "" {
			credentials = append(credentials, s.Credential(ctx, m.server.Name))
		}
	}
	return credentials, nil
}

// Credential describes one server's credential. It uses no network.
func (s *Session) Credential(ctx context.Context, server string) Credential {
	credential := Credential{Server: server}
	endpoint, err := s.Account(ctx, server)
	if err == nil {
		credential.Status, err = s.engine.Auth.Status(auth.Target{Endpoint: endpoint})
	}
	if err != nil {
		credential.Error = s.engine.masked(err)
	}
	return credential
}

// Account returns enough of an endpoint to find its credential. A ${cmd:…} may
// prompt for a password, so expressions are evaluated only if the URL has one.
func (s *Session) Account(ctx context.Context, server string) (*config.Endpoint, error) {
	set := s.settings.Load()
	s.teach(set)
	m, err := set.named(server)
	if err != nil {
		return nil, err
	}
	if m.server.Problem != nil {
		return nil, m.server.Problem
	}
	if endpoint := set.config.Preview(m.server); !isExpression(endpoint.URL) {
		return endpoint, nil
	}
	return s.engine.resolve(ctx, &definition{set.config, m.server})
}
