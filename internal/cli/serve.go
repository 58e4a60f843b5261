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
	"github.com/toolpost/toolpost/internal/tune"
)

// stdinLinger lets a script that pipes in its requests get the answers, and still
// leaves time for the servers to be gone within five seconds of a host's death.
const stdinLinger = 1500 * time.Millisecond

type serveOptions struct {
	unsaved                 unsavedFlags
	http                    httpFlags
	only, client, workspace string
	assistant               bool
}

func newServeCmd(app *App) *cobra.Command {
	var opts serveOptions
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve all servers to an agent as one MCP server",
		Long: `Serve all servers to an agent as one MCP server, on standard input and output.
"toolpost install" writes this command into an agent's config.

With --http it serves Streamable HTTP at /mcp, and each server alone at /mcp/SERVER,
to the holders of tokens from "toolpost token create". It prints its URL.`,
		Example: `  toolpost serve
  toolpost serve --only wiki
  toolpost serve --url https://mcp.example.com/wiki
  toolpost serve --http 127.0.0.1:8808`,
		RunE: func(cmd *cobra.Command, args []string) error {
			app.JSON = app.JSON && opts.http.address != "" // else standard output is the protocol's
			if _, err := app.useUnsaved(&opts.unsaved, cmd, args, 0, 0); err != nil {
				return err
			}
			if err := opts.http.check(cmd); err != nil {
				return err
			}
			if opts.http.address != "" {
				return runServeHTTP(cmd.Context(), app, opts)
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
	opts.http.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("assistant", "only")
	return cmd
}

func runServe(ctx context.Context, app *App, opts serveOptions) error {
	if err := app.enterWorkspace(opts.workspace); err != nil {
		return err
	}
	_, stop := app.startGateway(engine.Options{})
	defer stop()
	options := app.hostSession(opts)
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
	session, err := app.openHost(options)
	if err != nil {
		return err
	}
	defer session.Close()
	if IsTerminal(app.In) {
		app.Notef("toolpost: waiting for MCP messages on standard input. To set up an agent, see `toolpost install`.")
	}
	serving.InFlight = tune.Process(ctx, app.Vars)
	in, restoreIn := tune.Pollable(app.In)
	defer restoreIn()
	out, restoreOut := tune.Pollable(app.Out)
	defer restoreOut()
	return gateway.Serve(ctx, session, in, out, serving)
}

func (a *App) hostSession(opts serveOptions) engine.SessionOptions {
	return engine.SessionOptions{
		Source: a.Source(), Route: policy.Host, Only: opts.only, DefersTools: install.DefersTools(opts.client),
		Adhoc: a.unsaved.Adhoc, Stderr: a.unsaved.Stderr,
	}
}

// openHost opens a session on the gateway's engine, and reports the mistakes in its config.
func (a *App) openHost(options engine.SessionOptions) (*engine.Session, error) {
	session, err := a.local.Engine.Open(options)
	if err != nil {
		return nil, err
	}
	for _, problem := range session.Config().Problems {
		a.Notef("toolpost: %s (%s)", a.local.Engine.Masked(problem.Err()), problem.Hint)
	}
	return session, nil
}

// enterWorkspace follows --workspace. An agent with no folder open leaves its variable unexpanded.
func (a *App) enterWorkspace(folder string) error {
	if folder == "" || strings.HasPrefix(folder, "${") {
		return nil
	}
	dir, err := a.workspaceFolder(folder)
	if err == nil {
		a.Dir = dir
	}
	return err
}

func (a *App) workspaceFolder(typed string) (string, error) {
	if info, err := os.Stat(a.Path(typed)); err != nil || !info.IsDir() {
		return "", fault.New(fault.Usage, "--workspace %s is not a folder", typed)
	}
	return a.Path(typed), nil
}

// startGateway makes the engine of a gateway, which other commands can reach until stop is called.
func (a *App) startGateway(options engine.Options) (_ *engine.Engine, stop func()) {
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
