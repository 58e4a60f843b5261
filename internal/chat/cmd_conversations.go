package chat

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/remote"
	"github.com/toolpost/toolpost/internal/cli"
	"github.com/toolpost/toolpost/internal/inert"
)

// largePage is the most that the agent returns at once.
const largePage = 1000

func newConversationsCmd(app *cli.App) *cobra.Command {
	complete := func(cmd *cobra.Command, _ []string, _ string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
		page, _ := remote.List.Call(cmd.Context(), app.Local(), convo.ListQuery{})
		for _, c := range page.Conversations {
			ids = append(ids, cobra.CompletionWithDesc(c.ID, c.Title))
		}
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
	cmd := cli.Parent("conversations", "List, show or delete conversations with the chat agent", &cobra.Command{
		Use: "list", Short: "List the conversations, the latest first", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return runList(cmd.Context(), app) },
	}, &cobra.Command{
		Use: "show ID", Short: "Print a conversation", Args: cli.Arguments(1, 1), ValidArgsFunction: complete,
		RunE: func(cmd *cobra.Command, args []string) error { return runShow(cmd.Context(), app, args[0]) },
	}, &cobra.Command{
		Use: "delete ID...", Short: "Delete conversations, stopping any run in them", Args: cobra.MinimumNArgs(1), ValidArgsFunction: complete,
		RunE: func(cmd *cobra.Command, args []string) error { return runDelete(cmd.Context(), app, args) },
	})
	cmd.GroupID = cli.GroupUse
	return cmd
}

func runList(ctx context.Context, app *cli.App) (err error) {
	var all []convo.Conversation
	for page := (convo.ConversationPage{More: true}); page.More; all = append(all, page.Conversations...) {
		if page, err = remote.List.Call(ctx, app.Local(), convo.ListQuery{Cursor: page.NextCursor, Limit: largePage}); err != nil {
			return err
		}
	}
	if app.JSON {
		return app.PrintJSON(map[string][]convo.Conversation{"conversations": all})
	}
	if len(all) == 0 {
		app.Notef("There are no conversations. Start one with `toolpost chat`.")
		return nil
	}
	const beforeTitle = 45
	rows := [][]string{{"ID", "UPDATED", "MESSAGES", "TITLE"}}
	for _, c := range all {
		rows = append(rows, []string{c.ID, c.Updated.Local().Format(time.DateTime), strconv.FormatInt(c.Messages, 10), inert.Clip(c.Title, max(app.Width()-beforeTitle, minWidth))})
	}
	app.Table(rows)
	return nil
}

type wholeConversation struct {
	Conversation convo.Conversation `json:"conversation"`
	Execution    convo.Execution    `json:"execution"`
	Queue        []convo.Pending    `json:"queue"`
	Messages     []convo.Message    `json:"messages"`
}

func runShow(ctx context.Context, app *cli.App, id string) error {
	snapshot, err := remote.Get.Call(ctx, app.Local(), convo.Ref{SessionID: id})
	if err != nil {
		return err
	}
	whole := wholeConversation{Conversation: snapshot.Conversation, Execution: snapshot.Execution, Queue: snapshot.Queue}
	for page := (convo.MessagePage{More: true}); page.More; whole.Messages = append(whole.Messages, page.Messages...) {
		if page, err = remote.History.Call(ctx, app.Local(), convo.HistoryQuery{SessionID: id, Cursor: page.NextCursor, Limit: largePage}); err != nil {
			return err
		}
	}
	if app.JSON {
		return app.PrintJSON(whole)
	}
	block := func(heading, text string) {
		app.Printf("%s:\n  %s\n", inert.Line(heading), strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  "))
	}
	for _, m := range whole.Messages {
		switch {
		case m.IsError:
			block("error from "+m.Tool, m.Text)
		case m.Role == convo.Tool:
			block("result of "+m.Tool+imageNote(m), m.Text)
		case m.Text != "" || m.ImageCount > 0:
			block(string(m.Role)+imageNote(m), m.Text)
		}
		for _, call := range m.Calls {
			block("call to "+call.Name, string(call.Arguments))
		}
	}
	if err := whole.Execution.Err(); err != nil {
		block(string(whole.Execution.Outcome), err.Error())
	}
	for _, queued := range whole.Queue {
		block("queued", queued.Text)
	}
	return nil
}

func runDelete(ctx context.Context, app *cli.App, ids []string) error {
	for _, id := range ids {
		if _, err := cli.Do(ctx, app, remote.Delete, convo.Ref{SessionID: id}); err != nil {
			return err
		}
		app.Notef("Deleted %s.", id)
	}
	if app.JSON {
		return app.PrintJSON(map[string][]string{"deleted": ids})
	}
	return nil
}
