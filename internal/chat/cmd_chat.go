package chat

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	tea "charm.land/bubbletea/v2"
	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/remote"
	"github.com/toolpost/toolpost/internal/assistant"
	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/cli"
	"github.com/toolpost/toolpost/internal/fault"
)

// Commands returns chat, ask, conversations and help.
func Commands(app *cli.App) []*cobra.Command {
	return []*cobra.Command{newChatCmd(app), newAskCmd(app), newConversationsCmd(app), newHelpCmd(app)}
}

func (o *options) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.Model, "model", "", "the model, as `PROVIDER/MODEL`; by default the conversation's, then the config's")
	cmd.Flags().IntVar(&o.MaxSteps, "max-steps", 0, "the most requests to the model for one message (50)")
}

func (o *options) connect(ctx context.Context, app *cli.App) (err error) {
	o.Control, err = app.Client(ctx)
	o.Conversations = remote.Client{Control: o.Control}
	o.OpenBrowser = func(link string) error { return auth.OpenBrowser(app.Vars, link) }
	return err
}

// onTerminal leaves signals to the command's context.
func onTerminal(app *cli.App, out io.Writer) []tea.ProgramOption {
	return []tea.ProgramOption{tea.WithInput(app.In), tea.WithOutput(out), tea.WithEnvironment(app.Vars.List()), tea.WithoutSignalHandler()}
}

func newChatCmd(app *cli.App) *cobra.Command {
	var opts options
	var resume bool
	cmd := &cobra.Command{
		Use: "chat [--resume [ID]]", Short: "Chat with a model whose tools are your servers", GroupID: cli.GroupUse, Args: cli.Arguments(0, 1),
		Example: "  toolpost chat --model anthropic/MODEL\n  toolpost chat --resume",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && !resume {
				return fault.New(fault.Usage, "chat takes an argument only after --resume").WithHint("for one question, use `toolpost ask TEXT`")
			}
			opts.SessionID = strings.Join(args, "")
			return runChat(cmd.Context(), app, opts, resume)
		},
	}
	opts.register(cmd)
	cmd.Flags().BoolVar(&resume, "resume", false, "reopen the conversation ID, or the latest in this folder")
	return cmd
}

func runChat(ctx context.Context, app *cli.App, opts options, resume bool) error {
	if err := app.RefuseAgent("chat"); err != nil {
		return err
	}
	if !app.Interactive() || !cli.IsTerminal(app.Out) {
		return fault.New(fault.Usage, "chat needs a terminal").WithHint("in a script, use `toolpost ask TEXT`")
	}
	if err := opts.connect(ctx, app); err != nil {
		return err
	}
	if resume && opts.SessionID == "" {
		page, err := remote.List.Call(ctx, opts.Control, convo.ListQuery{Workspace: app.Dir, Limit: 1})
		if err != nil {
			return err
		}
		if len(page.Conversations) == 0 {
			return fault.New(fault.NotFound, "no conversation was begun in this folder").WithHint("see `toolpost conversations list`, and give --resume an id")
		}
		opts.SessionID = page.Conversations[0].ID
	}
	id, err := run(ctx, opts, onTerminal(app, app.Out))
	if id != "" {
		app.Notef("To go on: toolpost chat --resume %s", id)
	}
	if errors.Is(err, context.Canceled) { // a signal is one more way to leave
		return nil
	}
	return err
}

func newAskCmd(app *cli.App) *cobra.Command {
	var opts options
	var images []string
	cmd := &cobra.Command{
		Use: "ask TEXT", Short: "Ask the chat agent once, and print its answer", GroupID: cli.GroupUse, Args: cobra.MinimumNArgs(1),
		Example: "  toolpost ask \"Which issues were opened today?\"\n  git log -5 | toolpost ask \"Summarise these commits\" -",
		RunE: func(cmd *cobra.Command, args []string) error {
			input, err := readInput(cmd.Context(), app, args, images)
			if err != nil {
				return err
			}
			return runAsk(cmd.Context(), app, opts, input)
		},
	}
	opts.register(cmd)
	cmd.Flags().StringVar(&opts.SessionID, "resume", "", "continue the conversation `ID`")
	cmd.Flags().StringArrayVar(&images, "image", nil, "attach the image in `FILE`; may be repeated")
	return cmd
}

func readInput(ctx context.Context, app *cli.App, words, images []string) (convo.Input, error) {
	input := convo.Input{Text: strings.Join(words, " ")}
	if last := len(words) - 1; words[last] == "-" {
		data, err := app.ReadInput(ctx, "-")
		if err != nil {
			return input, err
		}
		input.Text = strings.TrimPrefix(strings.Join(words[:last], " ")+"\n\n", "\n\n") + string(data)
	}
	for _, name := range images {
		data, err := os.ReadFile(app.Path(name))
		if err != nil {
			return input, fault.New(fault.Usage, "%w", err).WithHint("give --image a file that can be read")
		}
		input.Images = append(input.Images, convo.Image{Data: base64.StdEncoding.EncodeToString(data)})
	}
	return input, nil
}

func runAsk(ctx context.Context, app *cli.App, opts options, input convo.Input) error {
	if err := opts.connect(ctx, app); err != nil {
		return err
	}
	input.SessionID, input.Model, input.MaxSteps, input.Interactive = opts.SessionID, opts.Model, opts.MaxSteps, app.Interactive()
	a := asking{options: opts, text: app.Out, notes: app.Err, program: onTerminal(app, app.Err)}
	if app.JSON {
		a.text, a.notes = io.Discard, io.Discard
	}
	// Without this a closed pipe, as in `ask … | head`, would end the program before it cancels the run.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	receipt, awaited, err := a.run(ctx, input)
	switch e := awaited.Execution; {
	case err != nil:
		return err
	case app.JSON:
		if err := app.PrintJSON(assistant.Sent{Submission: receipt, Execution: e, Messages: awaited.Messages}); err != nil || e.OK() {
			return err
		}
		return cli.ErrReported
	case e.Question != nil:
		app.Printf("%s", e.Question.Text)
		app.Notef("To answer: toolpost ask --resume %s TEXT", receipt.SessionID)
	case a.refused && e.OK():
		app.Notef("To go on: toolpost ask --resume %s TEXT", receipt.SessionID)
	}
	return awaited.Execution.Err()
}
