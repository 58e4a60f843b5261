package control

import (
	"context"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/shellword"
)

// Operations on stored credentials. No output holds one.
const (
	// AuthStatus covers one server or, for an empty name, every remote one. It uses no network.
	AuthStatus Op[Named, AuthReport] = "auth.status"
	// SetToken stores a server's bearer token, and then tries it.
	SetToken Op[NamedValue, TokenSet] = "auth.set"
	// Logout forgets a server's credentials, and closes its connection in every engine.
	Logout Op[Leaving, LoggedOut] = "auth.logout"
)

// Operations on named secrets and the store itself.
const (
	SetSecret    Op[NamedValue, None] = "secrets.set"
	ListSecrets  Op[None, SecretList] = "secrets.list"
	RemoveSecret Op[Named, None]      = "secrets.remove"
	// PlaceKey moves the store's key, unless the input is empty, and says where it is.
	PlaceKey Op[KeyPlace, KeyPlace] = "secrets.placeKey"
)

// SecretList holds the names of the secrets.
type SecretList struct {
	Secrets []string `json:"secrets"`
}

// KeyPlace is "file" or "keyring", or "" while nothing is stored.
type KeyPlace struct {
	Key string `json:"key"`
}

// AuthReport is the state of some servers' credentials.
type AuthReport struct {
	Servers []engine.Credential `json:"servers"`
}

// NamedValue is a credential, and the name of its server or secret.
type NamedValue struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// TokenSet says what a server now sends, which is not the token if a header or variable comes first.
type TokenSet struct {
	engine.Credential
	Check *engine.Check `json:"check"`
}

// Leaving names the server to sign out of. All means that name at every URL, as other projects may have it.
type Leaving struct {
	Name string `json:"name"`
	All  bool   `json:"all,omitzero"`
}

// LoggedOut says whether there was anything to forget, and what the server still sends.
type LoggedOut struct {
	engine.Credential
	Forgotten bool `json:"forgotten"`
	// Kept counts the other URLs at which the name is still signed in.
	Kept int `json:"kept,omitzero"`
}

func handleCredentials(s *Server) {
	pending := handleLogins(s)
	AuthStatus.InSession(s, func(ctx context.Context, session *engine.Session, server Named) (AuthReport, error) {
		credentials, err := session.Credentials(ctx, server.Name)
		return AuthReport{credentials}, err
	})
	SetToken.Handle(s, setToken)
	Logout.InSession(s, func(ctx context.Context, session *engine.Session, server Leaving) (LoggedOut, error) {
		pending.cancelTo(server.Name)
		return s.logout(ctx, session, server)
	})

	store := s.Engine.Secrets
	SetSecret.Handle(s, func(ctx context.Context, _ *Request, secret NamedValue) (None, error) {
		return None{}, store.Set(ctx, secret.Name, secret.Value)
	})
	ListSecrets.Handle(s, func(context.Context, *Request, None) (SecretList, error) {
		names, err := store.Names()
		return SecretList{names}, err
	})
	RemoveSecret.Handle(s, func(ctx context.Context, _ *Request, secret Named) (None, error) {
		return None{}, store.Remove(ctx, secret.Name)
	})
	PlaceKey.Handle(s, func(ctx context.Context, _ *Request, to KeyPlace) (now KeyPlace, err error) {
		if to.Key != "" {
			err = store.MoveKey(ctx, to.Key)
		}
		if err == nil {
			now.Key, err = store.KeyLocation()
		}
		return now, err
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

func (s *Server) logout(ctx context.Context, session *engine.Session, in Leaving) (out LoggedOut, err error) {
	accounts := s.Engine.Auth
	stored, err := accounts.Accounts(in.Name)
	if err != nil {
		return out, err
	}
	server, undeclared := session.Server(in.Name)
	if undeclared != nil && stored == 0 {
		return out, undeclared
	}
	if in.All || stored == 0 {
		out.Forgotten, err = accounts.LogoutAll(ctx, in.Name)
	} else {
		endpoint, unknown := session.Account(ctx, in.Name)
		if unknown != nil { // what is stored may be another project's
			return out, fault.From(s.Engine.Masked(unknown)).
				WithHint("to sign out of that name at every URL, in all projects, run: toolpost logout %s --all", shellword.Quote(in.Name))
		}
		if out.Forgotten, err = accounts.Logout(ctx, endpoint); err == nil {
			out.Kept, err = accounts.Accounts(in.Name)
		}
	}
	if err != nil {
		return out, err
	}
	if out.Server = in.Name; undeclared == nil {
		out.Credential = session.Credential(ctx, in.Name)
	}
	if in.All || server.Type != config.Stdio {
		_, err = s.StopEverywhere(ctx, engine.Selector{Server: in.Name, Workspace: session.Config().Workspace})
	}
	return out, err
}
