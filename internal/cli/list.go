package cli

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/upstream"
)

const noServersNote = "No servers yet. Add one with `toolpost add`, or take an agent's with `toolpost import`."

func newListCmd(app *App) *cobra.Command {
	var probe bool
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the servers", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runList(cmd.Context(), app, probe) },
	}
	cmd.Flags().BoolVar(&probe, "probe", false, "shake hands with each enabled server, and exit with 1 if any fails")
	return cmd
}

func runList(ctx context.Context, app *App, probe bool) error {
	var checks []engine.Check
	if probe {
		var err error
		if checks, err = control.Probe.Call(ctx, app.Local(), control.Named{}); err != nil {
			return err
		}
		ctx = context.WithoutCancel(ctx) // after Ctrl-C, what has been found is still shown
	}
	list, err := control.Overview.Call(ctx, app.Local(), control.None{})
	if err != nil {
		return err
	}
	for i := range list.Servers {
		server := &list.Servers[i]
		if at := slices.IndexFunc(checks, func(c engine.Check) bool { return c.Server == server.Name }); at >= 0 {
			server.State, server.Stale, server.Error, server.Hint = upstream.State(checks[at].Outcome), false, "", ""
			if failure := checks[at].Error; failure != nil {
				server.Error, server.Hint = failure.Message, failure.Hint
			}
		}
	}
	if app.JSON {
		return cmp.Or(app.PrintJSON(list), verdictOf(checks))
	}
	printServers(app, list.Servers)
	printTroubles(app, list)
	return verdictOf(checks)
}

func printServers(app *App, servers []engine.Server) {
	if len(servers) == 0 {
		app.Notef(noServersNote)
		return
	}
	rows := [][]string{{"NAME", "SCOPE", "TYPE", "STATE", "TOOLS", "ENDPOINT"}}
	for _, server := range servers {
		scope := string(server.Source)
		for _, override := range server.Overrides {
			scope += "+" + string(override.Scope)
		}
		rows = append(rows, []string{server.Name, scope, string(server.Type), stateOf(server.State, server.Stale), toolCount(server), server.Endpoint})
	}
	app.Table(rows)
}

func stateOf(state upstream.State, stale bool) string {
	if stale {
		return string(state) + " (stale)"
	}
	return string(state)
}

func toolCount(server engine.Server) string {
	if !server.Known {
		return "-"
	}
	return strconv.Itoa(server.Tools)
}

// printTroubles says why servers fail, and then what else is amiss in the config.
func printTroubles(app *App, list control.ServerList) {
	told := map[string]bool{}
	for _, server := range list.Servers {
		if server.Error != "" && server.Enabled {
			told[server.Error] = true
			app.Notef("\n%s", explained(labelFor(server.Name, server.Error), server.Error, server.Hint))
		}
	}
	for _, problem := range list.Problems {
		if message := problem.Err().Message; !told[message] {
			app.Notef("\n%s", explained(severityOf(problem), message, problem.Hint))
		}
	}
}

// labelFor names the server that a message is about, unless the message does.
func labelFor(server, message string) string {
	if strings.Contains(message, "server "+strconv.Quote(server)) {
		return ""
	}
	return server + ": "
}

func severityOf(problem config.Problem) string {
	if problem.Warning {
		return "warning: "
	}
	return "error: "
}

// explained indents a message's further lines and its hint, so that none can pass for another entry.
func explained(label, message, hint string) string {
	if hint != "" {
		message += "\nhint: " + inert.Line(hint)
	}
	return label + strings.ReplaceAll(message, "\n", "\n  ")
}
