package auth

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/transport"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "caller" {
		runCaller(os.Args[2], os.Args[3])
		return
	}
	os.Exit(m.Run())
}

// runCaller makes parallel calls for each line of stdin, and prints their errors.
func runCaller(state, url string) {
	target := newTarget(&testing.B{}, url, "")
	a := newManager(state).Authorizer(target)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		errs := make([]error, 4)
		var calls sync.WaitGroup
		for i := range errs {
			calls.Go(func() { errs[i] = call(context.Background(), a, target, "read") })
		}
		calls.Wait()
		fmt.Println(errors.Join(errs...))
	}
}

func TestProcessesRefreshExactlyOnce(t *testing.T) {
	u := newUser(t, authtest.Options{})
	u.login()
	var inputs []io.Writer
	var outputs []*bufio.Reader
	for range 5 {
		child := exec.Command(os.Args[0], "caller", u.dirs.State, u.server.URL)
		input, _ := child.StdinPipe()
		output, _ := child.StdoutPipe()
		must(t, child.Start())
		t.Cleanup(func() { must(t, errors.Join(input.Close(), child.Wait())) })
		inputs, outputs = append(inputs, input), append(outputs, bufio.NewReader(output))
	}
	const expiries = 10
	for round := range expiries {
		u.server.Expire()
		if round%2 == 0 { // in the other rounds only a 401 tells
			u.age(-time.Second)
		}
		for _, input := range inputs {
			_, _ = io.WriteString(input, "\n")
		}
		for _, output := range outputs {
			line, _ := output.ReadString('\n')
			equal(t, "errors", line, "<nil>\n")
		}
	}
	equal(t, "stats", u.server.Stats(), authtest.Stats{Registrations: 1, Authorizations: 1, Refreshes: expiries})
}

func TestRefreshTokenIsKeptWhenRepliesOmitIt(t *testing.T) {
	u := newUser(t, authtest.Options{KeepRefreshToken: true})
	u.login()
	for range 3 {
		u.server.Expire()
		must(t, u.elsewhere().call("read"))
	}
	equal(t, "refreshes", u.server.Stats().Refreshes, 3)
}

func TestRefreshComesAheadOfExpiry(t *testing.T) {
	u := newUser(t, authtest.Options{})
	u.login()
	must(t, u.call("read"))
	equal(t, "refreshes of a new token", u.server.Stats().Refreshes, 0)
	u.age(time.Minute)
	u.server.SetOutage(http.StatusServiceUnavailable)
	must(t, u.call("read")) // the old token still serves
	u.server.SetOutage(0)
	must(t, u.elsewhere().call("read"))
	equal(t, "refreshes", u.server.Stats().Refreshes, 2)
	equal(t, "renewed", time.Until(u.status().ExpiresAt) > 30*time.Minute, true)
}

func TestOutageKeepsTheSignInAndRefusalEndsIt(t *testing.T) {
	u := newUser(t, authtest.Options{})
	u.login()
	for _, outage := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests, -1} {
		u.server.Expire()
		u.server.SetOutage(outage)
		wantFault(t, u.call("read"), fault.Unavailable)
		equal(t, "signed in", u.status().SignedIn, true)
		u.server.SetOutage(0)
		must(t, u.call("read"))
	}
	u.server.Revoke()
	wantFault(t, u.call("read"), fault.SignInRequired, "invalid_grant", "toolpost login wiki")
	equal(t, "signed in", u.status().SignedIn, false)
	wantFault(t, u.call("read"), fault.SignInRequired, "toolpost login wiki")
	equal(t, "refreshes", u.server.Stats().Refreshes, 7)
}

// onTokenDial makes a caller whose connections to the token endpoint first run hook.
func (u *user) onTokenDial(hook func()) transport.Authorizer {
	u.age(-time.Second)
	hooked := u.Target
	hooked.Client = &http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		hook()
		return new(net.Dialer).DialContext(ctx, network, address)
	}}}
	return u.Authorizer(hooked)
}

func TestCancelledCallerStillSavesTheSuccessor(t *testing.T) {
	u := newUser(t, authtest.Options{})
	u.login()
	ctx, cancel := context.WithCancel(t.Context())
	_, _ = u.onTokenDial(cancel).Authorization(ctx)
	equal(t, "refreshes by the cancelled caller", u.server.Stats().Refreshes, 1)
	must(t, u.elsewhere().call("read"))
	equal(t, "refreshes", u.server.Stats().Refreshes, 1)
}

func TestSuccessorSurvivesADiskFailureMidRefresh(t *testing.T) {
	u := newUser(t, authtest.Options{})
	u.login()
	store := u.dirs.In("credentials.json")
	a := u.onTokenDial(func() { _ = errors.Join(os.Rename(store, store+".away"), os.Mkdir(store, 0o700)) })
	_, err := a.Authorization(t.Context())
	wantFault(t, err, fault.Failed, "cannot save credentials")
	must(t, errors.Join(os.Remove(store), os.Rename(store+".away", store)))
	must(t, u.call("read"))
	equal(t, "stats", u.server.Stats(), authtest.Stats{Registrations: 1, Authorizations: 1, Refreshes: 1})
}

func TestRefreshTokenIsNotSpentWhileTheStoreCannotBeWritten(t *testing.T) {
	u := newUser(t, authtest.Options{})
	must(t, u.proveWritable(t.Context()))
	locks, err := os.ReadDir(u.dirs.In("locks"))
	must(t, err)
	storeLock := u.dirs.In("locks", locks[0].Name())
	u.login()
	u.server.Expire()
	// Unlike a file's mode, a link that leads nowhere stops root too.
	must(t, os.Remove(storeLock))
	if err := os.Symlink(u.dirs.In("missing", "lock"), storeLock); err != nil {
		must(t, os.Mkdir(storeLock, 0o700))
	}
	wantFault(t, u.call("read"), fault.Failed, "cannot save credentials")
	equal(t, "refreshes", u.server.Stats().Refreshes, 0)
	must(t, os.Remove(storeLock))
	must(t, u.call("read"))
}

func TestRunningCallerFollowsLoginAndLogoutElsewhere(t *testing.T) {
	u := newUser(t, authtest.Options{})
	running := u.Authorizer(u.Target)
	try := func() error { return call(t.Context(), running, u.Target, "read") }
	for logins := range 2 {
		wantFault(t, try(), fault.SignInRequired, "toolpost login wiki")
		wantFault(t, try(), fault.SignInRequired, "toolpost login wiki")
		equal(t, "authorizations", u.server.Stats().Authorizations, logins)
		u.elsewhere().login()
		must(t, try())
		u.server.Revoke()
	}
	u.elsewhere().login()
	equal(t, "forgotten", u.elsewhere().logout(u.Endpoint), true)
	equal(t, "forgotten", u.elsewhere().logout(u.Endpoint), false)
	wantFault(t, try(), fault.SignInRequired, "toolpost login wiki")
}

func TestStepUpAsksForOldAndNewScopes(t *testing.T) {
	u := newUser(t, authtest.Options{Scope: "pages:read", ToolScopes: map[string]string{"write": "pages:write"}})
	u.login()
	equal(t, "wants a login", u.WantsLogin(u.Target), false)
	wantFault(t, u.call("write"), fault.SignInRequired, "pages:write", "toolpost login wiki")
	must(t, u.call("read"))
	terminal := u.elsewhere()
	equal(t, "wants a login", terminal.WantsLogin(u.Target), true)
	terminal.login()
	must(t, u.call("write"))
	equal(t, "wants a login", u.WantsLogin(u.Target), false)
	equal(t, "stats", u.server.Stats(), authtest.Stats{Registrations: 2, Authorizations: 2, Scope: "pages:read pages:write"})
	equal(t, "scopes", strings.Join(u.status().Scopes, " "), "pages:read pages:write")
}

func TestClientCredentialsNeedNobody(t *testing.T) {
	u := newUser(t, authtest.Options{Scope: "jobs", Clients: []authtest.Client{{ID: "ci", Secret: "a secret+/="}}})
	u.Endpoint.OAuth.Grant, u.Endpoint.OAuth.ClientID, u.Endpoint.OAuth.ClientSecret = "client_credentials", "ci", "wrong"
	wantFault(t, u.call("read"), fault.SignInRequired, "invalid_client", "oauth.clientSecret")
	u.Endpoint.OAuth.ClientSecret = "a secret+/="
	must(t, u.call("read"))
	must(t, u.elsewhere().call("read"))
	equal(t, "tokens", len(u.server.Issued()), 1)
	u.server.Expire()
	must(t, u.call("read"))
	u.age(-time.Second)
	must(t, u.call("read"))
	login := u.start()
	must(t, login.Wait(t.Context()))
	equal(t, "link", login.URL, "")
	equal(t, "tokens", len(u.server.Issued()), 4)
	equal(t, "scopes", strings.Join(u.status().Scopes, " "), "jobs")
}
