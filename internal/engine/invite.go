package engine

import (
	"context"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// invitation is a login that a host has offered to its user. The calls that need it share one.
type invitation struct {
	done     chan struct{}
	signedIn bool // set before done is closed
}

// inviteSignIn has the host offer a login for a call that was refused without one, and
// reports whether the user signed in. A host that comes over HTTP is not asked: its
// user may not be the profile's, nor have a browser on this machine.
func (s *Session) inviteSignIn(ctx context.Context, caller Caller, refusal *fault.Error) bool {
	server := refusal.SignInTo
	if server == "" || refusal.Ran != fault.RanNo || s.options.Route != policy.Host || s.options.Persistent || s.options.Lent ||
		!signInInput(server, "").Supports(caller.Capabilities()) {
		return false
	}
	held, joined := s.invitations.LoadOrStore(server, &invitation{done: make(chan struct{})})
	i := held.(*invitation)
	if !joined {
		s.invite(ctx, caller, server, i)
	}
	select {
	case <-i.done:
		return i.signedIn
	case <-ctx.Done():
		return false
	}
}

// invite returns once the user has answered. A login that they accepted outlives
// the call, which a host gives up on sooner than people sign in.
func (s *Session) invite(ctx context.Context, caller Caller, server string, i *invitation) {
	end := func() {
		s.invitations.Delete(server)
		close(i.done)
	}
	login, err := s.SignIn(ctx, server, auth.LoginOptions{}, true)
	if err != nil { // the login command will say why
		end()
		return
	}
	answers, err := caller.Answer(ctx, []protocol.Input{signInInput(server, login.URL)})
	switch {
	case err == nil && rawjson.Text(rawjson.Get(answers[0], "action")) == "accept":
		go func() {
			i.signedIn = login.Wait(s.engine.life) == nil
			end()
		}()
	case err == nil: // the invitation stays, so that the user is not asked at every call
		login.Cancel()
		close(i.done)
	default:
		login.Cancel()
		end()
	}
}

func signInInput(server, link string) protocol.Input {
	params := new(rawjson.Object).Add("mode", rawjson.String("url")).Add("url", rawjson.String(link)).
		Add("message", rawjson.String("Sign in to "+server+", so that toolpost can call its tools."))
	return protocol.Input{Key: "sign-in", Method: protocol.Elicit, Params: params.Value()}
}
