package cli

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func newPromptsCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use:   "prompts [SERVER]",
		Short: "List prompts",
		Args:  Arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runPrompts(cmd.Context(), app, strings.Join(args, ""))
		},
	}
}

func runPrompts(ctx context.Context, app *App, server string) error {
	prompts, err := Do(ctx, app, control.ListPrompts, control.Named{Name: server})
	if err != nil {
		return err
	}
	if app.JSON {
		return app.printRaw(new(rawjson.Object).Add("prompts", rawjson.Encode(prompts)).Value())
	}
	if len(prompts) == 0 {
		app.Notef("No prompts.")
	}
	usages := make([]string, len(prompts))
	for i, prompt := range prompts {
		usages[i] = promptUsage(prompt)
	}
	printDescribed(app, "", usages, func(i int) string { return prompts[i].Description })
	return nil
}

func promptUsage(prompt engine.Prompt) string {
	usage := prompt.Server + "." + prompt.Name
	for argument := range rawjson.Elements(prompt.Arguments) {
		usage += " " + bracketed(rawjson.Text(rawjson.Get(argument, "name"))+"=…", rawjson.IsTrue(rawjson.Get(argument, "required")))
	}
	return usage
}

func newPromptCmd(app *App) *cobra.Command {
	return &cobra.Command{
		Use:     "prompt SERVER.NAME [KEY=VALUE…]",
		Short:   "Print a prompt, with its arguments filled in",
		Example: "  toolpost prompt github.review pr=812",
		Args:    Arguments(1, math.MaxInt),
		RunE:    func(cmd *cobra.Command, args []string) error { return runPrompt(cmd.Context(), app, args[0], args[1:]) },
	}
}

func runPrompt(ctx context.Context, app *App, name string, pairs []string) error {
	arguments := rawjson.Value("{}")
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return fault.New(fault.Usage, "%q is not KEY=VALUE", pair).WithHint("`toolpost prompts` shows each prompt's arguments")
		}
		arguments = rawjson.Set(arguments, key, rawjson.String(value))
	}
	params := new(rawjson.Object).Add("name", rawjson.String(name)).Add("arguments", arguments)
	raw, err := app.request(ctx, protocol.GetPrompt, params.Value(), nil, false)
	if err != nil {
		return err
	}
	if app.JSON {
		return app.printRaw(raw)
	}
	// One message from the user is printed bare, ready for a pipe.
	messages := slices.Collect(rawjson.Elements(rawjson.Get(raw, "messages")))
	var text protocol.Result
	for _, message := range messages {
		if role := rawjson.Text(rawjson.Get(message, "role")); len(messages) > 1 || role != "user" {
			text.Content = append(text.Content, protocol.Block{Text: "[" + role + "]"})
		}
		text.Content = append(text.Content, protocol.ParseBlock(rawjson.Get(message, "content")))
	}
	return app.printBlocks(app.Out, text, "")
}
