package chat

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/upstream"
)

const (
	spinner       = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
	frameTime     = 120 * time.Millisecond
	inputHeight   = 8
	queueHeight   = 3
	suggestHeight = 8
	// keptAbove is how much of the transcript stays in sight above a dialog.
	keptAbove = 3
)

func (m *model) View() tea.View {
	view := tea.NewView(m.screen())
	view.AltScreen, view.MouseMode = true, tea.MouseModeCellMotion
	return view
}

func (m *model) screen() string {
	bottom := m.drawBottom()
	bottom = bottom[max(len(bottom)-m.height, 0):]
	return m.fit(append(m.transcript.view(m.width, m.height-len(bottom)), bottom...))
}

func (m *model) fit(lines []string) string {
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, m.width, "…")
	}
	return strings.Join(lines, "\n")
}

func (m *model) drawDialog() []string {
	const frame = 4 // the title, a gap, the keys and the status bar
	s := m.dialogs[len(m.dialogs)-1].view(m, m.width, m.height-keptAbove-frame)
	return slices.Concat([]string{rule(s.title, m.width)}, s.lines, []string{"", "  " + dim.of(s.keys)})
}

func (m *model) drawBottom() []string {
	if len(m.dialogs) > 0 {
		return append(m.drawDialog(), m.drawStatus())
	}
	var lines []string
	for i, queued := range m.pending {
		if i == queueHeight {
			lines = append(lines, dim.of(fmt.Sprintf("  and %d more", len(m.pending)-i)))
			break
		}
		lines = append(lines, yellow.of("queued ")+dim.of("› "+inert.Clip(queued.Text, m.width)))
	}
	return slices.Concat(lines, m.drawSuggestions(), []string{rule("", m.width)},
		hang(accent.of("› "), m.input.view(m.width-2, min(inputHeight, max(m.height/3, 1)))),
		[]string{rule("", m.width), m.drawStatus()})
}

func (m *model) modelName() string { return cmp.Or(m.Model, m.conversation.Model, m.configuredModel) }

// drawStatus gives up the hint, and then the model's name, before a badge.
func (m *model) drawStatus() string {
	var trouble, signIn int
	for _, server := range m.servers {
		switch server.State {
		case upstream.Failed, upstream.Reconnecting:
			trouble++
		case upstream.NeedsSignIn:
			signIn++
		default:
		}
	}
	parts := []string{dim.of(cmp.Or(m.modelName(), "no model")), dim.of(count(len(m.servers), "server"))}
	if trouble > 0 {
		parts = append(parts, red.of(fmt.Sprintf("✗ %d in trouble", trouble)))
	}
	if signIn > 0 {
		parts = append(parts, yellow.of(fmt.Sprintf("! %d awaiting sign-in", signIn)))
	}
	activity, urgent := m.activity()
	gap := func() int { return m.width - ansi.StringWidth(strings.Join(parts, " · ")+activity) - 3 }
	if gap() < 2 && !urgent {
		activity = ""
	}
	for dropped := 0; gap() < 2 && dropped < 2; dropped++ {
		parts = parts[1:]
	}
	return "  " + strings.Join(parts, dim.of(" · ")) + strings.Repeat(" ", max(gap(), 2)) + activity
}

func (m *model) activity() (text string, urgent bool) {
	switch frames := []rune(spinner); {
	case m.flash != "":
		return green.of(m.flash), true
	case len(m.questions) > 0:
		return yellow.of("waiting for you"), true
	case m.transcript.scrolled && len(m.dialogs) == 0:
		return yellow.of("↓ more · pgdn"), true
	case m.busy():
		return cyan.of(string(frames[m.frame%len(frames)])) + dim.of(" esc cancels"), true
	default:
		return dim.of("/help"), false
	}
}

func (m *model) spin() tea.Cmd {
	if m.spinning || !m.busy() || len(m.questions) > 0 {
		return nil
	}
	m.spinning = true
	return tea.Tick(frameTime, func(time.Time) tea.Msg {
		return resume(func() tea.Cmd {
			m.frame, m.spinning = m.frame+1, false
			return nil
		})
	})
}

func (m *model) drawWelcome(width int) []string {
	text := "Type a message. `/mcp` manages the servers, and `/help` lists the rest."
	if m.modelName() == "" {
		text = "No model is chosen: use `/model PROVIDER/MODEL`, or see `/help chat`.\n`/mcp` manages the servers, and works without one."
	}
	return append([]string{"", "  " + accent.of("toolpost chat") + "  " + dim.of(m.conversation.Workspace), ""}, drawReply(text, width)...)
}
