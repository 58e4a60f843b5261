package control

import (
	"context"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
)

// Operations on stored credentials. No output holds one.
const (
	// AuthStatus covers one server or, for an empty name, every remote one. It uses no network.
	AuthStatus Op[Named, AuthReport] = "auth.status"
	// SetToken stores a server's bearer token, and then tries it.
	SetToken Op[NamedValue, TokenSet] = "auth.set"
	// Logout forgets a server's credentials, and closes its connection in every engine.
	Logout Op[Named, LoggedOut] = "auth.logout"
)

// AuthReport is the state of some servers' credentials.
type AuthReport struct {
	Servers []engine.Credential `json:"servers"`
}

// NamedValue is a credential, and the server that it is for.
type NamedValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// TokenSet says what a server now sends, which is not the token if a header or variable comes first.
type TokenSet struct {
	engine.Credential
	Check *engine.Check `json:"check"`
}

// LoggedOut says whether there was anything to forget, and what the server still sends.
type LoggedOut struct {
	engine.Credential
	Forgotten bool `json:"forgotten"`
}

func handleCredentials(s *Server) {
	pending := handleLogins(s)
	AuthStatus.InSession(s, func(ctx context.Context, session *engine.Session, server Named) (AuthReport, error) {
		credentials, err := session.Credentials(ctx, server.Name)
		return AuthReport{credentials}, err
	})
	SetToken.Handle(s, setToken)
	Logout.InSession(s, func(ctx context.Context, session *engine.Session, server Named) (LoggedOut, error) {
		pending.cancelTo(server.Name)
		return s.logout(ctx, session, server.Name)
	})
}

func setToken(ctx context.Context, r *Request, token NamedValue) (TokenSet, error) {
	session, err := r.Open()
	if err != nil {
		return TokenSet{}, err
	}
	defer session.Close()
	target, err := session.AuthTarget(ctx, token.Name)
	if err == nil {
		err = r.Server.Engine.Auth.SetToken(ctx, target, token.Value)
	}
	if err != nil {
		return TokenSet{}, err
	}
	return TokenSet{session.Credential(ctx, token.Name), r.tryCredential(ctx, token.Name)}, nil
}

// logout also takes the name of a server that was removed with its credentials kept.
func (s *Server) logout(ctx context.Context, session *engine.Session, name string) (LoggedOut, error) {
	stored, err := s.Engine.Auth.HasCredentials(name)
	if err != nil {
		return LoggedOut{}, err
	}
	server, unknown := session.Server(name)
	if unknown != nil && !stored {
		return LoggedOut{}, unknown
	}
	if err := s.Engine.Auth.Logout(ctx, name); err != nil {
		return LoggedOut{}, err
	}
	if unknown != nil {
		return LoggedOut{engine.Credential{Server: name}, stored}, nil
	}
	if server.Type != config.Stdio {
		_, err = s.StopEverywhere(ctx, engine.Selector{Server: name, Workspace: session.Config().Workspace})
	}
	return LoggedOut{session.Credential(ctx, name), stored}, err
}
