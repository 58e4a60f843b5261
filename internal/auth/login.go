package auth

import (
	"cmp"
	"context"
	"crypto/subtle"
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/shellword"
)

// LoginOptions adjusts a login.
type LoginOptions struct {
	// Timeout is how long the person has to authorize; zero means five minutes.
	Timeout time.Duration
}

// Login is a sign-in that waits for a person. Its methods may overlap.
type Login struct {
	// URL is the link to open. It is empty for the client_credentials grant,
	// which needs nobody and has finished already.
	URL string

	responses chan response
	cancel    context.CancelFunc
	done      chan struct{}
	err       error // set before done is closed
}

// response is the query of a redirect, from the browser or from a paste.
type response struct {
	query url.Values
	// answer is called once, before the login ends. again is a new link to follow, if any.
	answer func(again string, err error)
}

// StartLogin prepares a sign-in and listens for its redirect. It opens no
// browser. ctx covers only the preparation: the Login lasts until it is answered,
// cancelled or out of time.
func (m *Manager) StartLogin(ctx context.Context, t Target, options LoginOptions) (*Login, error) {
	a := m.authorizer(t)
	login, err := a.startLogin(ctx, options)
	if err != nil && errors.Is(ctx.Err(), context.Canceled) {
		return nil, a.cancelled()
	}
	return login, err
}

func (a *authorizer) startLogin(ctx context.Context, options LoginOptions) (*Login, error) {
	login := &Login{responses: make(chan response), cancel: func() {}, done: make(chan struct{})}
	if a.kind == KindClientCredentials {
		close(login.done)
		if err := a.loginAsClient(ctx); err != nil {
			return nil, err
		}
		return login, nil
	}
	if a.kind != KindAutomatic && a.kind != KindOAuth {
		return nil, a.takesNoLogin()
	}
	flow, err := a.planLogin(ctx)
	if err != nil {
		return nil, err
	}
	if err := a.proveWritable(ctx); err != nil {
		return nil, err
	}
	callback, err := listenForCallback(a.Endpoint, login)
	if err != nil {
		return nil, err
	}
	flow.callback = callback.url
	if login.URL, err = flow.begin(ctx); err != nil {
		close(login.done)
		callback.close()
		return nil, err
	}
	ctx, login.cancel = context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		defer close(login.done)
		defer callback.close()
		defer login.cancel()
		login.err = login.run(ctx, flow, cmp.Or(options.Timeout, 5*time.Minute))
	}()
	return login, nil
}

func (a *authorizer) loginAsClient(ctx context.Context) error {
	unlock, err := a.lockAccounts(ctx, a.Endpoint.Name)
	if err != nil {
		return err
	}
	defer unlock()
	stored, err := a.account()
	if err != nil {
		return err
	}
	asked := a.findChallenge(ctx, nil)
	_, err = a.grantClientCredentials(ctx, stored.grantFor(a.Endpoint), &asked)
	return err
}

func (a *authorizer) takesNoLogin() error {
	e := a.Endpoint
	err := fault.New(fault.Usage, "server %q does not use OAuth: its auth is %q", e.Name, a.kind)
	switch {
	case e.URL == "":
		return fault.New(fault.Usage, "server %q is a local command, which has no login", e.Name).WithHint("give it its credentials in env")
	case a.kind == KindBearer:
		return err.WithHint("run: toolpost auth set %s", shellword.Quote(e.Name))
	case a.kind == KindHeader:
		return err.WithHint("to use OAuth, remove its Authorization header")
	}
	return err.WithHint("to use OAuth, run: toolpost unset %s auth", shellword.Quote(e.Name))
}

func (a *authorizer) cancelled() error {
	name := a.Endpoint.Name
	return fault.New(fault.LoginCancelled, "the login to server %q was cancelled", name).WithHint("to try again, run: toolpost login %s", shellword.Quote(name))
}

// run owns flow until the login ends.
func (l *Login) run(ctx context.Context, flow *codeFlow, timeout time.Duration) error {
	name, redone := flow.Endpoint.Name, false
	expired := time.After(timeout)
	for {
		var r response
		select {
		case <-ctx.Done():
			return flow.cancelled()
		case <-expired:
			return signInRequired(name, "the login to server %q timed out after %v", name, timeout)
		case r = <-l.responses:
		}
		if subtle.ConstantTimeCompare([]byte(r.query.Get("state")), []byte(flow.state)) != 1 {
			// Any web page can send a browser here, so this must not end the login.
			r.answer("", fault.New(fault.Usage, "that address does not belong to this login: its state is wrong or missing").
				WithHint("open this login's link, then give the whole address where the browser ends up"))
			continue
		}
		again, err := "", flow.finish(ctx, r.query)
		if refused, ok := errors.AsType[*refusedError](err); ok && refused.rejectsClient() && flow.client.Registered && !redone {
			redone = true
			again, err = flow.begin(ctx)
		}
		if err != nil && ctx.Err() != nil {
			err = flow.cancelled()
		}
		if r.answer(again, err); again == "" {
			return err
		}
	}
}

// deliver returns once r has been answered.
func (l *Login) deliver(query url.Values, answer func(again string, err error)) {
	answered := make(chan struct{})
	r := response{query, func(again string, err error) {
		defer close(answered)
		answer(again, err)
	}}
	select {
	case l.responses <- r:
		<-answered
	case <-l.done:
		answer("", l.err)
	}
}

// Paste completes the login with the address at which the browser ended up.
// After a fault.Usage the login is still waiting; any other outcome is its end.
func (l *Login) Paste(redirectURL string) error {
	// A terminal may wrap a long address, and people quote it.
	redirectURL = strings.Trim(strings.Join(strings.Fields(redirectURL), ""), `"'<>`)
	redirectURL, _, _ = strings.Cut(redirectURL, "#")
	if _, query, ok := strings.Cut(redirectURL, "?"); ok {
		redirectURL = query
	}
	query, _ := url.ParseQuery(redirectURL) // what does not parse has no state
	if !query.Has("code") && !query.Has("error") {
		return fault.New(fault.Usage, "that address holds no authorization code").
			WithHint("finish signing in, then paste the whole address where the browser ends up, even if that page does not load")
	}
	var outcome error
	l.deliver(query, func(again string, err error) {
		if outcome = err; again != "" {
			outcome = fault.New(fault.Usage, "the authorization server dropped toolpost's registration, so a new one was made").
				WithHint("sign in once more at %s", again)
		}
	})
	return outcome
}

// Wait returns the outcome of the login. Ending ctx cancels the login.
func (l *Login) Wait(ctx context.Context) error {
	defer context.AfterFunc(ctx, l.cancel)()
	<-l.done
	return l.err
}

// Cancel ends the login and frees its port. After the end it does nothing.
func (l *Login) Cancel() {
	l.cancel()
	<-l.done
}
