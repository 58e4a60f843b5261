package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/shellword"
)

const offlineAccess = "offline_access"

// codeFlow is the protocol side of a login: the authorization code grant with PKCE.
type codeFlow struct {
	*authorizer
	found    *discovery
	scopes   []string
	callback string

	// These belong to one trip through the browser.
	client          client
	state, verifier string
}

// planLogin finds out where to sign in and what to ask for.
func (a *authorizer) planLogin(ctx context.Context) (*codeFlow, error) {
	stored, err := a.account()
	if err != nil {
		return nil, err
	}
	asked := a.findChallenge(ctx, nil)
	found, err := a.newDiscovery().run(ctx, asked)
	if err != nil {
		return nil, err
	}
	if found.server.AuthorizeURL == "" || !slices.Contains(found.server.PKCEMethods, "S256") {
		return nil, fault.New(fault.Config, "the authorization server %s does not offer a login with PKCE (S256), which MCP requires", found.server.Issuer).
			WithHint("get a token yourself and run: toolpost auth set %s", shellword.Quote(a.Endpoint.Name))
	}
	old := stored.grantFor(a.Endpoint)
	if err := a.checkClientIssuer(old, found); err != nil {
		return nil, err
	}
	return &codeFlow{authorizer: a, found: found, scopes: a.loginScopes(found, asked, old)}, nil
}

func (a *authorizer) loginScopes(found *discovery, asked challenge, old *grant) []string {
	var held []string
	// A configured scope is how a user narrows a grant, so only a step-up adds the old ones to it.
	if old != nil && sameIssuer(old.Issuer, found.server.Issuer) && (a.Endpoint.OAuth.Scope == "" || len(asked.StepUp) > 0) {
		held = union(old.Requested, old.Scopes)
	}
	scopes := union(held, a.firstScopes(found, asked), asked.StepUp)
	// Asked for alone, offline_access would displace the issuer's default scopes.
	if len(scopes) > 0 && slices.Contains(found.server.Scopes, offlineAccess) {
		scopes = union(scopes, []string{offlineAccess})
	}
	return scopes
}

// begin settles on a client and returns the link for the browser.
func (f *codeFlow) begin(ctx context.Context) (string, error) {
	link, err := url.Parse(f.found.server.AuthorizeURL)
	if err != nil {
		return "", f.unreachable(f.found.server.AuthorizeURL, err)
	}
	if err := f.found.web.check(ctx, link); err != nil {
		return "", err
	}
	if f.client, err = f.chooseClient(ctx, f.found, f.callback, f.scopes); err != nil {
		return "", err
	}
	f.state, f.verifier = rand.Text(), oauth2.GenerateVerifier()
	query := link.Query()
	query.Set("response_type", "code")
	query.Set("client_id", f.client.ID)
	query.Set("redirect_uri", f.callback)
	query.Set("state", f.state)
	query.Set("code_challenge", oauth2.S256ChallengeFromVerifier(f.verifier))
	query.Set("code_challenge_method", "S256")
	setIfAny(query, "scope", strings.Join(f.scopes, " "))
	setIfAny(query, "resource", f.resourceParameter(f.found.resource.Resource))
	if slices.Contains(f.scopes, offlineAccess) {
		query.Set("prompt", "consent") // without it OpenID Connect ignores that scope
	}
	link.RawQuery = query.Encode()
	return link.String(), nil
}

// finish turns the authorization response, whose state has been checked, into a saved grant.
func (f *codeFlow) finish(ctx context.Context, response url.Values) error {
	name, server := f.Endpoint.Name, f.found.server
	// RFC 9207: nothing in a response from another issuer may be used or shown.
	if (response.Has("iss") || server.SendsIssuer) && !slices.Equal(response["iss"], []string{server.Issuer}) {
		return signInRequired(name, "the answer to the login does not name %s as its issuer (iss), so it was discarded", server.Issuer)
	}
	if code := response.Get("error"); code != "" || response.Get("code") == "" {
		return f.loginRefused(&refusedError{code, server.Issuer + " gave no authorization" + f.explain(code, response.Get("error_description"))})
	}
	g, err := f.requestToken(ctx, *f.newGrant(f.found, f.client, f.scopes), url.Values{
		"grant_type": {"authorization_code"}, "code": {response.Get("code")},
		"redirect_uri": {f.callback}, "code_verifier": {f.verifier},
	})
	if refused, ok := errors.AsType[*refusedError](err); ok {
		return f.loginRefused(refused)
	}
	if err != nil {
		return err
	}
	if err := f.replaceAccount(ctx, f.Endpoint, account{Grant: g}); err != nil {
		return err
	}
	f.remember(ctx, f.Endpoint, func(c *challenge) { c.StepUp = without(c.StepUp, f.scopes) })
	return nil
}

func (f *codeFlow) loginRefused(refused *refusedError) error {
	name := f.Endpoint.Name
	err := signInRequired(name, "cannot sign in to server %q: %w", name, refused)
	switch {
	case refused.code == "invalid_target":
		return err.WithHint(`set oauth.resource to the value that it expects, or to "" to leave it out; then %s`, err.Hint)
	case refused.code == "invalid_scope":
		return err.WithHint("set oauth.scope to scopes that it allows; then %s", err.Hint)
	case refused.rejectsClient() && !f.client.Registered:
		return err.WithHint("check oauth.clientId and oauth.clientSecret; then %s", err.Hint)
	}
	return err
}
