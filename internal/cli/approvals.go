package cli

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
)

func newApprovalsCmd(app *App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "approvals",
		Short: "List the calls that wait for approval, and the tools that are always allowed",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runApprovals(cmd.Context(), app) },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "revoke ID",
		Short: `Forget an "always"`,
		Args:  Arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := control.Revoke.Call(cmd.Context(), app.Local(), control.Named{Name: args[0]})
			switch {
			case err != nil:
				return err
			case app.JSON:
				return app.PrintJSON(revoked{args[0]})
			}
			app.Notef("Revoked. The next call will ask again.")
			return nil
		},
	})
	return cmd
}

func runApprovals(ctx context.Context, app *App) error {
	list, err := control.ListApprovals.Call(ctx, app.Local(), control.None{})
	if err != nil {
		return err
	}
	if app.JSON {
		return app.PrintJSON(list)
	}
	const argumentsWidth = 60
	rows := [][]string{{"WAITING", "TOOL", "SINCE", "SESSION", "ARGUMENTS"}}
	for _, e := range list.Pending {
		since := e.Created.Local().Format(time.TimeOnly)
		rows = append(rows, []string{e.ID, approval.Name(e.Server, e.Tool, e.Subject), since, e.Session, inert.Clip(string(e.Arguments), argumentsWidth)})
	}
	if len(list.Pending) == 0 {
		app.Notef("No call is waiting for approval.")
	} else {
		app.Table(rows)
		app.Notef("Answer with `toolpost approve ID` or `toolpost reject ID`.")
	}
	rows = [][]string{{"ALWAYS", "TOOL", "SINCE"}}
	for _, g := range list.Remembered {
		rows = append(rows, []string{g.ID, approval.Name(g.Server, g.Tool, g.Subject), g.Granted.Local().Format(time.DateTime)})
	}
	if len(list.Remembered) > 0 {
		app.Notef("")
		app.Table(rows)
		app.Notef("Take one back with `toolpost approvals revoke ID`.")
	}
	return nil
}

func newApproveCmd(app *App) *cobra.Command {
	var always bool
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Let a waiting call be made",
		Long: `Show a waiting call, and ask whether to allow it. This runs nothing: it lets the
session that made the call repeat it, with the same arguments, once.`,
		Args: Arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runApprove(cmd.Context(), app, control.Consent{ID: args[0], Always: always})
		},
	}
	cmd.Flags().BoolVar(&always, "always", false, "also allow the tool from now on, until its definition changes")
	return cmd
}

func runApprove(ctx context.Context, app *App, consent control.Consent) error {
	if err := app.RefuseAgent("approve"); err != nil {
		return err
	}
	if !app.Interactive() {
		return fault.New(fault.Denied, "`toolpost approve` asks a person, and there is no terminal to ask in").
			WithHint("run it in a terminal, or approve the call in `toolpost dashboard`")
	}
	list, err := control.ListApprovals.Call(ctx, app.Local(), control.None{})
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list.Pending, func(e approval.Entry) bool { return e.ID == consent.ID })
	if i < 0 {
		return approval.NotWaiting(consent.ID)
	}
	entry := list.Pending[i]
	if err := entry.Admits(consent.Always); err != nil {
		return err
	}
	name := approval.Name(entry.Server, entry.Tool, entry.Subject)
	app.Notef("%s wants to run %s with:\n%s", inert.Line(entry.Session), name, indented(approval.Prompt{Arguments: entry.Arguments}.Details()))
	question := "Allow this call, once?"
	if consent.Always {
		question = "Allow " + name + " from now on, in every session and with any arguments?"
	}
	if err := app.Confirm(ctx, question, ""); err != nil { // no flag answers for a person
		return err
	}
	if entry, err = control.Approve.Call(ctx, app.Local(), consent); err != nil {
		return err
	}
	return app.printAnswered(entry, "Approved. Nothing has run yet: the caller can now repeat the call.")
}

func newRejectCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use:   "reject ID",
		Short: "Refuse a waiting call, or take back an approval that has not been used",
		Args:  Arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			entry, err := control.Reject.Call(cmd.Context(), app.Local(), control.Named{Name: args[0]})
			if err != nil {
				return err
			}
			return app.printAnswered(entry, "Rejected the call to "+approval.Name(entry.Server, entry.Tool, entry.Subject)+".")
		},
	}
}

func (a *App) printAnswered(entry approval.Entry, note string) error {
	if a.JSON {
		return a.PrintJSON(entry)
	}
	a.Notef("%s", note)
	return nil
}
