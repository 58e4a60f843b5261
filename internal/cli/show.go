package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/shellword"
)

func newShowCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use: "show NAME", Short: "Show a server's source, settings and tools", Args: serverName(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			detail, err := control.ShowServer.Call(cmd.Context(), app.Local(), control.Named{Name: args[0]})
			switch {
			case err != nil:
				return err
			case app.JSON:
				return app.PrintJSON(detail)
			}
			app.Table(factsOf(detail))
			if detail.Error != "" {
				app.Printf("\n%s", explained("error: ", detail.Error, detail.Hint))
			}
			for _, warning := range detail.Warnings {
				app.Notef("warning: %s", warning)
			}
			printShownTools(app, detail)
			return nil
		},
	}
}

func factsOf(detail control.ServerDetail) (rows [][]string) {
	add := func(label string, values ...string) {
		if value := strings.Join(values, ", "); value != "" {
			rows = append(rows, []string{label, value})
		}
	}
	add("name", detail.Name)
	add("description", detail.Description)
	add("state", stateOf(detail.State, detail.Stale))
	add("defined", detail.Defined.String()+" ("+string(detail.Source)+")")
	for _, override := range detail.Overrides {
		add("override", override.String()+" ("+string(override.Scope)+")")
	}
	add("type", string(detail.Type))
	if detail.Type == config.Stdio {
		add("command", detail.Endpoint)
	} else {
		add("url", detail.Endpoint)
	}
	add("env", detail.Env...)
	add("headers", detail.Headers...)
	add("variables", detail.Variables...)
	add("secrets", detail.Secrets...)
	if detail.Auth != nil {
		add("credential", credentialKind(*detail.Auth))
	}
	for key, value := range rawjson.Members(rawjson.Encode(detail.Settings)) {
		add(string(key), cmp.Or(rawjson.Text(value), string(value)))
	}
	add("server", strings.TrimSpace(rawjson.Text(rawjson.Get(detail.ServerInfo, "name"))+" "+rawjson.Text(rawjson.Get(detail.ServerInfo, "version"))))
	add("protocol", detail.ProtocolVersion)
	add("capabilities", capabilitiesOf(detail.Server))
	return rows
}

func credentialKind(credential engine.Credential) string {
	switch {
	case credential.Error != nil:
		return "unknown: " + credential.Error.Message
	case credential.SignedIn || credential.Kind == auth.KindNone || credential.Kind == auth.KindAutomatic:
		return string(credential.Kind)
	default:
		return string(credential.Kind) + ", not signed in"
	}
}

func capabilitiesOf(server engine.Server) string {
	var names []string
	for name := range rawjson.Members(server.Capabilities) {
		names = append(names, string(name))
	}
	return strings.Join(names, ", ")
}

func printShownTools(app *App, detail control.ServerDetail) {
	if len(detail.ToolList) == 0 {
		if !detail.Known && detail.Error == "" {
			app.Notef("\nIts tools are not known yet: run `toolpost test %s`.", shellword.Quote(detail.Name))
		}
		return
	}
	rows := [][]string{{"TOOL", "PERMISSION", "EXPOSURE"}}
	for _, tool := range detail.ToolList {
		rows = append(rows, []string{tool.Name, string(tool.Permission), string(tool.Exposure)})
	}
	app.Printf("")
	app.Table(rows)
}
