package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/token"
)

func newTokenCmd(app *App) *cobra.Command {
	var wanted token.Token
	create := &cobra.Command{
		Use: "create NAME", Short: "Make a token, and print it once", Args: Arguments(1, 1),
		Example: `  toolpost token create laptop
  toolpost token create devbox --servers files,wiki --workspace ~/shop`,
		RunE: func(cmd *cobra.Command, args []string) error {
			wanted.Name = args[0]
			if cmd.Flags().Changed("servers") {
				wanted.Servers = append([]string{}, wanted.Servers...) // an empty list is none, not all
			}
			return runTokenCreate(cmd.Context(), app, wanted)
		},
	}
	create.Flags().StringSliceVar(&wanted.Servers, "servers", nil, "reach only these `SERVERS`, separated by commas (all)")
	create.Flags().StringVar(&wanted.Workspace, "workspace", "", "work in this `FOLDER` (the gateway's)")
	list := &cobra.Command{
		Use: "list", Short: "List the tokens", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return runTokenList(app) },
	}
	revoke := &cobra.Command{
		Use: "revoke NAME", Short: "End a token at once, with its calls and servers", Args: Arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return runTokenRevoke(cmd.Context(), app, args[0]) },
	}
	return Parent("token", "Manage the bearer tokens of serve --http", create, list, revoke)
}

func runTokenCreate(ctx context.Context, app *App, wanted token.Token) error {
	source := app.Source()
	if wanted.Workspace != "" {
		var err error
		if wanted.Workspace, err = app.workspaceFolder(wanted.Workspace); err != nil {
			return err
		}
		source.Dir = wanted.Workspace
	}
	secret, err := token.Open(app.Dirs).Create(ctx, wanted)
	if err != nil {
		return err
	}
	if cfg, err := config.Load(source); err == nil {
		for _, name := range wanted.Servers {
			if cfg.Server(name) == nil {
				app.Notef("toolpost: there is no server %q yet; see `toolpost list`", name)
			}
		}
	}
	if app.JSON {
		return app.PrintJSON(struct {
			Name      string   `json:"name"`
			Token     string   `json:"token"`
			Servers   []string `json:"servers,omitzero"`
			Workspace string   `json:"workspace,omitzero"`
		}{wanted.Name, secret, wanted.Servers, wanted.Workspace})
	}
	app.Printf("%s", secret)
	app.Notef("Made the token %q, which is not shown again. Send it as `Authorization: Bearer TOKEN`.", wanted.Name)
	return nil
}

func runTokenList(app *App) error {
	tokens, err := token.Open(app.Dirs).List()
	switch {
	case err != nil:
		return err
	case app.JSON:
		return app.PrintJSON(struct {
			Tokens []token.Token `json:"tokens"`
		}{tokens})
	case len(tokens) == 0:
		app.Notef("There are no tokens. Make one with `toolpost token create NAME`.")
		return nil
	}
	rows := [][]string{{"NAME", "SERVERS", "WORKSPACE", "CREATED"}}
	for _, t := range tokens {
		servers := cmp.Or(strings.Join(t.Servers, ","), "(none)")
		if t.Servers == nil {
			servers = "(all)"
		}
		rows = append(rows, []string{t.Name, servers, cmp.Or(t.Workspace, "(the gateway's)"), t.Created.Local().Format(time.DateOnly)})
	}
	app.Table(rows)
	return nil
}

// revoked is the JSON of a command that takes something back.
type revoked struct {
	Name string `json:"revoked"`
}

func runTokenRevoke(ctx context.Context, app *App, name string) error {
	store := token.Open(app.Dirs)
	tokens, err := store.List()
	if err == nil {
		err = store.Revoke(ctx, name)
	}
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(tokens, func(t token.Token) bool { return t.Name == name }); at >= 0 {
		if err := control.EndRunsEverywhere(ctx, app.Dirs, tokens[at].Owner()); err != nil {
			app.Notef("warning: a chat run that the token began may still be going: %v", err)
		}
	}
	if app.JSON {
		return app.PrintJSON(revoked{name})
	}
	app.Notef("Revoked the token %q.", name)
	return nil
}
