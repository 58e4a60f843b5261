package cli

import (
	"context"
	"net"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/tune"
)

func newDaemonCmd(app *App) *cobra.Command {
	status := &cobra.Command{
		Use: "status", Short: "Say whether the daemon is running", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDaemonStatus(cmd.Context(), app) },
	}
	stop := &cobra.Command{
		Use: "stop", Short: "Stop the daemon and its servers", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDaemonStop(cmd.Context(), app) },
	}
	run := &cobra.Command{
		Use: "run", Short: "Be the daemon, in the foreground", Args: cobra.NoArgs, Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tune.Process(cmd.Context(), app.Vars)
			tune.CollectLessOften()
			server := app.newServer(engine.Options{})
			return control.RunDaemon(cmd.Context(), server, func(conn net.Conn) { app.host(server, conn) })
		},
	}
	run.Flags().StringVar(&app.Dirs.Config, "config-dir", "", "the profile's config folder")
	run.Flags().StringVar(&app.Dirs.State, "state-dir", "", "the profile's state folder")
	run.MarkFlagsRequiredTogether("config-dir", "state-dir")
	return Parent("daemon", "Check or stop the daemon that keeps servers warm", status, stop, run)
}

type daemonStatus struct {
	Running bool   `json:"running"`
	PID     int    `json:"pid"`
	Version string `json:"version,omitzero"`
	Servers int    `json:"servers"`
}

func runDaemonStatus(ctx context.Context, app *App) error {
	report, err := control.DescribeDaemon(ctx, app.Dirs)
	if err != nil {
		return err
	}
	var status daemonStatus
	if report != nil {
		status = daemonStatus{Running: true, PID: report.PID, Version: report.Version, Servers: len(report.Instances)}
	}
	switch {
	case app.JSON:
		return app.PrintJSON(status)
	case status.Running:
		app.Printf("running: pid %d, version %s, %s", status.PID, status.Version, Count(status.Servers, "server"))
	default:
		app.Printf("not running")
	}
	return nil
}

func runDaemonStop(ctx context.Context, app *App) error {
	stopped, err := control.StopDaemons(ctx, app.Dirs)
	switch {
	case err != nil:
		return err
	case app.JSON:
		return app.PrintJSON(daemonStatus{})
	case stopped == 0:
		app.Notef("The daemon was not running.")
	default:
		app.Notef("Stopped the daemon.")
	}
	return nil
}
