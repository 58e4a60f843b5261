package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/upstream"
)

func newStatusCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use: "status", Short: "Show what is running, for the shell and for every agent", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := control.Status.Call(cmd.Context(), app.Local(), control.None{})
			switch {
			case err != nil:
				return err
			case app.JSON:
				return app.PrintJSON(status)
			}
			printInstances(app, status)
			printEngines(app, status.Engines)
			printCost(app, status)
			printTroubles(app, status.ServerList)
			return nil
		},
	}
}

// printInstances gives each running copy a row, those of other workspaces last.
func printInstances(app *App, status control.StatusReport) {
	rows := [][]string{{"NAME", "STATE", "TOOLS", "PID", "MEMORY", "CAPABILITIES", "SESSIONS"}}
	shown := map[string]bool{}
	identity := func(i engine.Instance) string { return fmt.Sprintln(i.Server, i.Scope, i.Workspace) }
	var lastErrors []string
	for _, server := range status.Servers {
		if len(server.Instances) == 0 {
			rows = append(rows, instanceRow(server, engine.Instance{State: server.State, Stale: server.Stale}))
		}
		for _, instance := range server.Instances {
			rows, shown[identity(instance)] = append(rows, instanceRow(server, instance)), true
			if last := instance.LastError; last != nil && last.Message != server.Error {
				lastErrors = append(lastErrors, explained(server.Name+", last error: ", last.Message, ""))
			}
		}
	}
	for _, e := range status.Engines {
		for _, instance := range e.Instances {
			if !shown[identity(instance)] {
				rows = append(rows, instanceRow(engine.Server{Name: instance.Server + " (elsewhere)"}, instance))
			}
		}
	}
	if len(rows) == 1 {
		app.Notef(noServersNote)
		return
	}
	app.Table(rows)
	for _, last := range lastErrors {
		app.Printf("\n%s", last)
	}
	app.Printf("")
}

func instanceRow(server engine.Server, instance engine.Instance) []string {
	pid, memory := "-", "-"
	if instance.PID != 0 {
		pid = strconv.Itoa(instance.PID)
	}
	if instance.MemoryBytes != 0 {
		memory = fmt.Sprintf("%.0f MiB", float64(instance.MemoryBytes)/(1<<20))
	}
	sessions := strings.Join(instance.Sessions, ", ")
	if sessions == "" && instance.State == upstream.Ready {
		sessions = "(shared)"
	}
	return []string{server.Name, stateOf(instance.State, instance.Stale), toolCount(server), pid, memory, capabilitiesOf(server), sessions}
}

func printEngines(app *App, engines []control.EngineReport) {
	if len(engines) == 0 {
		app.Printf("No daemon or gateway is running.")
	}
	for _, e := range engines {
		if e.Error != "" {
			app.Printf("%s: running, but it does not answer; see `toolpost doctor`", e.Kind)
		} else {
			app.Printf("%s: pid %d, version %s, %s", e.Kind, e.PID, e.Version, Count(len(e.Instances), "server"))
		}
	}
}

func printCost(app *App, status control.StatusReport) {
	if len(status.Servers) == 0 {
		return
	}
	unknown, caveat := 0, ""
	for _, server := range status.Servers {
		if server.Enabled && !server.Known {
			unknown++
			caveat = ", not counting " + Count(unknown, "server") + " whose tools are not known yet"
		}
	}
	app.Printf("A model's tool list costs about %s (%d with every tool direct)%s.", Count(status.Listed, "token"), status.AllDirect, caveat)
}
