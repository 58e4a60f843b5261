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

// Operations on a remote server's credentials. A login lives in the engine that
// started it, and a caller that gives up AwaitLogin cancels it.
const (
	AuthStatus Op[Named, auth.Status]  = "auth.status"
	StartLogin Op[LoginRequest, Login] = "login.start"
	AwaitLogin Op[Login, None]         = "login.await"
	PasteLogin Op[Login, None]         = "login.paste" // URL is where the browser ended up
	Logout     Op[Named, None]         = "logout"
)

// outcomeLife is how long the outcome of a login can still be awaited.
const outcomeLife = time.Minute

// LoginRequest asks to sign in to a server. Without Force, one that is signed in starts no login.
type LoginRequest struct {
	Name      string `json:"name"`
	Force     bool   `json:"force,omitzero"`
	TimeoutMs int64  `json:"timeoutMs,omitzero"`
}

// Login is a sign-in in progress. ID is empty when none was needed, and URL when it needs no person.
type Login struct {
	ID  string `json:"id"`
	URL string `json:"url,omitzero"`
}

func handleLogins(s *Server) {
	var logins sync.Map
	find := func(id string) (*auth.Login, error) {
		found, _ := logins.Load(id)
		if login, ok := found.(*auth.Login); ok {
			return login, nil
		}
		return nil, fault.New(fault.NotFound, "that sign-in has ended").WithHint("sign in again")
	}
	StartLogin.InSession(s, func(ctx context.Context, session *engine.Session, r LoginRequest) (Login, error) {
		login, err := session.SignIn(ctx, r.Name, auth.LoginOptions{Timeout: time.Duration(r.TimeoutMs) * time.Millisecond}, r.Force)
		if login == nil || err != nil {
			return Login{}, err
		}
		id, release := rand.Text(), s.Hold()
		logins.Store(id, login)
		go func() {
			defer release()
			_ = login.Wait(s.life) // the outcome is for AwaitLogin
			time.AfterFunc(outcomeLife, func() { logins.Delete(id) })
		}()
		return Login{id, login.URL}, nil
	})
	AwaitLogin.Handle(s, func(ctx context.Context, _ *Request, started Login) (None, error) {
		login, err := find(started.ID)
		if err != nil {
			return None{}, err
		}
		return None{}, login.Wait(ctx)
	})
	PasteLogin.Handle(s, func(_ context.Context, _ *Request, pasted Login) (None, error) {
		login, err := find(pasted.ID)
		if err != nil {
			return None{}, err
		}
		return None{}, login.Paste(pasted.URL)
	})
	AuthStatus.InSession(s, func(ctx context.Context, session *engine.Session, server Named) (auth.Status, error) {
		target, err := session.AuthTarget(ctx, server.Name)
		if err != nil {
			return auth.Status{}, err
		}
		return s.Engine.Auth.Status(target)
	})
	Logout.InSession(s, func(ctx context.Context, session *engine.Session, server Named) (None, error) {
		if _, err := session.Server(server.Name); err != nil {
			return None{}, err
		}
		if err := s.Engine.Auth.Logout(ctx, server.Name); err != nil {
			return None{}, err
		}
		_, err := s.StopEverywhere(ctx, engine.Selector{Server: server.Name, Workspace: session.Config().Workspace})
		return None{}, err
	})
}
