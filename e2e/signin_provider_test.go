//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// oidcProvider is the origin of an MCP server behind the npm package oidc-provider.
type oidcProvider string

func (u *user) oidcProvider() oidcProvider {
	printed := u.start(u.command(npmBin("node"), here("testdata/provider.mjs")))
	return oidcProvider(await(u.t, `serving (\S+)/mcp\n`, printed.String))
}

func (p oidcProvider) request(t *testing.T, method, path string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, string(p)+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

// oidcVisit opens a login's link. Each call of the result fills in the provider's page, if one is showing, and gives the page's title.
func oidcVisit(t *testing.T, browser context.Context, link, account string) func() string {
	t.Helper()
	if err := chromedp.Do(browser, chromedp.Navigate(link)); err != nil {
		t.Fatal(err)
	}
	script := fmt.Sprintf(`{
		const form = document.readyState === "complete" && document.querySelector("form:has([name=prompt]):not(.sent)");
		if (form) {
			form.className = "sent";
			for (const input of form.querySelectorAll("[required]")) input.value = %q;
			setTimeout(() => form.requestSubmit());
		}
		document.title;
	}`, account)
	return func() string {
		title, _ := chromedp.Run(browser, chromedp.Evaluate[string](script)) // there is none between two pages
		return title
	}
}

// oidcConsentElsewhere consents in a browser that cannot reach the login's callback, and returns the address at which it ends up.
func oidcConsentElsewhere(t *testing.T, browser context.Context, link, account string) string {
	t.Helper()
	parsed, err := url.Parse(link)
	if err != nil {
		t.Fatal(err)
	}
	var address output
	requests := chromedp.Events(browser, fetch.RequestPaused)
	go func() {
		for paused, err := range requests {
			if err == nil {
				_, _ = io.WriteString(&address, paused.Request.URL+"\n")
				_, _ = chromedp.Call(browser, fetch.FailRequest, fetch.FailRequestParams{RequestID: paused.RequestID, ErrorReason: network.ErrorReasonConnectionRefused})
			}
		}
	}()
	callback := fetch.EnableParams{Patterns: []*fetch.RequestPattern{{URLPattern: parsed.Query().Get("redirect_uri") + "*"}}}
	_, forgetErr := chromedp.Call(browser, network.ClearBrowserCookies, cdp.Empty{})
	if _, err := chromedp.Call(browser, fetch.Enable, callback); err != nil || forgetErr != nil {
		t.Fatal(errors.Join(err, forgetErr))
	}
	proceed := oidcVisit(t, browser, link, account)
	return await(t, `(http\S+)\n`, func() string { return proceed() + "\n" + address.String() })
}

func TestSignInWithARealProvider(t *testing.T) {
	u := newUser(t)
	provider, browser, opened := u.oidcProvider(), u.browser(), u.recordBrowser()
	u.run("add", "notes", "--url", string(provider)+"/mcp")

	t.Log("in a browser")
	login := u.startLogin("notes")
	await(t, "^Signed in to notes", oidcVisit(t, browser, await(t, `(http\S+)\n`, opened), "ada"))
	login.want(0, "Signed in to notes, which has 1 tool.")
	wantText(t, u.run("call", "notes.whoami"), "you are ada")
	wantText(t, u.run("auth", "status"), "oauth", "signed in", "notes", "renews itself")

	t.Log("by pasting")
	u.run("logout", "notes")
	u.wantExit(5, "toolpost login notes", "call", "notes.whoami")
	screen := u.terminal(100, 40)
	screen.run("toolpost login notes --no-browser")
	redirect := oidcConsentElsewhere(t, browser, screen.await(`(?ms)^(http://\S+)\s.*Address:`), "grace")
	screen.enter(strings.Replace(redirect, "state=", "state=other", 1))
	screen.await(`(?s)does not belong to this login.*Address:`)
	screen.enter(redirect)
	screen.await(`(?s)Signed in to notes.*status=0`)

	t.Log("through expiries")
	const processes, expiries = 20, 50
	hosts := make([]*signInHost, processes)
	for i := range hosts {
		hosts[i] = u.signInHost("", nil)
	}
	for expiry := 0; expiry < expiries && !t.Failed(); expiry++ {
		provider.request(t, http.MethodPost, "/expire")
		var calls sync.WaitGroup
		for _, host := range hosts {
			calls.Go(func() { host.want("notes__whoami", false, "you are grace") })
		}
		calls.Wait()
	}
	want := fmt.Sprintf(`{"logins":2,"refreshes":%d,"refusals":0,"calls":%d}`, expiries, 1+processes*expiries)
	if got := provider.request(t, http.MethodGet, "/stats"); got != want {
		t.Errorf("the provider saw %s, want %s", got, want)
	}
	if links := opened(); strings.Count(links, "\n") != 1 {
		t.Errorf("the browser was opened for more than the first login:\n%s", links)
	}
}
