package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/inert"
)

func newTrustCmd(app *App) *cobra.Command {
	var yes bool
	cmd := &cobra.Command{
		Use: "trust", Short: "Review this project's servers, and let them run", Args: cobra.NoArgs,
		Long: "Show every command, URL, variable, secret and file that " + config.ProjectFileName + ` uses, and ask
whether it may apply in full. The answer holds until the file changes.`,
		RunE: func(cmd *cobra.Command, _ []string) error { return runTrust(cmd.Context(), app, yes) },
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	return cmd
}

func runTrust(ctx context.Context, app *App, yes bool) error {
	if err := app.RefuseAgent("trust"); err != nil {
		return err
	}
	review, err := control.ReviewProject.Call(ctx, app.Local(), control.None{})
	if err != nil {
		return err
	}
	show, done := app.Printf, "It is trusted already."
	if app.JSON || app.Interactive() && !IsTerminal(app.Out) { // whoever is asked must see it
		show = app.Notef
	}
	printReview(review, show)
	if !review.Trusted {
		if !yes {
			if err := app.Confirm(ctx, "Trust this file?", "--yes"); err != nil {
				return err
			}
		}
		if _, err := control.TrustProject.Call(ctx, app.Local(), control.Reviewed{Digest: review.Digest}); err != nil {
			return err
		}
		review.Trusted, done = true, "Trusted, until the file changes."
	}
	if app.JSON {
		return app.PrintJSON(review)
	}
	app.Notef("%s", done)
	return nil
}

// printReview keeps each use on one line, so that the file cannot forge or hide another.
func printReview(review *config.ProjectReview, show func(string, ...any)) {
	if len(review.Uses) == 0 {
		show("%s runs, contacts and grants nothing.", review.File)
	} else {
		show("%s uses:", review.File)
	}
	for i, use := range review.Uses {
		if i == 0 || use.Server != review.Uses[i-1].Server {
			show("  %s", inert.Line(cmp.Or(use.Server, "(policy)")))
		}
		show("    %-9s %s", use.Kind, inert.Line(use.Value))
	}
	for _, problem := range review.Problems {
		show("warning: %s", inert.Line(problem.Err().Message))
	}
}
