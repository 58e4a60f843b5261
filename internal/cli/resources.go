package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func newResourcesCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use:   "resources [SERVER]",
		Short: "List resources and their URI templates",
		Args:  Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runResources(cmd.Context(), app, strings.Join(args, ""))
		},
	}
}

func runResources(ctx context.Context, app *App, server string) error {
	resources, err := Do(ctx, app, control.ListResources, control.ResourceQuery{Server: server})
	if err != nil {
		return err
	}
	templates, err := Do(ctx, app, control.ListResources, control.ResourceQuery{Server: server, Templates: true})
	if err != nil {
		return err
	}
	failures := resources.Errors
	for _, failure := range templates.Errors {
		if !slices.ContainsFunc(failures, func(known engine.ServerFailure) bool { return known.Server == failure.Server }) {
			failures = append(failures, failure)
		}
	}
	if app.JSON {
		return app.printRaw(new(rawjson.Object).Add(protocol.Resources.Member, resources.Items).
			Add(protocol.Templates.Member, templates.Items).Add("errors", rawjson.Encode(failures)).Value())
	}
	for _, failure := range failures {
		app.Notef("warning: the resources of %s are left out: %s", failure.Server, inert.Line(failure.Error))
	}
	const nameWidth = 40
	rows := [][]string{{"SERVER", "URI", "NAME", "TYPE"}}
	for _, items := range []rawjson.Value{resources.Items, templates.Items} {
		for item := range rawjson.Elements(items) {
			text := func(name string) string { return rawjson.Text(rawjson.Get(item, name)) }
			name := inert.Clip(cmp.Or(text("title"), text("name")), nameWidth)
			rows = append(rows, []string{text("server"), cmp.Or(text("uri"), text("uriTemplate")), name, text("mimeType")})
		}
	}
	if len(rows) == 1 {
		app.Notef("No resources.")
		return nil
	}
	slices.SortStableFunc(rows[1:], func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	app.Table(rows)
	return nil
}

func newReadCmd(app *App) *cobra.Command {
	var outDir string
	cmd := &cobra.Command{
		Use:   "read SERVER URI",
		Short: "Read a resource",
		Long:  "Read a resource. Text is printed as it is. A binary is saved, and its path printed.",
		Args:  Arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runRead(cmd.Context(), app, engine.QualifiedURI(args[0], args[1]), outDir)
		},
	}
	cmd.Flags().StringVar(&outDir, "out", "", "save binaries in this `FOLDER` (a temporary one)")
	return cmd
}

func runRead(ctx context.Context, app *App, uri, outDir string) error {
	raw, err := app.request(ctx, protocol.ReadResource, new(rawjson.Object).Add("uri", rawjson.String(uri)).Value(), nil, false)
	if err != nil {
		return err
	}
	if app.JSON {
		return app.printRaw(raw)
	}
	var contents protocol.Result
	for content := range rawjson.Elements(rawjson.Get(raw, "contents")) {
		contents.Content = append(contents.Content, protocol.ParseBlock(content))
	}
	return app.printBlocks(app.Out, contents, outDir)
}
