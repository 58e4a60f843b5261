package auth

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/secret"
)

func TestStaticCredentialsApplyInOrder(t *testing.T) {
	u := newUser(t, authtest.Options{})
	want := func(header string, kind Kind) {
		t.Helper()
		got, err := u.Authorizer(u.Target).Authorization(t.Context())
		must(t, err)
		equal(t, "header", got, header)
		equal(t, "kind", u.status().Kind, kind)
	}
	want("", KindAutomatic)
	must(t, u.SetToken(t.Context(), u.Target, "\ufeffbearer stored\r\n"))
	u.Endpoint.Auth.BearerEnv = "WIKI_TOKEN"
	want("Bearer stored", KindBearer)
	u.Endpoint.Env = environ.Env{"WIKI_TOKEN": "variable"}
	want("Bearer variable", KindBearerEnv)
	u.Endpoint.Auth.Kind = config.AuthNone
	want("", KindNone)
	u.Endpoint.Headers = map[string]string{"authorization": "Basic header"}
	want("Basic header", KindHeader)
}

func TestBearerNamesItsOwnCommandAndStartsNoOAuth(t *testing.T) {
	u := newUser(t, authtest.Options{Token: "right"})
	u.Endpoint.Auth.Kind = config.AuthBearer
	wantFault(t, u.call("read"), fault.SignInRequired, "toolpost auth set wiki")
	wantFault(t, u.tryLogin(), fault.Usage, "toolpost auth set wiki")
	wantFault(t, u.SetToken(t.Context(), u.Target, "two\nlines"), fault.Usage, "line break")
	must(t, u.SetToken(t.Context(), u.Target, "wrong"))
	wantFault(t, u.call("read"), fault.SignInRequired, "refused the stored token", "toolpost auth set wiki")
	must(t, u.elsewhere().SetToken(t.Context(), u.Target, "right"))
	must(t, u.call("read"))
	equal(t, "stats", u.server.Stats(), authtest.Stats{})
}

func TestProviderKeyIsReadAtEachRequest(t *testing.T) {
	u := newUser(t, authtest.Options{Token: "the-second-provider-key"})
	key := "the-first-provider-key"
	u.Endpoint.Auth.Provider = "acme"
	u.ProviderKey = func(context.Context) (string, error) { return key, nil }
	a := u.Authorizer(u.Target)
	wantFault(t, call(t.Context(), a, u.Target, "read"), fault.SignInRequired, "providers.acme.apiKey")
	key = "the-second-provider-key"
	must(t, call(t.Context(), a, u.Target, "read"))
	equal(t, "masked", u.redactor.String(key), secret.Mask)
}

func TestCredentialsBelongToANameAndURL(t *testing.T) {
	u := newUser(t, authtest.Options{})
	u.login()
	for _, other := range []config.Endpoint{{Name: "second", URL: u.server.URL}, {Name: "wiki", URL: u.server.URL + "?tenant=b"}} {
		header, err := u.Authorizer(Target{Endpoint: &other, Client: u.Client}).Authorization(t.Context())
		must(t, err)
		equal(t, "header", header, "")
		equal(t, "forgotten", u.logout(&other), false)
	}
	must(t, u.call("read"))
}

func TestUnreadableStoreFailsOnlyServersWithCredentials(t *testing.T) {
	u := newUser(t, authtest.Options{})
	u.login()
	must(t, os.Remove(u.dirs.In("credentials.key")))
	u = u.elsewhere()
	wantFault(t, u.call("read"), fault.Config, "credentials.key")
	_, err := u.Authorizer(Target{Endpoint: &config.Endpoint{Name: "open", URL: u.server.URL}}).Authorization(t.Context())
	must(t, err)
}

func TestCredentialsAreMaskedAndInNoFile(t *testing.T) {
	const inQuery, inHeader = "marked-query-value", "marked-header-value"
	u := newUser(t, authtest.Options{})
	u.Endpoint.URL += "?api_key=" + inQuery
	u.Endpoint.Headers = map[string]string{"X-Api-Key": inHeader}
	wantFault(t, u.call("read"), fault.SignInRequired)
	login := u.start()
	authtest.Browse(t, u.Client, login.URL)
	must(t, login.Wait(t.Context()))
	u.server.Expire()
	must(t, u.call("read"))

	written := login.URL
	must(t, filepath.WalkDir(u.dirs.State, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		written += path + string(data)
		return err
	}))
	for _, credential := range append(u.server.Issued(), inQuery, inHeader) {
		equal(t, "masked", u.redactor.String(credential), secret.Mask)
		equal(t, credential+" is written down", strings.Contains(written, credential), false)
	}
}

func TestBrowserCommands(t *testing.T) {
	const link = "https://example.com/?a=1&b=%s"
	for setting, want := range map[string]string{
		"no-such-browser":                "no-such-browser|" + link,
		"no-such-browser --new '%s' --x": "no-such-browser|--new|" + link + "|--x",
	} {
		equal(t, setting, strings.Join(browserCommands(environ.Env{"BROWSER": setting}, link)[0], "|"), want)
	}
	env := environ.Env{"BROWSER": "no-such-browser"}
	wantFault(t, OpenBrowser(env, link), fault.Failed, "open the link yourself")
	for _, bad := range []string{"file:///tmp/x", "javascript:alert(1)", "--flag", "https:"} {
		wantFault(t, OpenBrowser(env, bad), fault.Usage)
	}
}

func BenchmarkAuthorization(b *testing.B) {
	u := newUser(b, authtest.Options{})
	u.login()
	old := time.Now().Add(-time.Minute)
	must(b, os.Chtimes(u.dirs.In("credentials.json"), old, old))
	a := u.Authorizer(u.Target)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := a.Authorization(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
}
