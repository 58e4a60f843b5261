package cli

import (
	"context"
	"errors"
	"math"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/shellword"
)

type loginOptions struct {
	control.LoginRequest
	noBrowser bool
	// showLink prints the link as data, or as a note where the data is something else.
	showLink func(format string, args ...any)
}

func newLoginCmd(app *App) *cobra.Command {
	var opts loginOptions
	seconds := 300.0
	cmd := &cobra.Command{
		Use: "login NAME", Short: "Sign in to a remote server", Args: Arguments(1, 1),
		Long: `Sign in to a remote server with OAuth, for every agent and script that uses it.

Over SSH or in a container, open the link on any machine. Then paste the address
at which the browser ends up, even though that page does not load.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(seconds > 0 && seconds <= 86400) {
				return fault.New(fault.Usage, "--timeout must be a positive number of seconds, and at most a day")
			}
			opts.Name, opts.TimeoutMs = args[0], int64(math.Ceil(seconds*1000))
			return runLogin(cmd.Context(), app, opts)
		},
	}
	cmd.Flags().Var((*secondsFlag)(&seconds), "timeout", "wait this many `SECONDS` for you to authorize")
	cmd.Flags().BoolVar(&opts.noBrowser, "no-browser", false, "print the link, and do not open it")
	cmd.Flags().BoolVar(&opts.Force, "force", false, "sign in even if already signed in, such as to change accounts")
	return cmd
}

func runLogin(ctx context.Context, app *App, opts loginOptions) error {
	if opts.showLink = app.Printf; app.JSON {
		opts.showLink = app.Notef
	}
	login, err := app.signIn(ctx, opts)
	switch {
	case err != nil:
		return err
	case login.Check != nil:
		return app.printTried(login, login.Check, "Signed in to "+opts.Name)
	case app.JSON:
		return app.PrintJSON(login)
	case login.State == control.AlreadySignedIn:
		app.Notef("Already signed in to %s. To sign in afresh, pass --force.", opts.Name)
	default:
		app.Notef("%s needs no sign-in. To sign in anyway, pass --force.", opts.Name)
	}
	return nil
}

// printTried reports a new credential, and fails if the server could not be reached with it.
func (a *App) printTried(data any, check *engine.Check, done string) error {
	switch {
	case check.Error != nil:
		failure := *check.Error
		failure.Message = "the credential is stored, but " + failure.Message
		return &failure
	case a.JSON:
		return a.PrintJSON(data)
	case check.Disabled:
		a.Notef("%s. It is disabled; to use it, run: toolpost enable %s", done, shellword.Quote(check.Server))
	default:
		a.Notef("%s, which has %s.", done, Count(check.Tools, "tool"))
	}
	return nil
}

// signIn takes a login to its end. It runs in this process, so that it cannot outlive the command.
func (a *App) signIn(ctx context.Context, opts loginOptions) (control.Login, error) {
	client := a.Local()
	login, err := control.StartLogin.Call(ctx, client, opts.LoginRequest)
	if err != nil && ctx.Err() != nil {
		return login, fault.New(fault.LoginCancelled, "the login to server %q was cancelled", opts.Name)
	}
	if err != nil || login.State != control.LoginPending {
		return login, err
	}
	if !opts.noBrowser && !a.ByAgent() && auth.OpenBrowser(a.Vars, login.URL) == nil {
		a.Notef("Sign in to %s in your browser. If it did not open, go to:", opts.Name)
	} else {
		a.Notef("To sign in to %s, open this link:", opts.Name)
	}
	opts.showLink("%s", login.URL)

	var pasting sync.WaitGroup
	defer pasting.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if a.Interactive() {
		pasting.Go(func() { a.takeRedirect(ctx, client, login, cancel) })
	}
	return control.AwaitLogin.Call(ctx, client, login)
}

// takeRedirect asks for the browser's last address until the login is over.
func (a *App) takeRedirect(ctx context.Context, client *control.Client, login control.Login, cancel func()) {
	a.Notef("\nIf the browser is on another machine, paste the address at which it ends up.")
	for {
		address, err := a.readTyped(ctx, "Address:", true)
		if errors.Is(err, errInterrupted) {
			cancel()
		}
		if err != nil {
			return
		}
		if strings.TrimSpace(address) == "" {
			continue
		}
		if _, err = control.PasteLogin.Call(ctx, client, control.Login{ID: login.ID, URL: address}); !fault.Is(err, fault.Usage) {
			return
		}
		failure := fault.From(err)
		a.Notef("%s\nhint: %s", failure.Message, failure.Hint)
	}
}

// offerLogin lets a person at a terminal sign in where a request was refused for the
// lack of that. It returns nil if they did, and so the request can be made again.
func (a *App) offerLogin(ctx context.Context, refusal error) error {
	failure := fault.From(refusal)
	if failure.SignInTo == "" || failure.Ran != fault.RanNo || !a.Interactive() {
		return refusal
	}
	a.Notef("toolpost: %s", failure.Message)
	answer, err := a.Ask(ctx, "Sign in now? [Y/n] ")
	if answer = strings.ToLower(answer); err != nil || answer != "" && answer != "y" && answer != "yes" {
		return refusal
	}
	if _, err = a.signIn(ctx, loginOptions{LoginRequest: control.LoginRequest{Name: failure.SignInTo, Force: true}, showLink: a.Notef}); err == nil {
		a.Notef("Signed in to %s.", failure.SignInTo)
	}
	return err
}

func newLogoutCmd(app *App) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use: "logout NAME", Short: "Forget a server's sign-in or token", Args: Arguments(1, 1),
		Long: "Forget a server's sign-in or token, and close its connections. Its config and catalogue stay.\nNothing is revoked at the service itself.",
		RunE: func(cmd *cobra.Command, args []string) error { return runLogout(cmd.Context(), app, args[0], all) },
	}
	cmd.Flags().BoolVar(&all, "all", false, "at every URL, as in other projects or after the server was removed")
	return cmd
}

func runLogout(ctx context.Context, app *App, name string, all bool) error {
	out, err := control.Logout.Call(ctx, app.Local(), control.Leaving{Name: name, All: all})
	switch {
	case err != nil:
		return err
	case app.JSON:
		return app.PrintJSON(out)
	case out.Forgotten:
		app.Notef("Signed out of %s.", name)
	default:
		app.Notef("Nothing was stored for %s.", name)
	}
	if out.Kept > 0 {
		app.Notef("That name is still signed in at another URL. To forget that too: toolpost logout %s --all", shellword.Quote(name))
	}
	if source := configuredCredentials[out.Kind]; source != "" {
		app.Notef("It still signs in with %s.", source)
	}
	return nil
}
