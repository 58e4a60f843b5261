// Package command is `toolpost dashboard`. Start with [Extension].
package command

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/cli"
	"github.com/toolpost/toolpost/internal/dashboard"
)

// Extension adds the command to the CLI, and the dashboard to its engines.
func Extension() cli.Extension {
	return cli.Extension{Host: dashboard.Host, Commands: func(app *cli.App) []*cobra.Command { return []*cobra.Command{newCmd(app)} }}
}

func newCmd(app *cli.App) *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "See servers, tools, approvals and activity in a browser",
		Long: `Open a local page for this workspace, and print its link. The link works once.

The daemon serves the page until 15 minutes after it is closed. With --no-daemon
this command serves it, until it is interrupted.`,
		GroupID: cli.GroupInspect, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), app, noBrowser) },
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return cmd
}

func run(ctx context.Context, app *cli.App, noBrowser bool) error {
	if err := app.RefuseAgent("dashboard"); err != nil {
		return err
	}
	client, err := app.Client(ctx)
	if err != nil {
		return err
	}
	link, err := dashboard.Start.Call(ctx, client, dashboard.Options{Lasting: app.NoDaemon()})
	if err != nil {
		return err
	}
	if !app.JSON {
		app.Printf("%s", link.URL)
	} else if err := app.PrintJSON(link); err != nil {
		return err
	}
	if !noBrowser && auth.OpenBrowser(app.Vars, link.URL) != nil {
		app.Notef("No browser could be started; open the link yourself. It works once.")
	}
	if app.NoDaemon() {
		app.Notef("Serving the dashboard; press Ctrl-C to stop.")
		<-ctx.Done()
	}
	return nil
}
