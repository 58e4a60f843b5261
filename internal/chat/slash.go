package chat

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/docs"
	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
)

// command is a slash command. The one table serves running, completion and help.
type command struct {
	name     string // one or more words
	argument string // as help shows it; in brackets when it may be left out
	about    string
	values   func() []string // all that the argument may be; nil for anything
	run      func(argument string) tea.Cmd
}

func (m *model) builtInCommands() []command {
	names := func(keep func(engine.Server) bool) func() []string {
		return func() (names []string) {
			for _, s := range m.servers {
				if keep(s) {
					names = append(names, s.Name)
				}
			}
			return names
		}
	}
	all, remote := names(func(engine.Server) bool { return true }), names(isRemote)
	return []command{
		{"/mcp", "", "open the panel of servers", nil, func(string) tea.Cmd { m.open(&panel{}); return m.refreshServers() }},
		{"/mcp list", "", "list the servers", nil, m.listServers},
		{"/mcp tools", "[SERVER]", "list the tools", all, m.listTools},
		{"/mcp reconnect", "SERVER", "connect to a server again", all, m.reconnect},
		{"/mcp toggle", "SERVER", "enable or disable a server for this session", all, m.toggle},
		{"/mcp auth login", "SERVER", "sign in", remote, m.signIn},
		{"/mcp auth logout", "SERVER", "sign out", remote, m.signOut},
		{"/mcp auth status", "", "show who is signed in", nil, m.listCredentials},
		{"/mcp reload", "", "read the config again", nil, m.reload},
		{"/mcp help", "", "list these commands", nil, m.mcpHelp},
		{"/model", "[PROVIDER/MODEL]", "show or change the model", nil, m.chooseModel},
		{"/new", "", "start another conversation", nil, m.startOver},
		{"/clear-queue", "", "drop the input that has not started", nil, m.clearQueue},
		{"/help", "[TOPIC]", "list commands and keys, or read the manual", docs.Topics, m.help},
		{"/quit", "", "leave", nil, func(string) tea.Cmd { return tea.Quit }},
	}
}

func (m *model) commands() []command { return append(m.builtInCommands(), m.promptCommands()...) }

// isCommand is false for a line that begins with a path such as /etc/hosts.
func isCommand(line string) bool {
	first, _ := cutWord(line)
	return strings.HasPrefix(first, "/") && !strings.Contains(first[1:], "/")
}

func cutWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if at := strings.IndexAny(line, " \t\n"); at >= 0 {
		return line[:at], strings.TrimSpace(line[at:])
	}
	return line, ""
}

// match returns what follows c's name in line.
func (c command) match(line string) (argument string, ok bool) {
	for name := range strings.FieldsSeq(c.name) {
		var word string
		if word, line = cutWord(line); word != name {
			return "", false
		}
	}
	return line, line == "" || c.argument != ""
}

func (m *model) command(line string) tea.Cmd {
	c, argument, err := m.parse(line)
	if err != nil {
		m.transcript.failure(err)
		return nil
	}
	return c.run(argument)
}

func (m *model) parse(line string) (command, string, error) {
	var names []string
	for _, c := range m.commands() {
		names = append(names, c.name)
		switch argument, ok := c.match(line); {
		case !ok:
		case argument == "" && c.argument != "" && c.argument[0] != '[':
			return c, "", fault.New(fault.Usage, "%s needs a %s", c.name, c.argument).WithHint("Tab completes it")
		case argument != "" && c.values != nil && !slices.Contains(c.values(), argument):
			return c, "", fault.New(fault.NotFound, "%q is not a %s that %s takes", argument, strings.ToLower(strings.Trim(c.argument, "[]")), c.name).
				WithHint("Tab lists them").Suggest(argument, c.values())
		default:
			return c, argument, nil
		}
	}
	return command{}, "", fault.New(fault.Usage, "there is no command %q", line).WithHint("/help lists them").Suggest(line, names)
}

func commandRows(commands []command) (rows [][]string) {
	for _, c := range commands {
		rows = append(rows, []string{cyan.of(c.name) + " " + dim.of(c.argument), plain.of(c.about)})
	}
	return rows
}

func (m *model) mcpHelp(string) tea.Cmd {
	m.transcript.table(commandRows(slices.DeleteFunc(m.builtInCommands(), func(c command) bool { return !strings.HasPrefix(c.name, "/mcp") })))
	return nil
}

func (m *model) help(topic string) tea.Cmd {
	if page, err := docs.Page(topic); err == nil {
		m.transcript.add(func(width int) []string { return drawReply(reflow(page), width) })
		m.transcript.reveal(m.width)
		return nil
	}
	rows := commandRows(slices.DeleteFunc(m.builtInCommands(), func(c command) bool { return strings.HasPrefix(c.name, "/mcp ") && c.name != "/mcp help" }))
	rows = append(rows, []string{cyan.of("/SERVER.PROMPT"), "send a server's prompt; Tab lists them"}, nil)
	for _, key := range [][2]string{
		{"enter, alt+enter", "send; begin a new line"},
		{"esc", "cancel the run"},
		{"ctrl+o, click", "unfold all tool calls, or one"},
		{"pgup, pgdn, wheel", "scroll"},
		{"shift+drag", "select text"},
		{"ctrl+d", "leave"},
	} {
		rows = append(rows, []string{bold.of(key[0]), key[1]})
	}
	m.transcript.table(rows)
	m.transcript.note("Topics: %s", strings.Join(docs.Topics(), ", "))
	return nil
}

func (m *model) chooseModel(name string) tea.Cmd {
	if name != "" {
		m.Model = name
	}
	if m.modelName() == "" {
		m.transcript.note("No model is chosen.")
	} else {
		m.transcript.note("The model is %s.", m.modelName())
	}
	return nil
}

func (m *model) startOver(string) tea.Cmd {
	id, latest := m.conversation.ID, m.outbox
	m.Model = m.modelName()
	return async(m.ctx, func(ctx context.Context) (opened, error) { return m.load(ctx, "") }, func(o opened, err error) tea.Cmd {
		if err != nil {
			m.transcript.failure(err)
			return nil
		}
		return tea.Batch(m.show(o), func() tea.Msg { m.leave(id, latest); return nil })
	})
}

func (m *model) clearQueue(string) tea.Cmd {
	ref, latest := convo.Ref{SessionID: m.conversation.ID}, m.outbox
	return request(m, func(ctx context.Context) (convo.Cleared, error) {
		latest.wait(ctx)
		return m.Conversations.Clear(ctx, ref)
	}, func(cleared convo.Cleared) {
		m.transcript.note("Dropped %s.", count(len(cleared.SubmissionIDs), "queued message"))
	})
}
