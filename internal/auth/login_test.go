package auth

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
)

func TestPrivateCAAppliesToOAuth(t *testing.T) {
	u := newUser(t, authtest.Options{TLS: true})
	_, err := u.StartLogin(t.Context(), newTarget(t, u.server.URL, ""), LoginOptions{})
	wantFault(t, err, fault.Unavailable, "certificate", "caFile")
	u.login()
	u.server.Expire()
	must(t, u.call("read"))
}

func TestResourceIsSentAsPublished(t *testing.T) {
	u := newUser(t, authtest.Options{BareResource: true})
	u.login()
	u.server.Expire()
	must(t, u.call("read"))
}

func TestResourceCanBeLeftOutOrReplaced(t *testing.T) {
	u := newUser(t, authtest.Options{RefuseResource: true})
	wantFault(t, u.tryLogin(), fault.SignInRequired, "invalid_target", "oauth.resource")
	u.Endpoint.OAuth.Resource = new("")
	u.login()
	u.server.Expire()
	must(t, u.call("read"))
	u.Endpoint.OAuth.Resource = new("urn:wiki")
	equal(t, "resource", linkQuery(u.start().URL).Get("resource"), "urn:wiki")
}

func linkQuery(link string) url.Values {
	parsed, _ := url.Parse(link)
	return parsed.Query()
}

func TestDiscoveryFindsAppendedIssuerMetadataWithoutAPointer(t *testing.T) {
	u := newUser(t, authtest.Options{IssuerPath: "/realms/x", BareChallenge: true})
	u.login()
	must(t, u.call("read"))
}

func edit(key string, value any) func(map[string]any) {
	return func(document map[string]any) {
		if _, ok := document[key]; ok {
			document[key] = value
		}
	}
}

func TestFailedDiscoveryListsTheURLsInOrder(t *testing.T) {
	u := newUser(t, authtest.Options{IssuerPath: "/realms/x", BareChallenge: true, Edit: edit("issuer", "https://other.example")})
	base := strings.TrimSuffix(u.server.URL, "/mcp")
	wantFault(t, u.tryLogin(), fault.SignInRequired, "tried "+
		base+"/.well-known/oauth-protected-resource/mcp (HTTP 404), "+
		base+"/.well-known/oauth-authorization-server/realms/x (HTTP 404), "+
		base+"/.well-known/openid-configuration/realms/x (HTTP 404), "+
		base+`/realms/x/.well-known/openid-configuration (its issuer is "https://other.example"`)
}

func TestServerWithoutOAuthIsExplained(t *testing.T) {
	plain := httptest.NewServer(http.NotFoundHandler())
	defer plain.Close()
	u := newUser(t, authtest.Options{})
	u.Endpoint.URL = plain.URL + "/mcp"
	wantFault(t, u.tryLogin(), fault.SignInRequired, "/.well-known/openid-configuration", "toolpost auth set wiki")
	plain.Close()
	wantFault(t, u.tryLogin(), fault.Unavailable, "cannot reach")
}

func TestUnsafeMetadataStartsNoLogin(t *testing.T) {
	for text, change := range map[string]func(map[string]any){
		"PKCE":                 edit("code_challenge_methods_supported", []string{"plain"}),
		"not its own address":  edit("resource", "https://other.example/mcp"),
		"not an https address": edit("authorization_endpoint", "file:///tmp/page"),
	} {
		u := newUser(t, authtest.Options{Edit: change})
		wantFault(t, u.tryLogin(), fault.Config, text)
		equal(t, "stats", u.server.Stats(), authtest.Stats{})
	}
}

func TestConfiguredClientUsesItsExactCallback(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	client := authtest.Client{ID: "mine", Secret: "s3cret", Callback: "http://localhost:" + port + "/callback"}
	u := newUser(t, authtest.Options{NoRegistration: true, Clients: []authtest.Client{client}})
	wantFault(t, u.tryLogin(), fault.Config, "oauth.clientId", "oauth.callbackUrl")
	u.Endpoint.OAuth = config.OAuth{ClientID: client.ID, ClientSecret: client.Secret, CallbackURL: client.Callback}
	wantFault(t, u.tryLogin(), fault.Config, client.Callback, "uses that port")
	must(t, taken.Close())
	u.login()
	u.login()
	u.server.Expire()
	must(t, u.call("read"))
}

func TestMetadataURLIsTheClientOnlyWhereSupported(t *testing.T) {
	const document = "https://app.example/client.json"
	for _, supported := range []bool{true, false} {
		u := newUser(t, authtest.Options{Edit: func(d map[string]any) { d["client_id_metadata_document_supported"] = supported }})
		u.Endpoint.OAuth.ClientID = document
		equal(t, "is the client id", linkQuery(u.start().URL).Get("client_id") == document, supported)
	}
}

func TestPurgedRegistrationAndTakenPortNeedNoCleanup(t *testing.T) {
	u := newUser(t, authtest.Options{})
	first := u.start()
	authtest.Browse(t, u.Client, first.URL)
	must(t, first.Wait(t.Context()))
	callback, _ := url.Parse(linkQuery(first.URL).Get("redirect_uri"))
	taken, err := net.Listen("tcp", callback.Host)
	must(t, err)
	defer taken.Close()
	u.server.ForgetClients()
	u.server.Expire()
	wantFault(t, u.call("read"), fault.SignInRequired, "invalid_client", "toolpost login wiki")
	u.login()
	must(t, u.call("read"))
}

func TestRegistrationRejectedMidLoginIsRedoneOnce(t *testing.T) {
	u := newUser(t, authtest.Options{})
	login := u.start()
	redirect := authtest.Approve(t, u.Client, login.URL)
	u.server.ForgetClients()
	equal(t, "page", strings.Contains(authtest.Browse(t, u.Client, redirect), "Signed in to wiki"), true)
	must(t, login.Wait(t.Context()))

	login = u.start()
	redirect = authtest.Approve(t, u.Client, login.URL)
	u.server.ForgetClients()
	_, again, _ := strings.Cut(fault.From(login.Paste(redirect)).Hint, " at ")
	redirect = authtest.Approve(t, u.Client, again)
	u.server.ForgetClients()
	wantFault(t, login.Paste(redirect), fault.SignInRequired, "invalid_client")
	equal(t, "registrations", u.server.Stats().Registrations, 4)
}

func TestPastedRedirectIsCheckedAndAccepted(t *testing.T) {
	u := newUser(t, authtest.Options{})
	login := u.start()
	redirect := authtest.Approve(t, u.Client, login.URL)
	forged := strings.Replace(redirect, "state=", "state=x", 1)
	wantFault(t, login.Paste(login.URL), fault.Usage, "no authorization code")
	wantFault(t, login.Paste(forged), fault.Usage, "state")
	equal(t, "page", strings.Contains(authtest.Browse(t, u.Client, forged), "Not signed in"), true)
	must(t, login.Paste(` "`+redirect[:40]+"\r\n"+redirect[40:]+"#\"\n"))
	must(t, login.Wait(t.Context()))
	must(t, u.call("read"))
}

func TestAnswerFromAnotherIssuerIsDiscarded(t *testing.T) {
	u := newUser(t, authtest.Options{})
	for _, issuer := range [][]string{nil, {u.server.Issuer + "/"}, {u.server.Issuer, "https://other.example"}} {
		login := u.start()
		query := linkQuery(authtest.Approve(t, u.Client, login.URL))
		query["iss"] = issuer
		wantFault(t, login.Paste(query.Encode()), fault.SignInRequired, "(iss)")
	}
	equal(t, "tokens", len(u.server.Issued()), 0)
}

func TestMovedServerGetsNeitherRefreshNorTheOldClient(t *testing.T) {
	next := authtest.New(t, authtest.Options{})
	var moved atomic.Bool
	client := authtest.Client{ID: "mine", Secret: "s3cret"}
	u := newUser(t, authtest.Options{Clients: []authtest.Client{client}, Edit: func(document map[string]any) {
		if moved.Load() {
			edit("authorization_servers", []string{next.Issuer})(document)
		}
	}})
	u.login()
	job := &user{u.Manager, newTarget(t, u.server.URL, ""), t, u.server}
	job.Endpoint.Name, job.Endpoint.OAuth = "job", config.OAuth{Grant: "client_credentials", ClientID: client.ID, ClientSecret: client.Secret}
	must(t, job.call("read"))
	moved.Store(true)
	u.server.Expire()
	wantFault(t, job.call("read"), fault.Config, "belongs to "+u.server.Issuer, "toolpost logout job")
	wantFault(t, u.call("read"), fault.SignInRequired, "another authorization server")
	equal(t, "refreshes", u.server.Stats().Refreshes, 0)
	u.start()
	equal(t, "registrations", next.Stats().Registrations, 1)
}

func TestLoginEndsByCancelOrTimeout(t *testing.T) {
	u := newUser(t, authtest.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	login := u.start()
	redirect := authtest.Approve(t, u.Client, login.URL)
	wantFault(t, login.Wait(ctx), fault.LoginCancelled)
	wantFault(t, login.Paste(redirect), fault.LoginCancelled)
	equal(t, "signed in", u.status().SignedIn, false)

	// The port is free again, and a short timeout does not cut discovery short.
	u.Endpoint.OAuth.CallbackURL = linkQuery(login.URL).Get("redirect_uri")
	login, err := u.StartLogin(t.Context(), u.Target, LoginOptions{Timeout: time.Nanosecond})
	must(t, err)
	wantFault(t, login.Wait(t.Context()), fault.SignInRequired, "timed out")
}

func TestOfflineAccessIsAskedForWhereOffered(t *testing.T) {
	u := newUser(t, authtest.Options{Scope: "read", Edit: func(d map[string]any) { d["scopes_supported"] = []string{"admin", "offline_access"} }})
	query := linkQuery(u.start().URL)
	equal(t, "scope", query.Get("scope"), "read offline_access")
	equal(t, "prompt", query.Get("prompt"), "consent")
}
