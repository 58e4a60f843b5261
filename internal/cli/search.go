package cli

import (
	"context"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/schema"
)

func newSearchCmd(app *App) *cobra.Command {
	var query engine.ToolQuery
	cmd := &cobra.Command{
		Use:     "search QUERY",
		Short:   "Find tools by what they do, or by name",
		Example: `  toolpost search "make a folder"`,
		Args:    Arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			query.Text = strings.TrimSpace(strings.Join(args, " "))
			return runSearch(cmd.Context(), app, query)
		},
	}
	cmd.Flags().IntVarP(&query.Limit, "limit", "n", 8, "show at most `N` tools, up to 200")
	cmd.Flags().StringVar(&query.Server, "server", "", "search only this `SERVER`")
	return cmd
}

func runSearch(ctx context.Context, app *App, query engine.ToolQuery) error {
	if query.Text == "" || query.Limit < 1 {
		return fault.New(fault.Usage, "search needs some words, and a --limit of at least 1").WithHint("`toolpost tools` lists every tool")
	}
	list, err := Do(ctx, app, control.ListTools, query)
	if err != nil {
		return err
	}
	if app.JSON {
		return app.PrintJSON(list)
	}
	app.noteUnlisted(list.Servers)
	if len(list.Tools) == 0 {
		app.Notef("No tool matches. Try other words, or list them all with `toolpost tools`.")
	}
	const indent = "    "
	for _, tool := range list.Tools {
		app.Printf("%s", inert.Line(synopsis(app, tool)))
		if tool.Description != "" {
			app.Printf("%s%s", indent, inert.Clip(tool.Description, app.Width()-len(indent)))
		}
	}
	return nil
}

// noteUnlisted names the servers whose tools a list lacks.
func (a *App) noteUnlisted(servers []engine.Server) {
	for _, server := range servers {
		if server.Enabled && !server.Known && server.Error != "" {
			a.Notef("warning: the tools of %s are left out: %s", server.Name, inert.Line(server.Error))
		}
	}
}

// synopsis is a tool with its arguments, as they follow `toolpost call`.
func synopsis(app *App, tool engine.Tool) string {
	words := []string{typedName(app, tool)}
	for _, field := range schema.Fields(tool.InputSchema) {
		kind := field.Type
		if len(field.Enum) > 0 && len(field.Enum) <= 5 {
			options := make([]string, len(field.Enum))
			for i, option := range field.Enum {
				options[i] = strings.Trim(string(option), `"`)
			}
			kind = strings.Join(options, "|")
		}
		words = append(words, bracketed(field.Name+"=<"+kind+">", field.Required))
	}
	return strings.Join(words, " ")
}

// bracketed marks an argument that may be left out.
func bracketed(word string, required bool) string {
	if required {
		return word
	}
	return "[" + word + "]"
}
