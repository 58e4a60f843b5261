package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
)

func newRunCmd(app *App) *cobra.Command {
	var code, arguments string
	cmd := &cobra.Command{
		Use:   "run (FILE | - | -e CODE)",
		Short: "Run JavaScript that calls tools",
		Long: `Run JavaScript that calls tools. The script is the body of an async function, with
tools, searchTools, describeTool and args. What it returns goes to standard output,
and what it logs to standard error.`,
		Example: `  toolpost run -e 'return await tools.files__read_text_file({path: "README.md"})'
  toolpost run report.js --args '{"week": 12}'`,
		Args: Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.Flags().Changed("eval") == (len(args) == 1):
				return fault.New(fault.Usage, "give one script: a FILE, - for standard input, or -e CODE").WithHint("see `toolpost run --help`")
			case len(args) == 1 && args[0] == "-" && strings.TrimPrefix(arguments, "@") == "-":
				return fault.New(fault.Usage, "the script and --args cannot both come from standard input")
			case len(args) == 1:
				text, err := app.ReadInput(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				code = string(text)
			}
			return runScript(cmd.Context(), app, code, arguments)
		},
	}
	cmd.Flags().StringVarP(&code, "eval", "e", "", "run this `CODE`")
	cmd.Flags().StringVar(&arguments, "args", "", "the script's args, as a `JSON` object, @FILE, or - for standard input")
	return cmd
}

func runScript(ctx context.Context, app *App, code, argumentsFlag string) error {
	arguments, err := app.readArguments(ctx, argumentsFlag)
	if err != nil {
		return err
	}
	if strings.HasPrefix(code, "#!") {
		code = "//" + code
	}
	script := new(rawjson.Object).Add("code", rawjson.String(code)).Add("args", arguments)
	raw, err := app.callTool(ctx, engine.ScriptTool, script.Value(), protocol.ShellOptions{}, false)
	if err != nil {
		return err
	}
	var report engine.ScriptReport
	if err := rawjson.Decode(protocol.ParseResult(raw).StructuredContent, &report); err != nil {
		return fault.New(fault.Failed, "the script ran, but its result cannot be read: %w", err).WithRan(fault.RanUnknown)
	}
	for _, line := range report.Logs {
		app.Notef("%s", line)
	}
	switch {
	case report.Error != nil:
		return report.Error
	case app.JSON:
		return app.printRaw(report.Value)
	case report.Value.Kind() == '"':
		return printText(app.Out, rawjson.Text(report.Value))
	case rawjson.IsNull(report.Value):
		return nil
	default:
		return app.printRaw(report.Value)
	}
}

func newTypesCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use:     "types [SERVER]",
		Short:   "Print TypeScript declarations for scripts",
		Example: "  toolpost types > toolpost.d.ts",
		Args:    Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runTypes(cmd.Context(), app, strings.Join(args, ""))
		},
	}
}

func runTypes(ctx context.Context, app *App, server string) error {
	list, err := Do(ctx, app, control.ListTools, engine.ToolQuery{Server: server})
	if err != nil {
		return err
	}
	app.noteUnlisted(list.Servers)
	tools := make([]schema.Tool, len(list.Tools))
	for i, tool := range list.Tools {
		tools[i] = tool.Typed()
	}
	declarations := schema.Declarations(tools)
	if app.JSON {
		return app.printRaw(new(rawjson.Object).Add("types", rawjson.String(declarations)).Value())
	}
	return printText(app.Out, declarations)
}
