package cli

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/schema"
	"github.com/toolpost/toolpost/internal/shellword"
)

func newToolsCmd(app *App) *cobra.Command {
	var unsaved unsavedFlags
	cmd := &cobra.Command{
		Use:   "tools [SERVER | SERVER.TOOL]",
		Short: "List tools, or show how to call one",
		Example: `  toolpost tools
  toolpost tools files.read_text_file
  toolpost tools --url https://mcp.example.com/wiki`,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := app.useUnsaved(&unsaved, cmd, args, 0, 1)
			if err != nil {
				return err
			}
			return runTools(cmd.Context(), app, strings.Join(args, ""))
		},
	}
	unsaved.register(cmd)
	return cmd
}

func runTools(ctx context.Context, app *App, name string) error {
	list, err := Do(ctx, app, control.ListTools, engine.ToolQuery{Server: name})
	if fault.Is(err, fault.NotFound) {
		tool, toolErr := Do(ctx, app, control.GetTool, control.Named{Name: name})
		if toolErr == nil {
			return printTool(app, tool)
		}
		if app.unsaved.Adhoc != nil || strings.Contains(name, ".") || strings.Contains(name, catalog.Separator) {
			err = toolErr
		}
	}
	if err != nil {
		return err
	}
	if app.JSON {
		return app.PrintJSON(list)
	}
	if len(list.Servers) == 0 {
		app.Notef(noServersNote)
	}
	byServer := map[string][]engine.Tool{}
	for _, tool := range list.Tools {
		byServer[tool.Server] = append(byServer[tool.Server], tool)
	}
	for i, server := range list.Servers {
		if i > 0 {
			app.Printf("")
		}
		printServerTools(app, server, byServer[server.Name])
	}
	return nil
}

func printServerTools(app *App, server engine.Server, tools []engine.Tool) {
	if server.Known && server.Enabled {
		app.Printf("%s (%s, %s)", server.Name, server.State, Count(len(tools), "tool"))
	} else {
		app.Printf("%s (%s)", server.Name, server.State)
	}
	if server.Error != "" {
		app.Printf("  %s", strings.ReplaceAll(server.Error, "\n", "\n  "))
	}
	if server.Hint != "" {
		app.Printf("  hint: %s", server.Hint)
	}
	for _, warning := range server.Warnings {
		app.Notef("  warning: %s", warning)
	}
	names := make([]string, len(tools))
	for i, tool := range tools {
		names[i] = tool.Name
	}
	printDescribed(app, "  ", names, func(i int) string { return tools[i].Description })
}

// printDescribed prints names in a column, each with as much of its description as fits.
func printDescribed(app *App, indent string, names []string, description func(int) string) {
	const widestColumn, leastRoom = 44, 20
	column, width := 0, app.Width()
	for _, name := range names {
		column = max(column, min(utf8.RuneCountInString(name), widestColumn))
	}
	lines := make([]string, len(names))
	for i, name := range names {
		line := fmt.Sprintf("%s%-*s  ", indent, column, inert.Line(name))
		lines[i] = strings.TrimRight(line+inert.Clip(description(i), max(width-utf8.RuneCountInString(line), leastRoom)), " ")
	}
	if len(lines) > 0 {
		app.Printf("%s", strings.Join(lines, "\n"))
	}
}

func printTool(app *App, tool engine.Tool) error {
	if app.JSON {
		return app.PrintJSON(control.ToolList{Tools: []engine.Tool{tool}, Total: 1})
	}
	words := append([]string{"toolpost", "call", typedName(app, tool)}, schema.Example(tool.InputSchema)...)
	app.Printf("%s\n\nExample:\n  %s", strings.TrimSpace(tool.Signature()), shellword.Join(words))
	return nil
}

// typedName is a tool's name as a person types it.
func typedName(app *App, tool engine.Tool) string {
	if tool.Server == "" || app.unsaved.Adhoc != nil {
		return tool.Name
	}
	return tool.Server + "." + tool.Name
}
