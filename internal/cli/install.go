package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/install"
)

// installReport is what install prints as JSON.
type installReport struct {
	install.Report
	Servers []engine.Server `json:"servers"`
}

func newInstallCmd(app *App) *cobra.Command {
	var opts install.Options
	cmd := newClientCmd(app, &opts, runInstall)
	cmd.Use, cmd.Short = "install CLIENT", "Make an agent or editor use toolpost"
	cmd.Long = `Write toolpost's entry into an agent's or editor's config, leaving the rest of the file
as it is. Servers whose tools are not yet known are then started once, to list them.

Clients: ` + strings.Join(cmd.ValidArgs, ", ") + "."
	cmd.Example = `  toolpost install codex
  toolpost install cursor --move
  toolpost install claude-code --project`
	cmd.Flags().BoolVar(&opts.Move, "move", false, "import the client's servers, and take them out of its file")
	return cmd
}

func newUninstallCmd(app *App) *cobra.Command {
	cmd := newClientCmd(app, new(install.Options), runUninstall)
	cmd.Use, cmd.Short = "uninstall CLIENT", "Take toolpost out of an agent's config, and put back its servers"
	return cmd
}

// newClientCmd returns a command that works on one file of one client.
func newClientCmd(app *App, opts *install.Options, run func(context.Context, *App, install.Options) error) *cobra.Command {
	cmd := &cobra.Command{
		Args: Arguments(1, 1), ValidArgs: install.Clients(),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Client, opts.Source, opts.File = args[0], app.Source(), app.Path(opts.File)
			return run(cmd.Context(), app, *opts)
		},
	}
	cmd.Flags().BoolVar(&opts.Project, "project", false, "edit the client's file in this workspace, not the user's")
	cmd.Flags().StringVar(&opts.File, "file", "", "edit this `FILE` of the client's")
	return cmd
}

func runInstall(ctx context.Context, app *App, opts install.Options) (err error) {
	if opts.Executable, err = install.Executable(app.Vars); err != nil {
		return err
	}
	var report installReport
	if report.Report, err = install.Install(ctx, opts); err != nil {
		return err
	}
	if !app.JSON {
		printInstalled(app, report.Report)
		app.Notef("Listing the servers' tools…")
	}
	if report.Servers, err = control.FillCatalogs.Call(ctx, app.Local(), control.None{}); err != nil {
		return err
	}
	if app.JSON {
		return app.PrintJSON(report)
	}
	for _, server := range report.Servers {
		if server.Error == "" {
			app.Printf("  %s: %s", server.Name, Count(server.Tools, "tool"))
			continue
		}
		app.Printf("  %s: %s", server.Name, strings.ReplaceAll(server.Error, "\n", "\n    "))
		if server.Hint != "" {
			app.Printf("    hint: %s", server.Hint)
		}
	}
	if len(report.Servers) == 0 {
		app.Notef(noServersNote)
	}
	if report.Changed {
		app.Notef("Restart %s to load it.", report.Client)
	}
	return nil
}

func printInstalled(app *App, report install.Report) {
	if report.Import != nil {
		printPlan(app.Printf, report.Import)
		printStepsAfterImport(app, report.Import)
	}
	if report.Changed {
		app.Printf("Installed toolpost in %s", report.File)
	} else {
		app.Printf("toolpost is up to date in %s", report.File)
	}
	printFileChanges(app, report)
}

func printFileChanges(app *App, report install.Report) {
	if len(report.Moved) > 0 {
		app.Printf("Moved to toolpost: %s", strings.Join(report.Moved, ", "))
	}
	if len(report.Restored) > 0 {
		app.Printf("Put back: %s", strings.Join(report.Restored, ", "))
	}
	if report.Backup != "" {
		app.Printf("Backup: %s", report.Backup)
	}
	for _, note := range report.Notes {
		app.Notef("note: %s", note)
	}
}

func runUninstall(ctx context.Context, app *App, opts install.Options) error {
	report, err := install.Uninstall(ctx, opts)
	switch {
	case err != nil:
		return err
	case app.JSON:
		return app.PrintJSON(report)
	case report.Changed:
		app.Printf("Removed toolpost from %s", report.File)
	default:
		app.Printf("toolpost is not in %s", report.File)
	}
	printFileChanges(app, report)
	return nil
}
