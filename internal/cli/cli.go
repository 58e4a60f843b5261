// Package cli is the toolpost command line.
//
// Start with [Main]. A command prints and prompts, and leaves the rest to package
// control; tools are called over MCP, as any host calls them. Everything that a
// command takes from its process comes through an [Env].
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/version"
)

// Env is a command's surroundings.
type Env struct {
	Vars     environ.Env
	Dir      string
	In       io.Reader
	Out, Err io.Writer
}

// Extension is a feature that lives outside this package, with its heavy libraries.
type Extension struct {
	// Commands returns the feature's commands.
	Commands func(*App) []*cobra.Command
	// Host adds the feature's operations to an engine's server. It may be nil.
	Host func(*control.Server)
	// Assistant returns the tools of serve --assistant for one owner, which is a token's
	// name or "", and the servers in its reach. It may be nil.
	Assistant func(ctx context.Context, app *App, owner string, servers []string) (gateway.ToolSet, error)
}

// Groups of commands, as the help shows them.
const (
	GroupUse     = "use"
	GroupServers = "servers"
	GroupAgents  = "agents"
	GroupInspect = "inspect"
	GroupAccess  = "access"
)

// ErrReported is returned by a command that has shown its own failure. The exit status is 1.
var ErrReported = errors.New("failed")

// Main runs one command line and returns its exit status. Ending ctx cancels the command.
func Main(ctx context.Context, env Env, args []string, extensions ...Extension) int {
	app := &App{Env: env, extensions: extensions}
	defer app.close()
	if status, taken := app.resume(ctx, args); taken {
		return status
	}
	return app.execute(ctx, newRoot(app), args)
}

func (a *App) execute(ctx context.Context, root *cobra.Command, args []string) int {
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		(&completer{app: a}).attach(root)
	}
	if len(args) > 0 && args[0] == "completion" {
		checkShellName(root)
	}
	root.SetArgs(append([]string{}, args...))
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil && a.unprinted != nil {
		err = fault.New(fault.Failed, "the output is not complete: %w", a.unprinted)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errNeedsOwnProcess):
		return givenBack
	case errors.Is(err, ErrReported):
		return 1
	case !a.began: // cobra refused the command line, perhaps before it came to --json
		err, a.JSON = refusedLine(cmd, err), a.JSON || wantsJSON(args)
	}
	failure := a.aboutUnsaved(fault.From(err))
	a.report(failure)
	return failure.ExitCode()
}

// Commands returns the whole tree of commands, to describe rather than to run.
func Commands(extensions ...Extension) *cobra.Command { return newRoot(&App{extensions: extensions}) }

// newBareRoot returns the root command with the global flags, and no command under it.
func newBareRoot(app *App) *cobra.Command {
	root := &cobra.Command{
		Use:   "toolpost",
		Short: "Declare MCP servers once; use them from every agent, script and program",
		Example: `  toolpost add files -- npx -y @modelcontextprotocol/server-filesystem '${workspaceFolder}'
  toolpost tools
  toolpost call files.read_text_file path=README.md
  toolpost install codex`,
		Version: version.Number, SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
				return err
			}
			app.began = true
			return app.findDirs()
		},
	}
	root.SetIn(app.In)
	root.SetOut(app.Out)
	root.SetErr(app.Err)
	flags := root.PersistentFlags()
	flags.BoolVar(&app.JSON, "json", false, "print data and failures as JSON")
	flags.BoolVar(&app.noInput, "no-input", false, "never prompt")
	flags.BoolVar(&app.noDaemon, "no-daemon", false, "run in this process, and keep no server warm (or TOOLPOST_NO_DAEMON=1)")
	flags.StringVar(&app.configFile, "config", "", "use this config `FILE` alone")
	flags.StringVar(&app.session, "session", "", "use servers apart from other shell calls, under this `NAME` (or TOOLPOST_SESSION)")
	return root
}

func newRoot(app *App) *cobra.Command {
	root := newBareRoot(app)
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	group(GroupUse, "Use tools:",
		newToolsCmd(app),
		newSearchCmd(app),
		newCallCmd(app),
		newRunCmd(app),
		newTypesCmd(app),
		newResourcesCmd(app),
		newReadCmd(app),
		newPromptsCmd(app),
		newPromptCmd(app),
	)
	group(GroupServers, "Declare servers:",
		newAddCmd(app),
		newRemoveCmd(app),
		newEnableCmd(app, true),
		newEnableCmd(app, false),
		newSetCmd(app),
		newUnsetCmd(app),
		newTrustCmd(app),
	)
	group(GroupAgents, "Serve agents:",
		newImportCmd(app),
		newInstallCmd(app),
		newUninstallCmd(app),
		newServeCmd(app),
		newTokenCmd(app),
	)
	group(GroupInspect, "Inspect and repair:",
		newListCmd(app),
		newShowCmd(app),
		newTestCmd(app),
		newStatusCmd(app),
		newLogsCmd(app),
		newReloadCmd(app),
		newStopCmd(app),
		newDoctorCmd(app),
		newDaemonCmd(app),
	)
	group(GroupAccess, "Sign in, approve and audit:",
		newLoginCmd(app),
		newLogoutCmd(app),
		newAuthCmd(app),
		newSecretCmd(app),
		newApprovalsCmd(app),
		newApproveCmd(app),
		newRejectCmd(app),
		newAuditCmd(app),
		newPolicyCmd(app),
	)
	root.AddCommand(newVersionCmd(app))
	for _, extension := range app.extensions {
		for _, cmd := range extension.Commands(app) {
			if cmd.Name() == "help" {
				root.SetHelpCommand(cmd)
			} else {
				root.AddCommand(cmd)
			}
		}
	}
	return root
}

func newVersionCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if app.JSON {
				return app.PrintJSON(map[string]string{"version": version.Number})
			}
			app.Printf("toolpost version %s", version.Number)
			return nil
		},
	}
}

// Parent returns a command that only holds others, and refuses a word that is none of them.
func Parent(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: showHelp}
	cmd.AddCommand(children...)
	return cmd
}

// Arguments accepts from least to most arguments, and otherwise shows the command's usage line.
func Arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", cmd.UseLine())
		}
		return nil
	}
}
