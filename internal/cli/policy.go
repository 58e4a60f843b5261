package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/shellword"
)

func newPolicyCmd(app *App) *cobra.Command {
	return Parent("policy", "Explain who may call a tool", &cobra.Command{
		Use:   "explain SERVER.TOOL",
		Short: "Show the rule that decides a call on each route, and its file",
		Args:  Arguments(1, 1),
		RunE:  func(cmd *cobra.Command, args []string) error { return runExplain(cmd.Context(), app, args[0]) },
	})
}

func runExplain(ctx context.Context, app *App, tool string) error {
	x, err := control.Explain.Call(ctx, app.Local(), control.Named{Name: tool})
	if err != nil {
		return err
	}
	if app.JSON {
		return app.PrintJSON(x)
	}
	name, marked := approval.Name(x.Server, x.Tool, ""), "not marked read-only"
	if x.ReadOnly {
		marked = "read-only"
	}
	if !x.Known {
		app.Notef("warning: %s is not among the tools known of its server; see `toolpost tools %s`", name, shellword.Quote(x.Server))
	}
	app.Printf("%s: %s, exposure %s\n", name, marked, x.Exposure)
	rows := [][]string{{"ROUTE", "RESULT", "RULE", "FROM"}}
	for _, r := range x.Routes {
		from := "default"
		if r.Origin.File != "" {
			from = r.Origin.String()
		} else if r.Rule == policy.RememberedRule {
			from = "toolpost approvals"
		}
		rows = append(rows, []string{string(r.Route), string(r.Verdict), r.Rule, from})
	}
	app.Table(rows)
	return nil
}
