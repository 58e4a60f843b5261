package control

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
)

// Operations on a login, which lives in the server that started it. None opens a browser.
const (
	// StartLogin cancels any login to the same server that is still pending here.
	StartLogin Op[LoginRequest, Login] = "login.start"
	// PasteLogin takes, as URL, the address at which the browser ended. After a usage
	// error the login is still pending; any other outcome also reaches [AwaitLogin].
	PasteLogin Op[Login, None] = "login.paste"
	// AwaitLogin answers only when the login ends, and giving up on it cancels the login.
	AwaitLogin Op[Login, Login] = "login.await"
	// CancelLogin does nothing to a login that has ended.
	CancelLogin Op[Login, None] = "login.cancel"
)

// outcomePatience is how long the outcome of a login can still be asked for.
const outcomePatience = 10 * time.Minute

// LoginRequest names the server to sign in to.
type LoginRequest struct {
	Name string `json:"name"`
	// TimeoutMs is how long the person has to authorize; zero means five minutes.
	TimeoutMs int64 `json:"timeoutMs,omitzero"`
	// Force signs in even to a server that lets the caller connect as it is.
	Force bool `json:"force,omitzero"`
}

// LoginState is how far a login has come.
type LoginState string

// The states of a login.
const (
	LoginPending    LoginState = "pending"
	SignedIn        LoginState = "signed-in"
	AlreadySignedIn LoginState = "already-signed-in"
	NoSignInNeeded  LoginState = "not-needed" // the server asks for no credential
)

// Login describes a sign-in. Only a pending one has an ID and a link.
type Login struct {
	Server string     `json:"server"`
	State  LoginState `json:"state,omitzero"`
	ID     string     `json:"id,omitzero"`
	URL    string     `json:"url,omitzero"`
	// Check is the handshake that followed the sign-in.
	Check *engine.Check `json:"check,omitzero"`
}

// logins holds a server's pending logins, and the outcomes of recent ones.
type logins struct {
	server *Server
	byID   sync.Map // of *trackedLogin
}

type trackedLogin struct {
	*auth.Login
	pending Login
	done    chan struct{}
	outcome Login // set, with err, before done is closed
	err     error
}

func handleLogins(s *Server) *logins {
	l := &logins{server: s}
	StartLogin.Handle(s, l.start)
	PasteLogin.Handle(s, func(_ context.Context, _ *Request, redirect Login) (None, error) {
		login, err := l.find(redirect.ID)
		if err != nil {
			return None{}, err
		}
		return None{}, login.Paste(redirect.URL)
	})
	AwaitLogin.Handle(s, func(ctx context.Context, _ *Request, started Login) (Login, error) {
		if started.ID == "" {
			return started, nil
		}
		login, err := l.find(started.ID)
		if err != nil {
			return Login{}, err
		}
		defer context.AfterFunc(ctx, login.Cancel)()
		<-login.done
		return login.outcome, login.err
	})
	CancelLogin.Handle(s, func(_ context.Context, _ *Request, started Login) (None, error) {
		if login, err := l.find(started.ID); err == nil {
			login.Cancel()
		}
		return None{}, nil
	})
	return l
}

func (l *logins) find(id string) (*trackedLogin, error) {
	if login, ok := l.byID.Load(id); ok {
		return login.(*trackedLogin), nil
	}
	return nil, fault.New(fault.NotFound, "that login is over").WithHint("start another")
}

// cancelTo ends the pending logins to a server.
func (l *logins) cancelTo(server string) {
	for _, login := range l.byID.Range {
		if login := login.(*trackedLogin); login.pending.Server == server {
			login.Cancel()
		}
	}
}

func (l *logins) start(ctx context.Context, r *Request, request LoginRequest) (Login, error) {
	if request.TimeoutMs < 0 || request.TimeoutMs > (24*time.Hour).Milliseconds() {
		return Login{}, fault.New(fault.Usage, "the timeout of a login is at most a day, and not negative")
	}
	session, err := r.Open()
	if err != nil {
		return Login{}, err
	}
	defer session.Close()
	name := request.Name
	l.cancelTo(name) // it may hold the one port that the client is registered for
	options := auth.LoginOptions{Timeout: time.Duration(request.TimeoutMs) * time.Millisecond}
	begun, err := session.SignIn(ctx, name, options, request.Force)
	switch {
	case err != nil:
		return Login{}, err
	case begun == nil && session.Credential(ctx, name).SignedIn:
		return Login{Server: name, State: AlreadySignedIn}, nil
	case begun == nil:
		return Login{Server: name, State: NoSignInNeeded}, nil
	case begun.URL == "":
		return Login{Server: name, State: SignedIn, Check: r.tryCredential(ctx, name)}, nil
	}
	login := &trackedLogin{Login: begun, done: make(chan struct{}), pending: Login{Server: name, State: LoginPending, ID: rand.Text(), URL: begun.URL}}
	l.byID.Store(login.pending.ID, login)
	release := l.server.Hold()
	go func() {
		defer release()
		defer close(login.done)
		if login.err = login.Wait(l.server.life); login.err == nil {
			login.outcome = Login{Server: name, State: SignedIn, Check: r.tryCredential(l.server.life, name)}
		}
		time.AfterFunc(outcomePatience, func() { l.byID.Delete(login.pending.ID) })
	}()
	return login.pending, nil
}

// tryCredential shakes hands with a server whose credential is new. That also
// caches its catalogue, in place of the note that it needs a sign-in.
func (r *Request) tryCredential(ctx context.Context, server string) *engine.Check {
	session, err := r.Open()
	if err == nil {
		defer session.Close()
		var checks []engine.Check
		if checks, err = session.Probe(ctx, server); err == nil {
			return &checks[0]
		}
	}
	return &engine.Check{Server: server, Outcome: engine.CheckFailed, Error: fault.From(r.Server.Engine.Masked(err))}
}
