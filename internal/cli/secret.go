package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/secret"
)

func newSecretCmd(app *App) *cobra.Command {
	return Parent("secret", "Keep values for ${secret:NAME}, encrypted",
		&cobra.Command{
			Use: "set NAME", Short: "Store a secret, from a hidden prompt or standard input", Args: Arguments(1, 1),
			Example: "  gh auth token | toolpost secret set github\n  toolpost set github env.GITHUB_TOKEN '${secret:github}'",
			RunE:    func(cmd *cobra.Command, args []string) error { return runSecretSet(cmd.Context(), app, args[0]) },
		},
		&cobra.Command{
			Use: "list", Aliases: []string{"ls"}, Short: "List the names of the secrets", Args: Arguments(0, 0),
			RunE: func(cmd *cobra.Command, _ []string) error { return runSecretList(cmd.Context(), app) },
		},
		&cobra.Command{
			Use: "remove NAME", Aliases: []string{"rm"}, Short: "Delete a secret", Args: Arguments(1, 1),
			RunE: func(cmd *cobra.Command, args []string) error { return runSecretRemove(cmd.Context(), app, args[0]) },
		},
	)
}

func runSecretSet(ctx context.Context, app *App, name string) error {
	if err := secret.CheckName(name); err != nil {
		return err
	}
	value, err := app.ReadSecret(ctx, "Value of "+name)
	if err != nil {
		return err
	}
	if _, err := control.SetSecret.Call(ctx, app.Local(), control.NamedValue{Name: name, Value: value}); err != nil {
		return err
	}
	if app.JSON {
		return app.PrintJSON(control.Named{Name: name})
	}
	app.Notef("Stored the secret. Use it as ${secret:%s}; a running server takes it up after `toolpost reload`.", name)
	return nil
}

func runSecretList(ctx context.Context, app *App) error {
	list, err := control.ListSecrets.Call(ctx, app.Local(), control.None{})
	switch {
	case err != nil:
		return err
	case app.JSON:
		return app.PrintJSON(list)
	case len(list.Secrets) == 0:
		app.Notef("There are no secrets. Store one with `toolpost secret set NAME`.")
	}
	for _, name := range list.Secrets {
		app.Printf("%s", name)
	}
	return nil
}

func runSecretRemove(ctx context.Context, app *App, name string) error {
	if _, err := control.RemoveSecret.Call(ctx, app.Local(), control.Named{Name: name}); err != nil {
		return err
	}
	if app.JSON {
		return app.PrintJSON(control.Named{Name: name})
	}
	app.Notef("Removed the secret %s.", name)
	return nil
}
