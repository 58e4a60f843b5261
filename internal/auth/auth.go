// Package auth supplies the credentials of remote servers: static tokens and OAuth 2.1.
//
// Start with [New]. [Manager.Authorizer] serves a connection and never involves
// a person: when one is needed it fails with the command to run, and that command
// calls [Manager.StartLogin]. Processes meet only in the credential store, so a
// login, refresh or logout in one is seen by the next request of all the others.
package auth

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/shellword"
)

// Manager holds the sign-ins of one profile. It is safe for concurrent use.
type Manager struct {
	dirs     home.Dirs
	store    *secret.Store
	redactor *secret.Redactor
	lookup   lookupFunc
	renewals sync.Map // account key to *renewal
}

// New returns a Manager that tells redactor of every credential it handles. It does no I/O.
func New(dirs home.Dirs, store *secret.Store, redactor *secret.Redactor) *Manager {
	return &Manager{dirs: dirs, store: store, redactor: redactor, lookup: lookupHost}
}

// Target is a remote server. Its credentials belong to its name and URL together.
type Target struct {
	Endpoint *config.Endpoint
	// Client has the server's CA and proxy settings, in an *http.Transport.
	Client *http.Client
	// ProviderKey returns the current key of the provider that auth.provider names.
	ProviderKey func(ctx context.Context) (string, error)
}

// Kind says where a server's credential comes from.
type Kind string

// The kinds of credential.
const (
	KindNone              Kind = "none"      // auth is off, or the server is not remote
	KindAutomatic         Kind = "automatic" // anonymous, as the server has not asked for more
	KindHeader            Kind = "header"
	KindProvider          Kind = "provider"
	KindBearerEnv         Kind = "bearerEnv"
	KindBearer            Kind = "bearer" // a stored token
	KindOAuth             Kind = "oauth"
	KindClientCredentials Kind = "client_credentials"
)

// configuredKind applies the order of the static credentials, as far as the
// config decides it. value is the Authorization header, where that is fixed.
func configuredKind(e *config.Endpoint) (kind Kind, value string) {
	for name, value := range e.Headers {
		if strings.EqualFold(name, "Authorization") && value != "" {
			return KindHeader, value
		}
	}
	fromEnv := strings.TrimSpace(e.Env.Get(e.Auth.BearerEnv))
	switch {
	case e.URL == "" || e.Auth.Kind == config.AuthNone:
		return KindNone, ""
	case e.Auth.Provider != "":
		return KindProvider, ""
	case fromEnv != "" && e.Auth.Kind != config.AuthOAuth:
		return KindBearerEnv, bearerHeader(fromEnv)
	case e.Auth.Kind == config.AuthBearer:
		return KindBearer, ""
	case strings.EqualFold(e.OAuth.Grant, string(KindClientCredentials)):
		return KindClientCredentials, ""
	case e.Auth.Kind == config.AuthOAuth:
		return KindOAuth, ""
	}
	return KindAutomatic, ""
}

func (k Kind) usesStore() bool {
	return k == KindAutomatic || k == KindBearer || k == KindOAuth || k == KindClientCredentials
}

func bearerHeader(token string) string { return "Bearer " + bareToken(token) }

// bareToken drops what people paste along with a token.
func bareToken(token string) string {
	token = strings.TrimSpace(strings.TrimPrefix(token, "\ufeff"))
	if scheme, rest, ok := strings.Cut(token, " "); ok && strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(rest)
	}
	return token
}

// SetToken stores a bearer token for the server, in place of any OAuth sign-in.
func (m *Manager) SetToken(ctx context.Context, t Target, token string) error {
	e := t.Endpoint
	if e.URL == "" {
		return fault.New(fault.Usage, "server %q is a local command, which takes no bearer token", e.Name).
			WithHint("run: toolpost secret set NAME, and put ${secret:NAME} in its env")
	}
	if e.Auth.Kind == config.AuthNone || e.Auth.Kind == config.AuthOAuth {
		return fault.New(fault.Usage, "server %q has auth.kind %q, so a stored token would not be used", e.Name, e.Auth.Kind).
			WithHint("run: toolpost unset %s auth", shellword.Quote(e.Name))
	}
	token = bareToken(token)
	if err := secret.CheckValue(token); err != nil {
		return err
	}
	if !fitsHeader(token) {
		return fault.New(fault.Usage, "the token has a line break or a control character").WithHint("give the token alone, on one line")
	}
	return m.replaceAccount(ctx, e, account{Bearer: token})
}

func fitsHeader(token string) bool {
	return !strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r == 0x7f })
}

// Status describes a server's credential without revealing it.
type Status struct {
	Kind Kind `json:"kind"`
	// SignedIn says that there is a credential to send. Only the server knows whether it is good.
	SignedIn    bool      `json:"signedIn"`
	Scopes      []string  `json:"scopes"`
	ExpiresAt   time.Time `json:"expiresAt,omitzero"` // of the access token
	Refreshable bool      `json:"refreshable"`
	Issuer      string    `json:"issuer,omitzero"`
	// WantedScopes are those that the next login will add.
	WantedScopes []string `json:"wantedScopes,omitzero"`
}

// Status reports on a server's credential. It uses no network.
func (m *Manager) Status(t Target) (Status, error) {
	e := t.Endpoint
	kind, _ := configuredKind(e)
	if !kind.usesStore() {
		return Status{Kind: kind, SignedIn: kind != KindNone}, nil
	}
	stored, err := m.loadAccount(accountKey(e))
	if err != nil {
		return Status{Kind: kind}, err
	}
	status := Status{Kind: stored.kind(kind)}
	if status.Kind == KindBearer {
		status.SignedIn = stored.Bearer != ""
		return status, nil
	}
	asked, challenged := m.recall(e)
	g := stored.grantFor(e)
	if status.Kind == KindAutomatic && (challenged || g != nil) {
		status.Kind = KindOAuth
	}
	if g == nil || g.Access == "" {
		return status, nil
	}
	status.Scopes, status.ExpiresAt, status.Issuer = g.Scopes, g.Expiry.Truncate(time.Second), g.Issuer
	status.Refreshable = g.Refresh != "" || kind == KindClientCredentials
	status.SignedIn = status.Refreshable || !g.expired()
	status.WantedScopes = union(without(asked.StepUp, g.Scopes), without(strings.Fields(e.OAuth.Scope), g.Requested))
	return status, nil
}

// WantsLogin reports whether a call or the config has asked for a sign-in or scopes that
// are missing. A handshake cannot show that, since many servers guard only some tools.
func (m *Manager) WantsLogin(t Target) bool {
	status, err := m.Status(t)
	return err == nil && (len(status.WantedScopes) > 0 || status.Kind == KindOAuth && !status.SignedIn)
}

// union keeps the order in which scopes first appear.
func union(lists ...[]string) []string {
	var all []string
	seen := map[string]bool{}
	for _, scope := range slices.Concat(lists...) {
		if !seen[scope] {
			all, seen[scope] = append(all, scope), true
		}
	}
	return all
}

func without(scopes, held []string) []string {
	return union(held, scopes)[len(union(held)):]
}

func signInRequired(name, format string, args ...any) *fault.Error {
	err := fault.New(fault.SignInRequired, format, args...)
	if err.SignInTo = name; name == config.AdhocName {
		return err.WithHint("save the server with `toolpost add NAME --url URL`, then run: toolpost login NAME")
	}
	return err.WithHint("run: toolpost login %s", shellword.Quote(name))
}
