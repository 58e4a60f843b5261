package cli

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/install"
	"github.com/toolpost/toolpost/internal/policy"
)

// stdinLinger lets a script that pipes in its requests get the answers, and still
// leaves time for the servers to be gone within five seconds of a host's death.
const stdinLinger = 1500 * time.Millisecond

type serveOptions struct {
	unsaved                 unsavedFlags
	only, client, workspace string
	assistant               bool
}

func newServeCmd(app *App) *cobra.Command {
	var opts serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve all servers to an agent as one MCP server",
		Long: `Serve all servers to an agent as one MCP server, on standard input and output.
"toolpost install" writes this command into an agent's config.`,
		Example: `  toolpost serve
  toolpost serve --only wiki
  toolpost serve --url https://mcp.example.com/wiki`,
		RunE: func(cmd *cobra.Command, args []string) error {
			app.JSON = false // standard output is the protocol's
			if _, err := app.useUnsaved(&opts.unsaved, cmd, args, 0, 0); err != nil {
				return err
			}
			return runServe(cmd.Context(), app, opts)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.only, "only", "", "front one `SERVER`, under its own names")
	flags.StringVar(&opts.client, "client", "", "the `NAME` of the agent, for what it does differently")
	flags.StringVar(&opts.workspace, "workspace", "", "the `FOLDER` to work in, for an agent that starts toolpost elsewhere")
	flags.BoolVar(&opts.assistant, "assistant", false, "serve the chat agent's conversations instead of the servers")
	opts.unsaved.register(cmd)
	return cmd
}

func runServe(ctx context.Context, app *App, opts serveOptions) error {
	if err := app.enterWorkspace(opts.workspace); err != nil {
		return err
	}
	e, stop := app.startGateway()
	defer stop()
	options := engine.SessionOptions{
		Source: app.Source(), Route: policy.Host, Only: opts.only, DefersTools: install.DefersTools(opts.client),
		Adhoc: app.unsaved.Adhoc, Stderr: app.unsaved.Stderr,
	}
	if opts.client != "" {
		options.Name = fmt.Sprintf("%s-%d", opts.client, os.Getpid())
	}
	serving := gateway.Options{Linger: stdinLinger}
	if opts.assistant {
		var err error
		if serving.Tools, err = app.assistant(ctx, "", nil); err != nil {
			return err
		}
		options.Servers = []string{}
	}
	session, err := e.Open(options)
	if err != nil {
		return err
	}
	defer session.Close()
	for _, problem := range session.Config().Problems {
		app.Notef("toolpost: %s (%s)", e.Masked(problem.Err()), problem.Hint)
	}
	if IsTerminal(app.In) {
		app.Notef("toolpost: waiting for MCP messages on standard input. To set up an agent, see `toolpost install`.")
	}
	return gateway.Serve(ctx, session, app.In, app.Out, serving)
}

// enterWorkspace follows --workspace. An agent with no folder open leaves its variable unexpanded.
func (a *App) enterWorkspace(folder string) error {
	if folder == "" || strings.HasPrefix(folder, "${") {
		return nil
	}
	if info, err := os.Stat(a.Path(folder)); err != nil || !info.IsDir() {
		return fault.New(fault.Usage, "--workspace %s is not a folder", folder)
	}
	a.Dir = a.Path(folder)
	return nil
}

// startGateway makes the engine of a gateway, which other commands can reach until stop is called.
func (a *App) startGateway() (_ *engine.Engine, stop func()) {
	var options engine.Options
	if !a.NoDaemon() {
		options.Borrow = control.Lender(a.Dirs)
	}
	a.local = a.newServer(options)
	_, stop, err := daemon.Announce(a.Dirs, a.local)
	if err != nil {
		a.Notef("toolpost: status, stop and reload cannot reach this gateway: %v", err)
		stop = func() {}
	}
	return a.local.Engine, stop
}

func (a *App) assistant(ctx context.Context, owner string, servers []string) (gateway.ToolSet, error) {
	for _, extension := range a.extensions {
		if extension.Assistant != nil {
			return extension.Assistant(ctx, a, owner, servers)
		}
	}
	return nil, fault.New(fault.Usage, "this build has no assistant")
}
