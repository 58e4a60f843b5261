package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
)

// scopeFlags choose the scope that an edit is written in.
type scopeFlags struct{ project, local bool }

func (s *scopeFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.project, "project", false, "in this project's "+config.ProjectFileName+", for everyone who clones it")
	cmd.Flags().BoolVar(&s.local, "local", false, "for you alone, in this repository")
	cmd.MarkFlagsMutuallyExclusive("project", "local")
}

func (s *scopeFlags) target(name string) control.Target {
	switch {
	case s.project:
		return control.Target{Name: name, Scope: config.ScopeProject}
	case s.local:
		return control.Target{Name: name, Scope: config.ScopeLocal}
	default:
		return control.Target{Name: name}
	}
}

func placeOf(edit config.Edit) string {
	if edit.Scope == config.ScopeLocal {
		return edit.File + ", for this repository"
	}
	return edit.File
}

// printEdit reports an edit: its warnings, and then the line given.
func (a *App) printEdit(edit config.Edit, format string, args ...any) error {
	if a.JSON {
		return a.PrintJSON(edit)
	}
	for _, warning := range edit.Warnings {
		a.Notef("warning: %s", warning)
	}
	a.Notef(format, args...)
	return nil
}

func newRemoveCmd(app *App) *cobra.Command {
	var scope scopeFlags
	var keepCredentials, force bool
	cmd := &cobra.Command{
		Use: "remove NAME", Aliases: []string{"rm"}, Short: "Delete a server", Args: Arguments(1, 1),
		Long: `Delete a server, and after asking, its stored sign-in or token.
With --project or --local only that entry goes, which uncovers the one beneath it.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return runRemove(cmd.Context(), app, control.Removal{Target: scope.target(args[0]), KeepCredentials: keepCredentials}, force)
		},
	}
	scope.register(cmd)
	cmd.Flags().BoolVar(&keepCredentials, "keep-credentials", false, "keep its stored sign-in or token")
	cmd.Flags().BoolVar(&force, "force", false, "clear its credentials without asking")
	return cmd
}

func runRemove(ctx context.Context, app *App, removal control.Removal, force bool) error {
	plan, err := control.PlanRemoval.Call(ctx, app.Local(), removal)
	if err == nil && plan.Credentials && !force {
		err = app.Confirm(ctx, fmt.Sprintf("Remove %s and clear its stored credentials?", removal.Name), "--force or --keep-credentials")
	}
	if err != nil {
		return err
	}
	removed, err := control.RemoveServer.Call(ctx, app.Local(), removal)
	switch {
	case err != nil:
		return err
	case app.JSON:
		return app.PrintJSON(removed)
	case removed.Credentials:
		return app.printEdit(removed.Edit, "Removed %s from %s, and cleared its credentials.", removal.Name, placeOf(removed.Edit))
	default:
		return app.printEdit(removed.Edit, "Removed %s from %s.", removal.Name, placeOf(removed.Edit))
	}
}

func newEnableCmd(app *App, enabled bool) *cobra.Command {
	var scope scopeFlags
	cmd, done := &cobra.Command{Use: "enable NAME", Short: "Turn a server on"}, "Enabled"
	if !enabled {
		cmd, done = &cobra.Command{Use: "disable NAME", Short: "Turn a server off, and keep its settings"}, "Disabled"
	}
	cmd.Args = Arguments(1, 1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		edit, err := control.EnableServer.Call(cmd.Context(), app.Local(), control.Switch{Target: scope.target(args[0]), Enabled: enabled})
		if err != nil {
			return err
		}
		return app.printEdit(edit, "%s %s in %s.", done, args[0], placeOf(edit))
	}
	scope.register(cmd)
	return cmd
}

func newSetCmd(app *App) *cobra.Command {
	var scope scopeFlags
	cmd := &cobra.Command{
		Use: "set NAME KEY VALUE", Short: "Change one setting of a server", Args: Arguments(3, 3),
		Long: "Change one setting of a server. The keys are in `toolpost help config`.\nPut -- before a VALUE that starts with a dash.",
		Example: `  toolpost set files env.LOG_LEVEL debug
  toolpost set files disabledTools 'write_*,move_*' --project
  toolpost set wiki callTimeoutMs 600000`,
		RunE: func(cmd *cobra.Command, args []string) error {
			edit, err := control.SetKey.Call(cmd.Context(), app.Local(), control.KeyEdit{Target: scope.target(args[0]), Key: args[1], Value: args[2]})
			if err != nil {
				return err
			}
			return app.printEdit(edit, "Set %s of %s in %s.", args[1], args[0], placeOf(edit))
		},
	}
	scope.register(cmd)
	return cmd
}

func newUnsetCmd(app *App) *cobra.Command {
	var scope scopeFlags
	cmd := &cobra.Command{
		Use: "unset NAME KEY", Short: "Remove one setting of a server", Args: Arguments(2, 2),
		Example: "  toolpost unset files env.LOG_LEVEL",
		RunE: func(cmd *cobra.Command, args []string) error {
			edit, err := control.UnsetKey.Call(cmd.Context(), app.Local(), control.KeyEdit{Target: scope.target(args[0]), Key: args[1]})
			if err != nil {
				return err
			}
			return app.printEdit(edit, "Unset %s of %s in %s.", args[1], args[0], placeOf(edit))
		},
	}
	scope.register(cmd)
	return cmd
}
