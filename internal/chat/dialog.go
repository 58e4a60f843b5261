package chat

import (
	"fmt"
	"slices"
	"strconv"

	tea "charm.land/bubbletea/v2"
)

// dialog takes the place of the input line, and its keys.
type dialog interface {
	update(m *model, msg tea.Msg) tea.Cmd
	view(m *model, width, height int) sheet
}

// sheet is what a dialog shows.
type sheet struct {
	title string
	lines []string
	keys  string
}

func keyName(msg tea.Msg) string {
	if key, ok := msg.(tea.KeyPressMsg); ok {
		return key.String()
	}
	return ""
}

// around returns at most height of the lines, with the one at focus among them.
func around(lines []string, focus, height int) []string {
	height = max(height, 1)
	first := max(min(focus-height/2, len(lines)-height), 0)
	return lines[first:min(first+height, len(lines))]
}

// choose moves a selection among n rows, and reports whether key was for that.
func choose(selected *int, n int, key string) bool {
	switch digit, _ := strconv.Atoi(key); {
	case n == 0:
		return false
	case key == "up" || key == "shift+tab" || key == "ctrl+p":
		*selected = (max(*selected, 0) + n - 1) % n
	case key == "down" || key == "tab" || key == "ctrl+n":
		*selected = (*selected + 1) % n
	case digit >= 1 && digit <= n:
		*selected = digit - 1
	default:
		return false
	}
	return true
}

func pointer(selected bool) string {
	if selected {
		return accent.of("› ")
	}
	return "  "
}

// menu is a text that scrolls, with choices under it.
type menu struct {
	title   string
	body    func(width int) []string
	choices []choice
	// selected begins as -1 in a menu that opens by itself, so that an Enter meant
	// for a message chooses nothing.
	selected int
	// typing says that the keys are a message's, so that a digit or Tab in it selects nothing.
	typing   bool
	escape   choice // its label says what Esc does
	link     string // what Ctrl+Y copies
	signInTo string // the server, if this offers to sign in

	lines      []string
	width, top int
	page       int
}

type choice struct {
	label string
	run   func() tea.Cmd // may be nil
}

func (d *menu) update(m *model, msg tea.Msg) tea.Cmd {
	chosen := d.escape
	switch key := keyName(msg); {
	case d.ignores(msg):
		m.flash = "Choose with ↑↓"
		return nil
	case choose(&d.selected, len(d.choices), key):
		return nil
	case key == "pgup" || key == "up":
		d.top -= d.page
		return nil
	case key == "pgdown" || key == "down":
		d.top += d.page
		return nil
	case key == "ctrl+y" && d.link != "":
		return m.copy(d.link, "the link")
	case key == "enter" && len(d.choices) > 0 && d.selected >= 0:
		chosen = d.choices[d.selected]
	case key != "esc":
		return nil
	}
	if m.close(d); chosen.run == nil {
		return nil
	}
	return chosen.run()
}

// ignores reports whether a key is part of a message that was being typed when the menu opened.
func (d *menu) ignores(msg tea.Msg) bool {
	key, _ := msg.(tea.KeyPressMsg)
	_, notDigit := strconv.Atoi(key.Text)
	switch name := keyName(msg); {
	case name == "enter" || name == "up" || name == "down":
		d.typing = false
	case len(d.choices) > 0 && (key.Text != "" && notDigit != nil || name == ""):
		d.typing, d.selected = true, -1
		return true
	case d.typing:
		return key.Text != "" || name == "tab"
	}
	return false
}

func (d *menu) view(_ *model, width, height int) sheet {
	var choices []string
	for i, c := range d.choices {
		label := plain
		if i == d.selected {
			label = accent
		}
		choices = append(choices, pointer(i == d.selected)+dim.of(strconv.Itoa(i+1)+" ")+label.of(c.label))
	}
	keys := "esc " + d.escape.label
	if d.link != "" {
		keys = "ctrl+y copy link · " + keys
	}
	if len(choices) > 0 {
		keys = "↑↓ choose · enter confirm · " + keys
	}
	if d.width != width && d.body != nil {
		d.lines, d.width = hang("  ", d.body(width-2)), width
	}
	body := d.lines
	if len(body) > 0 && len(choices) > 0 {
		choices = append([]string{""}, choices...)
	}
	if room := height - len(choices); len(body) > room {
		d.page = max(room-1, 1)
		d.top = max(min(d.top, len(body)-d.page), 0)
		end := min(d.top+d.page, len(body))
		body = append(slices.Clone(body[d.top:end]), yellow.of(fmt.Sprintf("  lines %d–%d of %d · pgup and pgdn scroll", d.top+1, end, len(body))))
	}
	return sheet{d.title, slices.Concat(body, choices), keys}
}
