// Package chat is the agent's face in a terminal: the commands chat, ask,
// conversations and help.
//
// Start with [Commands]. The screen is one Bubble Tea model (this file), kept up to
// date by the conversation's events (follow.go) and drawn by screen.go. It holds
// no rule of its own: every action is a request to the daemon.
package chat

import (
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/remote"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
)

const wheelLines = 3

// options says what to chat with.
type options struct {
	Conversations Conversations
	Control       *control.Client
	OpenBrowser   func(link string) error

	SessionID string // "" starts a conversation
	Model     string // "" leaves it to the conversation, then the config
	MaxSteps  int
}

// model is the state of the screen. Only Update changes it.
type model struct {
	options
	ctx   context.Context
	first tea.Cmd

	stopFollowing context.CancelFunc
	conversation  convo.Conversation
	running       string // the submission in progress
	pending       []convo.Pending
	questions     map[string]openQuestion
	outbox        *sent // the latest input
	loadingOlder  bool

	servers                  []engine.Server
	problems                 []config.Problem
	configuredModel          string
	prompts                  []engine.Prompt
	refreshing, refreshAgain bool
	offered                  map[string]bool // servers for which signing in has been offered

	width, height int
	transcript    transcript
	input         editor
	history       history
	completion    completion
	dialogs       []dialog // the last one shows
	flash         string   // in the status bar until the next key
	frame         int      // of the spinner
	spinning      bool
}

// run shows a conversation until the user leaves, and returns its id if it is
// worth resuming. Leaving cancels what was sent from here and has not finished.
func run(ctx context.Context, opts options, program []tea.ProgramOption) (string, error) {
	m := newModel(ctx, opts)
	opened, err := m.load(ctx, opts.SessionID)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.ctx = ctx
	if servers, err := remote.Overview.Call(ctx, m.Control, remote.Target{SessionID: opened.Conversation.ID}); err == nil {
		m.servers, m.configuredModel = servers.Servers, servers.Model // so that the first screen is right
	}
	m.first = m.show(opened)
	_, err = tea.NewProgram(m, append(program, tea.WithContext(ctx))...).Run()
	cancel()
	m.leave(m.conversation.ID, m.outbox)
	if m.transcript.last == 0 {
		return "", err
	}
	return m.conversation.ID, err
}

func newModel(ctx context.Context, opts options) *model {
	m := &model{options: opts, ctx: ctx, width: 80, height: 24, offered: map[string]bool{}}
	m.stopFollowing, m.questions = func() {}, map[string]openQuestion{}
	return m
}

func (m *model) Init() tea.Cmd { return m.first }

func (m *model) busy() bool { return m.running != "" }

// resume is the rest of an action, sent back to Update when its slow part is done.
type resume func() tea.Cmd

// async runs work off the Update goroutine, and then runs then on it.
func async[T any](ctx context.Context, work func(context.Context) (T, error), then func(T, error) tea.Cmd) tea.Cmd {
	return func() tea.Msg {
		value, err := work(ctx)
		return resume(func() tea.Cmd {
			if ctx.Err() != nil {
				return nil
			}
			return then(value, err)
		})
	}
}

// request is async for work whose failure only needs showing.
func request[T any](m *model, work func(context.Context) (T, error), then func(T)) tea.Cmd {
	return async(m.ctx, work, func(value T, err error) tea.Cmd {
		if err != nil {
			m.transcript.failure(err)
		} else {
			then(value)
		}
		return nil
	})
}

// act is request for work that returns nothing.
func (m *model) act(work func(context.Context) error) tea.Cmd {
	return request(m, func(ctx context.Context) (struct{}, error) { return struct{}{}, work(ctx) }, func(struct{}) {})
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case resume:
		cmd = msg()
	case tea.WindowSizeMsg:
		m.width, m.height = max(msg.Width, minWidth), msg.Height
	case tea.MouseWheelMsg:
		cmd = m.scroll(map[tea.MouseButton]int{tea.MouseWheelUp: -wheelLines, tea.MouseWheelDown: wheelLines}[msg.Button])
	case tea.MouseClickMsg:
		m.transcript.foldAt(msg.Y)
	case tea.KeyPressMsg, tea.PasteMsg:
		cmd = m.typed(msg)
	}
	return m, tea.Batch(cmd, m.spin())
}

func (m *model) typed(msg tea.Msg) tea.Cmd {
	m.flash = ""
	switch key := keyName(msg); {
	case key == "ctrl+o":
		m.transcript.foldAll()
		return nil
	case key == "ctrl+z":
		return tea.Suspend
	case len(m.dialogs) == 0:
		return m.edit(msg)
	case key == "ctrl+c":
		msg = tea.KeyPressMsg{Code: tea.KeyEscape}
	}
	return m.dialogs[len(m.dialogs)-1].update(m, msg)
}

func (m *model) edit(msg tea.Msg) tea.Cmd {
	key, empty := keyName(msg), len(m.input.text) == 0
	if key != "tab" && key != "shift+tab" {
		m.completion = completion{}
	}
	switch {
	case key == "enter":
		return m.enter()
	case key == "alt+enter" || key == "shift+enter" || key == "ctrl+j":
		m.input.insert("\n")
	case key == "tab":
		m.complete(1)
	case key == "shift+tab":
		m.complete(-1)
	case key == "up" || key == "down":
		if step := map[string]int{"up": -1, "down": 1}[key]; !m.input.moveLine(step) {
			m.history.step(&m.input, step)
		}
	case key == "pgup":
		return m.scroll(-max(m.transcript.height-2, 1))
	case key == "pgdown":
		return m.scroll(max(m.transcript.height-2, 1))
	case key == "ctrl+c" && !empty:
		m.history.add(m.input.String())
		m.input.set("")
	case (key == "esc" || key == "ctrl+c") && m.busy():
		return m.cancel()
	case key == "esc":
		m.transcript.scrolled = false
	case key == "ctrl+c" || key == "ctrl+d" && empty:
		return tea.Quit
	default:
		m.input.update(msg)
	}
	return nil
}

func (m *model) enter() tea.Cmd {
	line := strings.TrimSpace(m.input.String())
	if line == "" {
		return nil
	}
	m.history.add(line)
	m.input.set("")
	m.transcript.scrolled = false
	if isCommand(line) {
		return m.command(line)
	}
	return m.submit(convo.Input{Text: line})
}

func (m *model) cancel() tea.Cmd {
	cancel := convo.Cancel{SessionID: m.conversation.ID, SubmissionID: m.running}
	return m.act(func(ctx context.Context) error { return m.Conversations.Cancel(ctx, cancel) })
}

func (m *model) open(d dialog) { m.dialogs = append(m.dialogs, d) }

// enqueue shows d once the open dialogs are closed, so that it never appears under a key meant for one.
func (m *model) enqueue(d dialog) {
	if d, isMenu := d.(*menu); isMenu {
		d.typing = len(m.input.text) > 0
	}
	m.dialogs = slices.Insert(m.dialogs, 0, d)
}

func (m *model) close(d dialog) {
	m.dialogs = slices.DeleteFunc(m.dialogs, func(open dialog) bool { return open == d })
}

// copy asks the terminal to fill the clipboard, which works over SSH too.
func (m *model) copy(text, what string) tea.Cmd {
	m.flash = "Copied " + what
	return tea.SetClipboard(text)
}
