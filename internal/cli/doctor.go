package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/inert"
)

func newDoctorCmd(app *App) *cobra.Command {
	var checkup control.Checkup
	cmd := &cobra.Command{
		Use: "doctor", Short: "Look for what is wrong, and say how to fix it", Args: cobra.NoArgs,
		Long: `Check the config, trust, each server's program, variables and secrets, the policy, the
credential store, the daemon, tracing and the agents' entries. It exits with 1 if a check fails.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			diagnosis, err := control.Diagnose.Call(cmd.Context(), app.Local(), checkup)
			switch {
			case err != nil:
				return err
			case app.JSON:
				err = app.PrintJSON(diagnosis)
			default:
				printFindings(app, diagnosis.Checks)
			}
			if err == nil && !diagnosis.OK {
				return ErrReported
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&checkup.Probe, "probe", false, "also shake hands with each enabled server")
	return cmd
}

func printFindings(app *App, findings []control.Finding) {
	counts := map[control.Verdict]int{}
	for _, f := range findings {
		counts[f.Status]++
		text := explained(inert.Line(f.Topic)+": ", f.Message, f.Hint)
		app.Printf("%-7s  %s", f.Status, strings.ReplaceAll(text, "\n", "\n       "))
	}
	if counts[control.Failed]+counts[control.Warned] == 0 {
		app.Notef("\nNothing is wrong.")
	} else {
		app.Notef("\n%s, %s.", Count(counts[control.Failed], "failure"), Count(counts[control.Warned], "warning"))
	}
}
