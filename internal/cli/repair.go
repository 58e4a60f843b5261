package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/shellword"
)

func newTestCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use: "test NAME", Short: "Shake hands with a fresh copy of a server", Args: serverName(1),
		Long: "Shake hands with a fresh copy of a server, even a disabled one, and count its tools.\nCopies that are running are left alone.",
		RunE: func(cmd *cobra.Command, args []string) error {
			checks, err := control.Probe.Call(cmd.Context(), app.Local(), control.Named{Name: args[0]})
			switch {
			case err != nil:
				return err
			case app.JSON:
				return cmp.Or(app.PrintJSON(checks[0]), verdictOf(checks))
			}
			return printChecks(app, checks)
		},
	}
}

func newReloadCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use: "reload [NAME]", Short: "Restart a server, or all, and say which tools changed", Args: serverName(0),
		Long: `Restart a server, or all that are enabled, in the daemon and in every running gateway.
It is for after a change to the server's own code: a change to the config needs no reload.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			checks, err := Do(cmd.Context(), app, control.Reload, control.Named{Name: strings.Join(args, "")})
			switch {
			case err != nil:
				return err
			case app.JSON:
				return cmp.Or(app.PrintJSON(struct {
					Servers []engine.Check `json:"servers"`
				}{checks}), verdictOf(checks))
			case len(checks) == 0:
				app.Notef("No server is enabled.")
			}
			return printChecks(app, checks)
		},
	}
}

func printChecks(app *App, checks []engine.Check) error {
	for _, check := range checks {
		if check.Error != nil {
			app.Printf("%s", explained(check.Server+": "+check.Outcome, "\n"+check.Error.Message, check.Error.Hint))
		} else {
			line := fmt.Sprintf("%s: %s, %s, in %d ms", check.Server, check.Outcome, Count(check.Tools, "tool"), check.DurationMs)
			if !check.Changes.Empty() {
				line += "\n" + check.Changes.String()
			}
			app.Printf("%s", explained("", line, ""))
		}
		if check.Disabled {
			app.Printf("  It is disabled: turn it on with `toolpost enable %s`.", shellword.Quote(check.Server))
		}
	}
	return verdictOf(checks)
}

func verdictOf(checks []engine.Check) error {
	if slices.ContainsFunc(checks, func(check engine.Check) bool { return check.Error != nil }) {
		return ErrReported
	}
	return nil
}

func newStopCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use: "stop NAME", Short: "Stop a server's running copies; the next call starts it again", Args: serverName(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			stopped, err := control.Stop.Call(cmd.Context(), app.Local(), control.Named{Name: args[0]})
			switch {
			case err != nil:
				return err
			case app.JSON:
				return app.PrintJSON(stopped)
			case stopped.Instances == 0:
				app.Notef("%s was not running.", args[0])
			default:
				app.Notef("Stopped %s of %s.", Count(stopped.Instances, "instance"), args[0])
			}
			return nil
		},
	}
}

// serverName takes from least to one name. It refuses an empty one, as an unset shell
// variable gives, which an operation would take for all servers.
func serverName(least int) cobra.PositionalArgs {
	return cobra.MatchAll(Arguments(least, 1), func(_ *cobra.Command, args []string) error {
		if slices.Contains(args, "") {
			return errors.New("the server's name is empty")
		}
		return nil
	})
}
