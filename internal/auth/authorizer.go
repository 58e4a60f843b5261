package auth

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/transport"
)

// authorizer is the credential of one connection.
type authorizer struct {
	*Manager
	Target
	key   string
	kind  Kind
	fixed string // the header, for the kinds that have it in the config
	last  atomic.Pointer[decoded]
}

// decoded spares each request the decoding of an unchanged store.
type decoded struct {
	from    *secret.Contents
	account account
}

// Authorizer returns the source of a connection's Authorization header. It does no I/O.
func (m *Manager) Authorizer(t Target) transport.Authorizer { return m.authorizer(t) }

func (m *Manager) authorizer(t Target) *authorizer {
	a := &authorizer{Manager: m, Target: t, key: accountKey(t.Endpoint)}
	a.kind, a.fixed = configuredKind(t.Endpoint)
	m.redactor.AddNamed(map[string]string{"Authorization": a.fixed, "clientSecret": t.Endpoint.OAuth.ClientSecret})
	m.redactor.AddNamed(t.Endpoint.Headers)
	m.redactor.AddURL(t.Endpoint.URL)
	return a
}

func (a *authorizer) account() (account, error) {
	contents, err := a.store.Peek()
	if err != nil {
		return a.loadAccount(a.key)
	}
	if last := a.last.Load(); last != nil && last.from == contents {
		return last.account, nil
	}
	stored, err := a.accountIn(contents, a.key)
	if err == nil {
		a.last.Store(&decoded{contents, stored})
	}
	return stored, err
}

func (a *authorizer) Authorization(ctx context.Context) (string, error) {
	if a.kind == KindProvider {
		return a.providerHeader(ctx)
	}
	if !a.kind.usesStore() {
		return a.fixed, nil
	}
	stored, err := a.account()
	if err != nil {
		return "", err
	}
	if stored.kind(a.kind) == KindBearer {
		if stored.Bearer == "" {
			return "", a.needsToken("server %q needs a bearer token, and none is set")
		}
		return "Bearer " + stored.Bearer, nil
	}
	g, err := a.freshGrant(ctx, stored.grantFor(a.Endpoint))
	if err != nil || g == nil || g.Access == "" {
		return "", err
	}
	return "Bearer " + g.Access, nil
}

// freshGrant renews g when it is near its end.
func (a *authorizer) freshGrant(ctx context.Context, g *grant) (*grant, error) {
	if g == nil || !passed(g.RenewAt) || !a.canRenew(g) {
		return g, nil
	}
	if !g.expired() && a.renewal().failedLately() {
		return g, nil
	}
	renewed, err := a.renew(ctx, "Bearer "+g.Access, nil)
	if err != nil && !g.expired() && ctx.Err() == nil {
		return g, nil // it is good for a little longer
	}
	return renewed, err
}

func (a *authorizer) canRenew(g *grant) bool {
	return a.kind == KindClientCredentials || (g != nil && g.Refresh != "")
}

func (a *authorizer) providerHeader(ctx context.Context) (string, error) {
	var key string
	if a.ProviderKey != nil {
		var err error
		if key, err = a.ProviderKey(ctx); err != nil {
			return "", err
		}
	}
	if key = bareToken(key); key == "" {
		return "", a.badProviderKey("server %q uses the key of provider %q, which has none")
	}
	a.redactor.Add(key)
	return "Bearer " + key, nil
}

func (a *authorizer) Rejected(ctx context.Context, sent string, response *http.Response) error {
	asked := parseChallenge(response.Header)
	kind, stored := a.kind, account{}
	if kind.usesStore() {
		var err error
		if stored, err = a.account(); err != nil {
			return err
		}
		kind = stored.kind(kind)
	}
	isOAuth := kind.usesStore() && kind != KindBearer
	forbidden := response.StatusCode == http.StatusForbidden
	switch {
	case forbidden && isOAuth && sent != "" && asked.problem == "insufficient_scope":
		return a.lacksScope(ctx, stored.grantFor(a.Endpoint), asked)
	case forbidden && (!isOAuth || sent != "" || !asked.isBearer):
		return a.forbidden(asked)
	case isOAuth:
		// Every process meets the same challenge at each expiry, and need not queue to write it again.
		if known, ok := a.recall(a.Endpoint); !ok || known.ResourceMetadata != asked.ResourceMetadata || !slices.Equal(known.Scopes, asked.Scopes) {
			a.remember(ctx, a.Endpoint, func(c *challenge) { c.ResourceMetadata, c.Scopes = asked.ResourceMetadata, asked.Scopes })
		}
		_, err := a.renew(ctx, sent, &asked.challenge)
		return err
	}
	// A stored token or a provider's key may have changed since the request left.
	if now, err := a.Authorization(ctx); err != nil || (now != sent && now != "") {
		return err
	}
	return a.staticRefused(kind)
}

func (a *authorizer) lacksScope(ctx context.Context, g *grant, asked bearerChallenge) error {
	name, scopes := a.Endpoint.Name, strings.Join(asked.Scopes, " ")
	if g != nil && len(without(asked.Scopes, g.Scopes)) == 0 {
		return a.forbidden(asked) // another login would end in the same place
	}
	err := signInRequired(name, "server %q %w for this: scope %q", name, transport.ErrScope, scopes)
	if a.kind == KindClientCredentials {
		err.SignInTo = ""
		return err.WithHint("add it to oauth.scope of server %q", name)
	}
	a.remember(ctx, a.Endpoint, func(c *challenge) {
		c.StepUp = union(c.StepUp, asked.Scopes)
		if asked.ResourceMetadata != "" {
			c.ResourceMetadata = asked.ResourceMetadata
		}
	})
	return err
}

func (a *authorizer) forbidden(asked bearerChallenge) error {
	return fault.New(fault.ServerError, "server %q refused the request: HTTP 403%s", a.Endpoint.Name, a.explain(asked.problem, asked.description)).
		WithRan(fault.RanNo).WithHint("check what the account may do; see: toolpost auth status")
}

func (a *authorizer) staticRefused(kind Kind) error {
	e := a.Endpoint
	switch kind {
	case KindHeader:
		return fault.New(fault.SignInRequired, "server %q refused its Authorization header", e.Name).
			WithHint("correct the header, or remove it and run: toolpost login %s", shellword.Quote(e.Name))
	case KindBearerEnv:
		return fault.New(fault.SignInRequired, "server %q refused the token in %s", e.Name, e.Auth.BearerEnv).
			WithHint("set %s to a valid token", e.Auth.BearerEnv)
	case KindProvider:
		return a.badProviderKey("server %q refused the key of provider %q")
	case KindBearer:
		return a.needsToken("server %q refused the stored token")
	default:
		return fault.New(fault.SignInRequired, "server %q needs a sign-in, but its auth.kind is \"none\"", e.Name).
			WithHint("run: toolpost unset %[1]s auth, then: toolpost login %[1]s", shellword.Quote(e.Name))
	}
}

func (a *authorizer) needsToken(format string) error {
	err := fault.New(fault.SignInRequired, format, a.Endpoint.Name).WithHint("run: toolpost auth set %s", shellword.Quote(a.Endpoint.Name))
	if variable := a.Endpoint.Auth.BearerEnv; variable != "" {
		return err.WithHint("set %s, or %s", variable, err.Hint)
	}
	return err
}

func (a *authorizer) badProviderKey(format string) error {
	provider := a.Endpoint.Auth.Provider
	return fault.New(fault.SignInRequired, format, a.Endpoint.Name, provider).WithHint("check providers.%s.apiKey in the config", provider)
}
