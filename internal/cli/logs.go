package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func newLogsCmd(app *App) *cobra.Command {
	var follow bool
	var lines uint32
	cmd := &cobra.Command{
		Use: "logs NAME", Short: "Print a server's stderr, log messages and connection events", Args: serverName(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runLogs(cmd.Context(), app, control.LogTail{Name: args[0], Lines: int(lines)}, follow)
		},
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing lines as they come")
	cmd.Flags().Uint32VarP(&lines, "lines", "n", 100, "start with the last `N` lines")
	return cmd
}

func runLogs(ctx context.Context, app *App, tail control.LogTail, follow bool) error {
	page, err := control.TailLog.Call(ctx, app.Local(), tail)
	if err == nil && len(page.Lines) == 0 && tail.Lines > 0 && !follow {
		app.Notef("%s has logged nothing.", tail.Name)
	}
	for err == nil {
		for _, line := range page.Lines {
			if !app.JSON {
				app.Printf("%s %-6s %s", line.Time.Local().Format(time.DateTime), line.Kind, line.Text)
			} else if err := printText(app.Out, string(rawjson.Encode(line))); err != nil {
				return err
			}
		}
		if !follow {
			return nil
		}
		page, err = control.FollowLog.Call(ctx, app.Local(), control.LogFollow{Name: tail.Name, Cursor: page.Cursor})
	}
	if follow && fault.Is(err, fault.Cancelled) { // Ctrl-C is how following ends
		return nil
	}
	return err
}
