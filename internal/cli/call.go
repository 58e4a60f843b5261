package cli

import (
	"bytes"
	"context"
	"io"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tailscale/hujson"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/result"
)

type callOptions struct {
	unsaved                 unsavedFlags
	arguments, outDir       string
	timeoutSeconds          float64
	data, noValidate, trace bool
}

func newCallCmd(app *App) *cobra.Command {
	var opts callOptions
	cmd := &cobra.Command{
		Use:   "call SERVER.TOOL [KEY=VALUE…]",
		Short: "Call a tool",
		Long: `Call a tool. Its schema gives each VALUE its type; KEY:=JSON takes JSON as written,
a.b=1 sets a member, and a repeated KEY makes an array.

Text is printed as it is. Images and other binaries are saved, and their paths printed.`,
		Example: `  toolpost call files.read_text_file path=README.md
  toolpost call db.query --args @query.json --data | jq .rows
  toolpost call echo message=hi -- npx -y @modelcontextprotocol/server-everything`,
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := app.useUnsaved(&opts.unsaved, cmd, args, 1, math.MaxInt)
			if err != nil {
				return err
			}
			// A path may mean something else to the daemon, such as /dev/fd/63.
			if app.hostedBy != nil && (app.needsOwnEngine() || strings.HasPrefix(opts.arguments, "@") || opts.outDir != "") {
				return errNeedsOwnProcess
			}
			return runCall(cmd.Context(), app, opts, args[0], args[1:])
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.arguments, "args", "", "the arguments as a `JSON` object, @FILE, or - for standard input")
	flags.BoolVar(&opts.data, "data", false, "print the structured content, or else the text")
	flags.StringVar(&opts.outDir, "out", "", "save images and binaries in this `FOLDER` (a temporary one)")
	flags.Var((*secondsFlag)(&opts.timeoutSeconds), "timeout", "give up after this many `SECONDS` without an answer or progress")
	flags.BoolVar(&app.unsaved.Fresh, "fresh", false, "start a copy of the server for this call alone")
	flags.BoolVar(&opts.noValidate, "no-validate", false, "send arguments that the schema rejects")
	flags.BoolVar(&opts.trace, "trace", false, "show the MCP messages on standard error")
	opts.unsaved.register(cmd)
	return cmd
}

func runCall(ctx context.Context, app *App, opts callOptions, tool string, pairs []string) error {
	arguments, err := app.readArguments(ctx, opts.arguments)
	if err != nil {
		return err
	}
	if !(opts.timeoutSeconds >= 0 && opts.timeoutSeconds < 1e9) {
		return fault.New(fault.Usage, "--timeout must be a positive number of seconds")
	}
	shell := protocol.ShellOptions{Pairs: pairs, TimeoutMs: int64(math.Ceil(opts.timeoutSeconds * 1000)), NoValidate: opts.noValidate}
	raw, err := app.callTool(ctx, tool, arguments, shell, opts.trace)
	if err != nil {
		return err
	}
	failed := protocol.IsError(raw)
	var structured rawjson.Value
	if opts.data {
		structured = rawjson.Get(raw, "structuredContent")
	}
	switch {
	case app.JSON:
		err = app.printRaw(raw)
	case failed:
		err = app.printBlocks(app.Err, protocol.ParseResult(raw), opts.outDir)
	case structured != nil:
		err = app.printRaw(structured)
	default:
		err = app.printBlocks(app.Out, protocol.ParseResult(raw), opts.outDir)
	}
	if err == nil && failed {
		return ErrReported
	}
	return err
}

func (a *App) callTool(ctx context.Context, tool string, arguments rawjson.Value, shell protocol.ShellOptions, trace bool) (rawjson.Value, error) {
	params := new(rawjson.Object).Add("name", rawjson.String(tool)).Add("arguments", arguments)
	meta := new(rawjson.Object).Add(protocol.MetaShell, rawjson.Encode(shell))
	if parent := a.Vars.Get("TRACEPARENT"); parent != "" {
		meta.Add("traceparent", rawjson.String(parent))
	}
	request := func() (rawjson.Value, error) {
		return a.request(ctx, protocol.CallTool, params.Value(), meta.Value(), trace)
	}
	raw, err := request()
	if err == nil {
		return raw, nil
	}
	if err := a.offerLogin(ctx, err); err != nil {
		return nil, err
	}
	return request()
}

// readArguments reads the value of --args. It is nil when that is not given.
func (a *App) readArguments(ctx context.Context, flag string) (rawjson.Value, error) {
	if flag == "" {
		return nil, nil
	}
	text := []byte(flag)
	if name, isFile := strings.CutPrefix(flag, "@"); isFile || flag == "-" {
		var err error
		if text, err = a.ReadInput(ctx, name); err != nil {
			return nil, err
		}
	}
	arguments := rawjson.Value(bytes.TrimSpace(text))
	if !rawjson.Valid(arguments) {
		parsed, err := hujson.Standardize(append(bytes.Clone(text), '\n')) // it may only have comments or trailing commas
		if err != nil {
			return nil, fault.New(fault.Usage, "--args is not JSON: %s", strings.TrimPrefix(err.Error(), "hujson: ")).
				WithHint(`write an object such as '{"path": "a.txt"}', or use KEY=VALUE`)
		}
		arguments = bytes.TrimSpace(parsed)
	}
	if arguments.Kind() != '{' {
		return nil, fault.New(fault.Usage, "--args is not a JSON object").WithHint(`write it as '{"name": "value"}'`)
	}
	return arguments, nil
}

// printBlocks prints a result's content in order: text as text, and a path for anything binary.
func (a *App) printBlocks(to io.Writer, outcome protocol.Result, dir string) error {
	if len(outcome.Content) == 0 && outcome.StructuredContent != nil {
		return printText(to, string(outcome.StructuredContent))
	}
	dir = a.Path(dir)
	for _, block := range outcome.Content {
		var err error
		text := block.Text
		switch {
		case block.Data != "":
			if dir == "" {
				dir, err = os.MkdirTemp(a.Vars.Get("TMPDIR"), "toolpost-")
			}
			if err == nil {
				text, err = result.SaveBlock(dir, block)
			}
		case block.Type == "resource_link":
			text = block.URI
		case text == "" && block.Type != "text" && block.URI == "":
			text = string(block.Raw)
		}
		if err == nil {
			err = printText(to, text)
		}
		if err != nil {
			return unwritten(err)
		}
	}
	return nil
}

func unwritten(err error) *fault.Error {
	return fault.New(fault.Failed, "the call ran, but its result cannot be written: %w", err).WithRan(fault.RanYes)
}
