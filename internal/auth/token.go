package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/toolpost/toolpost/internal/fault"
)

// refusedError is a definite "no" from an authorization server, as opposed to an outage.
type refusedError struct {
	code string // the OAuth error code, if there was one
	text string
}

func (e *refusedError) Error() string { return e.text }

func (e *refusedError) rejectsClient() bool {
	return e.code == "invalid_client" || e.code == "unauthorized_client"
}

// requestToken sends form to g's token endpoint and returns g with the new tokens.
func (a *authorizer) requestToken(ctx context.Context, g grant, form url.Values) (*grant, error) {
	setIfAny(form, "resource", a.resourceParameter(g.Resource))
	// This config lets the form choose the grant type, and oauth2.Config cannot
	// send a resource on a refresh. The style is always given: left to guess, the
	// library would send a single-use token twice.
	request := clientcredentials.Config{
		ClientID: g.Client.ID, ClientSecret: g.Client.Secret, TokenURL: g.TokenURL,
		EndpointParams: form, AuthStyle: oauth2.AuthStyleInParams,
	}
	if !g.Client.Registered {
		request.ClientSecret = a.Endpoint.OAuth.ClientSecret
	}
	switch {
	case g.Client.Method == methodNone || request.ClientSecret == "":
		request.ClientSecret = ""
	case isPrivateKey(request.ClientSecret):
		if err := addAssertion(form, request.ClientSecret, g.Client.ID, g.Issuer); err != nil {
			return nil, err
		}
		request.ClientSecret = ""
	case g.Client.Method != methodPost:
		request.AuthStyle = oauth2.AuthStyleInHeader
	}
	asked := time.Now()
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, a.guard().client()))
	if err != nil {
		return nil, a.tokenError(g.TokenURL, err)
	}
	if !fitsHeader(token.AccessToken) || strings.EqualFold(token.TokenType, "DPoP") {
		return nil, fault.New(fault.Failed, "%s issued a token that is not a bearer token", g.TokenURL).
			WithHint("ask its operator to allow bearer tokens for this client")
	}
	g.Access, g.Refresh = token.AccessToken, cmp.Or(token.RefreshToken, g.Refresh)
	g.Expiry, g.RenewAt = token.Expiry, time.Time{}
	if !token.Expiry.IsZero() {
		g.RenewAt = token.Expiry.Add(-min(time.Minute, token.Expiry.Sub(asked)/4))
	}
	if granted, _ := token.Extra("scope").(string); granted != "" {
		g.Scopes = strings.Fields(granted)
	}
	return &g, nil
}

func (a *authorizer) tokenError(address string, err error) error {
	answer, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return a.unreachable(address, err)
	}
	return a.answerError(address, answer.Response.StatusCode, answer.ErrorCode, answer.ErrorDescription)
}

// answerError tells a refusal from an outage. It never quotes a body, which may echo the request.
func (a *authorizer) answerError(address string, status int, code, description string) error {
	text := fmt.Sprintf("%s answered HTTP %d%s", address, status, a.explain(code, description))
	if isOutage(status) || code == "temporarily_unavailable" || code == "server_error" {
		return fault.New(fault.Unavailable, "the authorization server of %q is unavailable: %s", a.Endpoint.Name, text).WithHint("try again later")
	}
	return &refusedError{code, text}
}

func isOutage(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
}

// explain formats a server's error code and description to follow a message.
func (a *authorizer) explain(code, description string) string {
	text := strings.Trim(code+": "+description, ": ")
	if text == "" {
		return ""
	}
	return fmt.Sprintf(" (%.300q)", a.redactor.String(text))
}

func (a *authorizer) resourceParameter(published string) string {
	if configured := a.Endpoint.OAuth.Resource; configured != nil {
		return *configured
	}
	return published
}

func setIfAny(values url.Values, key, value string) {
	if value != "" {
		values.Set(key, value)
	}
}
