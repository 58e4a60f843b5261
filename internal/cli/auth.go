package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/shellword"
)

// configuredCredentials describes the kinds that come from the config, whatever is stored.
var configuredCredentials = map[auth.Kind]string{
	auth.KindHeader:            "its Authorization header",
	auth.KindProvider:          "the key of its auth.provider",
	auth.KindBearerEnv:         "the variable in its auth.bearerEnv",
	auth.KindClientCredentials: "its oauth.clientSecret",
}

func newAuthCmd(app *App) *cobra.Command {
	return Parent("auth", "Show credentials, store a token, or move the store's key",
		&cobra.Command{
			Use: "status [NAME]", Short: "Show the kind, scopes and expiry of each remote server's credential", Args: Arguments(0, 1),
			RunE: func(cmd *cobra.Command, args []string) error {
				return runAuthStatus(cmd.Context(), app, strings.Join(args, ""))
			},
		},
		&cobra.Command{
			Use: "set NAME", Short: "Store a server's bearer token, from a hidden prompt or standard input", Args: Arguments(1, 1),
			Example: "  gh auth token | toolpost auth set github",
			RunE:    func(cmd *cobra.Command, args []string) error { return runAuthSet(cmd.Context(), app, args[0]) },
		},
		&cobra.Command{
			Use: "store [file|keyring]", Short: "Show or change where the credential store's key is", Args: Arguments(0, 1),
			Long:      "Show or change where the credential store's key is.\nUse a file where the OS keyring cannot be unlocked, as under cron or SSH.",
			ValidArgs: []string{secret.KeyInFile, secret.KeyInKeyring},
			RunE: func(cmd *cobra.Command, args []string) error {
				return runAuthStore(cmd.Context(), app, strings.Join(args, ""))
			},
		},
	)
}

func runAuthStatus(ctx context.Context, app *App, name string) error {
	report, err := control.AuthStatus.Call(ctx, app.Local(), control.Named{Name: name})
	switch {
	case err != nil:
		return err
	case app.JSON:
		return app.PrintJSON(report)
	case len(report.Servers) == 0:
		app.Notef("No server is remote, so none has a sign-in.")
		return nil
	}
	rows := [][]string{{"SERVER", "KIND", "STATE", "SCOPES", "EXPIRES"}}
	for _, c := range report.Servers {
		rows = append(rows, []string{c.Server, cmp.Or(string(c.Kind), "-"), credentialState(c), cmp.Or(strings.Join(c.Scopes, " "), "-"), expiryOf(c.Status)})
	}
	app.Table(rows)
	for _, c := range report.Servers {
		switch {
		case c.Error != nil:
			app.Notef("%s", strings.TrimSuffix(c.Server+": "+c.Error.Message+"\nhint: "+c.Error.Hint, "\nhint: "))
		case len(c.WantedScopes) > 0:
			app.Notef("%s wants more scopes (%s); run: toolpost login %s", c.Server, strings.Join(c.WantedScopes, " "), shellword.Quote(c.Server))
		case !c.SignedIn && c.Kind == auth.KindOAuth:
			app.Notef("%s: run: toolpost login %[1]s", shellword.Quote(c.Server))
		case !c.SignedIn && c.Kind == auth.KindBearer:
			app.Notef("%s: run: toolpost auth set %[1]s", shellword.Quote(c.Server))
		}
	}
	return nil
}

func credentialState(c engine.Credential) string {
	switch {
	case c.Error != nil:
		return "unknown"
	case c.Kind == auth.KindNone || c.Kind == auth.KindAutomatic:
		return "anonymous"
	case c.SignedIn && (c.Kind == auth.KindOAuth || c.Kind == auth.KindClientCredentials):
		return "signed in"
	case c.SignedIn:
		return "set"
	default:
		return "not signed in"
	}
}

func expiryOf(status auth.Status) string {
	if status.ExpiresAt.IsZero() {
		return "-"
	}
	text := status.ExpiresAt.Local().Format(time.DateOnly + " 15:04")
	if status.Refreshable {
		text += ", renews itself"
	}
	return text
}

func runAuthSet(ctx context.Context, app *App, name string) error {
	// A wrong name should fail before the token is typed.
	if _, err := control.AuthStatus.Call(ctx, app.Local(), control.Named{Name: name}); err != nil {
		return err
	}
	token, err := app.ReadSecret(ctx, "Token for "+name)
	if err != nil {
		return err
	}
	set, err := control.SetToken.Call(ctx, app.Local(), control.NamedValue{Name: name, Value: token})
	switch {
	case err != nil:
		return err
	case app.JSON:
		return app.PrintJSON(set)
	}
	app.Notef("Stored the token for %s.", name)
	if source := configuredCredentials[set.Kind]; source != "" {
		app.Notef("warning: it is not sent while the server has %s", source)
	}
	if failure := set.Check.Error; failure != nil {
		app.Notef("warning: %s", failure.Message)
	}
	return nil
}

func runAuthStore(ctx context.Context, app *App, to string) error {
	store, err := control.PlaceKey.Call(ctx, app.Local(), control.KeyPlace{Key: to})
	switch {
	case err != nil:
		return err
	case app.JSON:
		return app.PrintJSON(store)
	case store.Key == "":
		app.Notef("Nothing is stored yet, so there is no key.")
	case to == "":
		app.Printf("%s", store.Key)
	case store.Key == secret.KeyInFile:
		app.Notef("The key is in a file that only you can read, beside the store in %s.", app.Dirs.State)
	default:
		app.Notef("The key is in the OS keyring.")
	}
	return nil
}
