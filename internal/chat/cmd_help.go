package chat

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/colorprofile"
	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/docs"
	"github.com/toolpost/toolpost/internal/cli"
)

const readableWidth = 100

func newHelpCmd(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use: "help [TOPIC | COMMAND]", Short: "Read a page of the manual, or about a command",
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
			return docs.Topics(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runHelp(app, cmd.Root(), args) },
	}
}

// runHelp prints the page and then the command's usage, as a name may have either or both.
func runHelp(app *cli.App, root *cobra.Command, args []string) error {
	page, noPage := docs.Page(strings.Join(args, " "))
	command, rest, err := root.Find(args)
	isCommand := err == nil && len(rest) == 0
	if noPage != nil && !isCommand {
		return noPage
	}
	if noPage == nil {
		out := app.Out
		if cli.IsTerminal(out) {
			out, page = colorprofile.NewWriter(out, app.Vars.List()), strings.Join(markdown(reflow(page), min(app.Width(), readableWidth)), "\n")+"\n"
		}
		if _, err := fmt.Fprintln(out, page); err != nil || !isCommand {
			return err
		}
	}
	command.InitDefaultHelpFlag()
	if err := command.Help(); err != nil || command != root {
		return err
	}
	app.Printf("Use \"toolpost help TOPIC\" for the manual: %s.", strings.Join(docs.Topics(), ", "))
	return nil
}
