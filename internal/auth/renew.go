package auth

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
)

// renewal is what one process knows of an account's refreshes, beyond the store.
type renewal struct {
	turn    chan struct{} // held while renewing, so that one goroutine waits for the file lock
	failure atomic.Pointer[failure]
	// unsaved is the successor of the refresh token spent, if the disk failed in between.
	unsaved *grant
	spent   string
}

type failure struct {
	err error
	at  time.Time
}

func (a *authorizer) renewal() *renewal {
	r, _ := a.renewals.LoadOrStore(a.key, &renewal{turn: make(chan struct{}, 1)})
	return r.(*renewal)
}

func (r *renewal) failedLately() bool {
	const pause = 5 * time.Second
	f := r.failure.Load()
	return f != nil && time.Since(f.at) < pause
}

// renew returns a grant whose header is not stale. Of all the goroutines and
// processes that ask, one goes to the token endpoint and the rest read its result.
// refusal is the server's challenge, when a 401 is the reason.
func (a *authorizer) renew(ctx context.Context, stale string, refusal *challenge) (*grant, error) {
	r := a.renewal()
	before := r.failure.Load()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, fault.From(ctx.Err()).WithRan(fault.RanNo)
	}
	if f := r.failure.Load(); f != before && f != nil {
		return nil, f.err // callers queued behind an outage do not each sit through it
	}
	g, err := a.renewLocked(ctx, r, stale, refusal)
	if err == nil {
		r.failure.Store(nil)
		return g, nil
	}
	err = fault.From(err).WithRan(fault.RanNo)
	if ctx.Err() == nil {
		r.failure.Store(&failure{err, time.Now()})
	}
	return nil, err
}

func (a *authorizer) renewLocked(ctx context.Context, r *renewal, stale string, refusal *challenge) (*grant, error) {
	name := a.Endpoint.Name
	unlock, err := a.lockAccounts(ctx, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	stored, err := a.account()
	if err != nil {
		return nil, err
	}
	g := stored.grantFor(a.Endpoint)
	switch {
	case g != nil && g.Access != "" && "Bearer "+g.Access != stale && !g.expired():
		return g, nil
	case a.kind == KindClientCredentials:
		return a.grantClientCredentials(ctx, g, refusal)
	case g == nil:
		return nil, signInRequired(name, "server %q needs a sign-in", name)
	case g.Refresh == "":
		return nil, signInRequired(name, "the sign-in to server %q has lapsed", name)
	case refusal != nil && a.issuerChanged(ctx, g, *refusal):
		return nil, signInRequired(name, "server %q has moved to another authorization server", name)
	}
	// A refresh token that has left must have its successor saved, whatever the caller does.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*requestTimeout)
	defer cancel()
	if r.unsaved == nil || r.spent != g.Refresh {
		if r.unsaved, err = a.refresh(ctx, g); err != nil {
			return nil, err
		}
		r.spent = g.Refresh
	}
	g = r.unsaved
	if err := a.saveAccount(ctx, a.Endpoint, account{Grant: g}); err != nil {
		return nil, err
	}
	r.unsaved, r.spent = nil, ""
	return g, nil
}

func (a *authorizer) refresh(ctx context.Context, g *grant) (*grant, error) {
	if err := a.proveWritable(ctx); err != nil {
		return nil, err
	}
	renewed, err := a.requestToken(ctx, *g, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {g.Refresh}})
	refused, ok := errors.AsType[*refusedError](err)
	if !ok {
		return renewed, err
	}
	// Any other refusal may be a setting that the user can mend without a new login.
	if refused.code == "invalid_grant" || (refused.rejectsClient() && g.Client.Registered) {
		lapsed := *g
		lapsed.Access, lapsed.Refresh = "", ""
		if err := a.saveAccount(ctx, a.Endpoint, account{Grant: &lapsed}); err != nil {
			return nil, err
		}
	}
	return nil, signInRequired(a.Endpoint.Name, "the sign-in to server %q has lapsed: %w", a.Endpoint.Name, err)
}

// issuerChanged reports whether the server has stopped trusting g's issuer, so
// that a refresh would only yield another token that it refuses.
func (a *authorizer) issuerChanged(ctx context.Context, g *grant, asked challenge) bool {
	if passed(g.RenewAt) {
		return false // age explains the refusal
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	resource, _ := a.newDiscovery().findResource(ctx, asked)
	return resource != nil && !slices.ContainsFunc(resource.Issuers, func(issuer string) bool { return sameIssuer(issuer, g.Issuer) })
}

// grantClientCredentials signs in as the client itself. The caller holds lockAccounts.
func (a *authorizer) grantClientCredentials(ctx context.Context, old *grant, refusal *challenge) (*grant, error) {
	e := a.Endpoint
	if e.OAuth.ClientID == "" || e.OAuth.ClientSecret == "" {
		return nil, fault.New(fault.Config, "server %q uses the client_credentials grant, which needs a client", e.Name).
			WithHint("set oauth.clientId and oauth.clientSecret")
	}
	g := old
	if g == nil || refusal != nil {
		asked := a.findChallenge(ctx, refusal)
		found, err := a.newDiscovery().run(ctx, asked)
		if err != nil {
			return nil, err
		}
		if err := a.checkClientIssuer(old, found); err != nil {
			return nil, err
		}
		g = a.newGrant(found, a.configuredClient(found.server), a.firstScopes(found, asked))
	}
	next := *g
	if e.OAuth.Scope != "" {
		next.Requested = strings.Fields(e.OAuth.Scope)
	}
	next.Scopes = next.Requested
	form := url.Values{"grant_type": {"client_credentials"}}
	setIfAny(form, "scope", strings.Join(next.Requested, " "))
	g, err := a.requestToken(ctx, next, form)
	if _, ok := errors.AsType[*refusedError](err); ok {
		return nil, fault.New(fault.SignInRequired, "cannot sign in to server %q: %w", e.Name, err).
			WithHint("check oauth.clientId, oauth.clientSecret and oauth.scope")
	}
	if err != nil {
		return nil, err
	}
	return g, a.saveAccount(ctx, e, account{Grant: g})
}
