package authtest

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/oauth2"
)

func (s *Server) serveMetadata(w http.ResponseWriter, _ *http.Request) {
	document := map[string]any{
		"issuer":                                s.Issuer,
		"authorization_endpoint":                s.Issuer + "/oauth/authorize",
		"token_endpoint":                        s.Issuer + "/oauth/token",
		"response_types_supported":              []string{"code"},
		"code_challenge_methods_supported":      []string{"S256"},
		"token_endpoint_auth_methods_supported": []string{"none", "client_secret_basic"},

		"authorization_response_iss_parameter_supported": true,
	}
	if !s.options.NoRegistration {
		document["registration_endpoint"] = s.Issuer + "/oauth/register"
	}
	s.publish(w, document)
}

func (s *Server) publish(w http.ResponseWriter, document map[string]any) {
	if s.options.Edit != nil {
		s.options.Edit(document)
	}
	reply(w, http.StatusOK, document)
}

func refuse(w http.ResponseWriter, code string) {
	reply(w, http.StatusBadRequest, map[string]string{"error": code})
}

func (s *Server) serveRegistration(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Callbacks []string `json:"redirect_uris"`
		Type      string   `json:"application_type"`
	}
	if json.UnmarshalRead(r.Body, &request) != nil || len(request.Callbacks) != 1 || request.Type != "native" || s.options.NoRegistration {
		refuse(w, "invalid_client_metadata")
		return
	}
	s.stats.Registrations++
	client := Client{ID: rand.Text(), Callback: request.Callbacks[0]}
	s.clients[client.ID] = client
	reply(w, http.StatusCreated, map[string]string{"client_id": client.ID, "token_endpoint_auth_method": "none"})
}

func (s *Server) serveAuthorization(w http.ResponseWriter, r *http.Request) {
	request := r.URL.Query()
	client, known := s.clients[request.Get("client_id")]
	if !known || client.Callback != request.Get("redirect_uri") {
		http.Error(w, "unknown client or callback", http.StatusBadRequest)
		return
	}
	s.stats.Authorizations++
	s.stats.Scope = request.Get("scope")
	answer := url.Values{"state": request["state"], "iss": {s.Issuer}}
	if s.acceptsResource(request) {
		answer.Set("code", rand.Text())
		s.codes[answer.Get("code")] = request
	} else {
		answer.Set("error", "invalid_target")
	}
	http.Redirect(w, r, client.Callback+"?"+answer.Encode(), http.StatusFound)
}

func (s *Server) acceptsResource(request url.Values) bool {
	if s.options.RefuseResource {
		return !request.Has("resource")
	}
	return request.Get("resource") == s.resource()
}

func (s *Server) serveToken(w http.ResponseWriter, r *http.Request) {
	grant := r.PostFormValue("grant_type")
	if grant == "refresh_token" {
		s.stats.Refreshes++
	}
	id, secret, hasSecret := r.BasicAuth()
	if !hasSecret {
		id = r.PostFormValue("client_id")
	}
	client, known := s.clients[id]
	switch {
	case s.outage < 0:
		panic(http.ErrAbortHandler)
	case s.outage > 0:
		http.Error(w, "down for maintenance", s.outage)
	case !known || url.QueryEscape(client.Secret) != secret:
		refuse(w, "invalid_client")
	case !s.acceptsResource(r.PostForm):
		refuse(w, "invalid_target")
	case grant == "authorization_code":
		s.exchange(w, client, r.PostForm)
	case grant == "refresh_token":
		s.renew(w, client, s.refresh[r.PostFormValue("refresh_token")])
	case grant == "client_credentials" && hasSecret:
		s.issue(w, client, r.PostFormValue("scope"), false)
	default:
		refuse(w, "unsupported_grant_type")
	}
}

func (s *Server) exchange(w http.ResponseWriter, client Client, form url.Values) {
	request := s.codes[form.Get("code")]
	delete(s.codes, form.Get("code"))
	if request.Get("client_id") != client.ID || request.Get("redirect_uri") != form.Get("redirect_uri") ||
		request.Get("code_challenge") != oauth2.S256ChallengeFromVerifier(form.Get("code_verifier")) {
		refuse(w, "invalid_grant")
		return
	}
	s.issue(w, client, request.Get("scope"), true)
}

func (s *Server) renew(w http.ResponseWriter, client Client, old *token) {
	switch {
	case old == nil || old.client != client.ID:
		refuse(w, "invalid_grant")
	case old.spent:
		s.stats.Reuses++
		s.revoke()
		refuse(w, "invalid_grant")
	default:
		old.spent = !s.options.KeepRefreshToken
		s.issue(w, client, old.scope, old.spent)
	}
}

func (s *Server) issue(w http.ResponseWriter, client Client, scope string, withRefresh bool) {
	mint := func(prefix string, into map[string]*token) string {
		value := prefix + rand.Text()
		into[value] = &token{client: client.ID, scope: scope, expiry: time.Now().Add(s.options.Lifetime)}
		s.issued = append(s.issued, value)
		return value
	}
	answer := map[string]any{
		"access_token": mint("access-", s.access), "token_type": "Bearer",
		"expires_in": int(s.options.Lifetime.Seconds()), "scope": scope,
	}
	if withRefresh {
		answer["refresh_token"] = mint("refresh-", s.refresh)
	}
	reply(w, http.StatusOK, answer)
}
