package auth

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/version"
)

// The ways in which a client proves itself to a token endpoint.
const (
	methodNone  = "none"
	methodBasic = "client_secret_basic"
	methodPost  = "client_secret_post"
)

// client is toolpost's identity at one authorization server.
type client struct {
	ID     string `json:"id"`
	Method string `json:"method"`
	// Registered is false for the user's own client, whose secret stays in the config.
	Registered bool   `json:"registered,omitzero"`
	Secret     string `json:"secret,omitzero"`
}

func (a *authorizer) configuredClient(server *serverMetadata) client {
	return client{ID: a.Endpoint.OAuth.ClientID, Method: firstSupported(server.ClientMethods, methodBasic, methodPost)}
}

// firstSupported returns the first choice when none is listed.
func firstSupported(supported []string, choices ...string) string {
	return choices[max(0, slices.IndexFunc(choices, func(choice string) bool { return slices.Contains(supported, choice) }))]
}

// hasMetadataURL reports whether the client's id is a client ID metadata document.
func (a *authorizer) hasMetadataURL() bool {
	return strings.HasPrefix(a.Endpoint.OAuth.ClientID, "https://") && a.Endpoint.OAuth.ClientSecret == ""
}

// checkClientIssuer keeps the user's own client from being shown to a new authorization server.
func (a *authorizer) checkClientIssuer(old *grant, found *discovery) error {
	if old == nil || old.Client.Registered || a.hasMetadataURL() || sameIssuer(old.Issuer, found.server.Issuer) {
		return nil
	}
	name := a.Endpoint.Name
	return fault.New(fault.Config, "server %q now signs in at %s, but its oauth.clientId belongs to %s", name, found.server.Issuer, old.Issuer).
		WithHint("if you expect that, run: toolpost logout %s, set the new client, and sign in again", shellword.Quote(name))
}

// chooseClient follows the specification's order. A registration is never
// carried over to another login: an issuer that has purged one says so only in
// the browser, which would leave the login waiting for nothing.
func (a *authorizer) chooseClient(ctx context.Context, found *discovery, callback string, scopes []string) (client, error) {
	server, name := found.server, a.Endpoint.Name
	if a.Endpoint.OAuth.ClientID != "" && (!a.hasMetadataURL() || server.TakesMetadataURLs || server.RegisterURL == "") {
		return a.configuredClient(server), nil
	}
	const hint = "create a client at %s with a callback such as http://localhost:8765/callback, then set oauth.clientId and oauth.callbackUrl (and oauth.clientSecret, if it has one) for server %q"
	if server.RegisterURL == "" {
		return client{}, fault.New(fault.Config, "the authorization server of %q does not register clients, and oauth.clientId is not set", name).
			WithHint(hint, server.Issuer, name)
	}
	request := newRegistration(server, callback, scopes)
	registered, err := a.register(ctx, server.RegisterURL, request)
	if _, refused := errors.AsType[*refusedError](err); refused && request.Scope != "" && !found.guessed {
		request.Scope = "" // some issuers know a resource's scopes only at authorization
		registered, err = a.register(ctx, server.RegisterURL, request)
	}
	if _, refused := errors.AsType[*refusedError](err); !refused {
		return registered, err
	}
	if found.guessed {
		found.note(server.RegisterURL, "it does not register clients")
		return client{}, found.notFound()
	}
	return client{}, fault.New(fault.Config, "cannot register with the authorization server of %q: %w", name, err).WithHint(hint, server.Issuer, name)
}

// registration is a request of RFC 7591.
type registration struct {
	Name            string   `json:"client_name"`
	Version         string   `json:"software_version"`
	ApplicationType string   `json:"application_type"`
	Callbacks       []string `json:"redirect_uris"`
	Grants          []string `json:"grant_types"`
	Responses       []string `json:"response_types"`
	Method          string   `json:"token_endpoint_auth_method"`
	Scope           string   `json:"scope,omitzero"`
}

func newRegistration(server *serverMetadata, callback string, scopes []string) registration {
	grants := []string{"authorization_code"}
	if len(server.Grants) == 0 || slices.Contains(server.Grants, "refresh_token") {
		grants = append(grants, "refresh_token")
	}
	return registration{
		Name: "toolpost", Version: version.Number, ApplicationType: "native",
		Callbacks: []string{callback}, Grants: grants, Responses: []string{"code"},
		Method: firstSupported(server.ClientMethods, methodNone, methodBasic, methodPost),
		Scope:  strings.Join(scopes, " "),
	}
}

func (a *authorizer) register(ctx context.Context, address string, r registration) (client, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return client{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return client{}, a.unreachable(address, err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := a.guard().client().Do(request)
	if err != nil {
		return client{}, a.unreachable(address, err)
	}
	defer response.Body.Close()
	var answer struct {
		ID          string `json:"client_id"`
		Secret      string `json:"client_secret"`
		Method      string `json:"token_endpoint_auth_method"`
		Error       string `json:"error"`
		Description string `json:"error_description"`
	}
	if err := readJSON(response.Body, &answer); err != nil || response.StatusCode >= http.StatusMultipleChoices || answer.ID == "" {
		return client{}, a.answerError(address, response.StatusCode, answer.Error, answer.Description)
	}
	a.redactor.Add(answer.Secret)
	if answer.Method == "" && answer.Secret != "" && r.Method == methodNone {
		answer.Method = methodPost // it did not honour "none"; this form has the id where "none" has it
	}
	return client{ID: answer.ID, Secret: answer.Secret, Method: cmp.Or(answer.Method, r.Method), Registered: true}, nil
}
