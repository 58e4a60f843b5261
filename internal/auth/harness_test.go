package auth

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/transport"
)

// user is one process's view of a profile with one server.
type user struct {
	*Manager
	Target
	t      testing.TB
	server *authtest.Server
}

func newUser(t testing.TB, options authtest.Options) *user {
	server := authtest.New(t, options)
	target := newTarget(t, server.URL, server.CAFile)
	return &user{newManager(t.TempDir()), target, t, server}
}

func newTarget(t testing.TB, url, caFile string) Target {
	client, err := transport.NewClient(nil, caFile)
	must(t, err)
	return Target{Endpoint: &config.Endpoint{Name: "wiki", Type: config.HTTP, URL: url}, Client: client}
}

func newManager(state string) *Manager {
	dirs := home.Dirs{State: state}
	return New(dirs, secret.Open(dirs, nil), secret.NewRedactor())
}

// elsewhere is the same user with nothing in memory, as in another terminal.
func (u *user) elsewhere() *user { return &user{newManager(u.dirs.State), u.Target, u.t, u.server} }

func (u *user) start() *Login {
	u.t.Helper()
	login, err := u.StartLogin(u.t.Context(), u.Target, LoginOptions{})
	must(u.t, err)
	u.t.Cleanup(login.Cancel)
	return login
}

func (u *user) tryLogin() error {
	u.t.Helper()
	login, err := u.StartLogin(u.t.Context(), u.Target, LoginOptions{})
	if err != nil {
		return err
	}
	authtest.Browse(u.t, u.Client, login.URL)
	return login.Wait(u.t.Context())
}

func (u *user) login() {
	u.t.Helper()
	must(u.t, u.tryLogin())
}

func (u *user) logout(e *config.Endpoint) bool {
	u.t.Helper()
	forgotten, err := u.Logout(u.t.Context(), e)
	must(u.t, err)
	return forgotten
}

func (u *user) call(tool string) error {
	return call(u.t.Context(), u.Authorizer(u.Target), u.Target, tool)
}

func (u *user) status() Status {
	u.t.Helper()
	status, err := u.Status(u.Target)
	must(u.t, err)
	return status
}

// age moves the stored token's expiry to now plus left, past its time of renewal.
func (u *user) age(left time.Duration) {
	stored, err := u.loadAccount(accountKey(u.Endpoint))
	must(u.t, err)
	stored.Grant.Expiry, stored.Grant.RenewAt = time.Now().Add(left), time.Now().Add(-time.Second)
	must(u.t, u.replaceAccount(u.t.Context(), u.Endpoint, stored))
}

// call uses an Authorizer as a transport does: with one more try when it says so.
func call(ctx context.Context, a transport.Authorizer, t Target, tool string) error {
	for range 2 {
		header, err := a.Authorization(ctx)
		if err != nil {
			return err
		}
		body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q}}`, tool)
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, t.Endpoint.URL, strings.NewReader(body))
		request.Header.Set("Authorization", header)
		response, err := t.Client.Do(request)
		if err != nil {
			return err
		}
		_ = response.Body.Close()
		if response.StatusCode == http.StatusOK {
			return nil
		}
		if err := a.Rejected(ctx, header, response); err != nil {
			return err
		}
	}
	return fmt.Errorf("refused twice")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantFault checks the code, and that the message or hint has each of the texts.
func wantFault(t testing.TB, err error, code fault.Code, texts ...string) {
	t.Helper()
	if !fault.Is(err, code) {
		t.Fatalf("got error %#v, want code %s", err, code)
	}
	for _, text := range texts {
		if shown := err.Error() + "\n" + fault.From(err).Hint; !strings.Contains(shown, text) {
			t.Errorf("%q is missing from:\n%s", text, shown)
		}
	}
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
