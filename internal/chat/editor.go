package chat

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// editor is a text field with the usual readline keys. The one in bubbles is not
// used because its clipboard package searches PATH at every start of the binary.
type editor struct {
	text []rune
	at   int
}

func (e *editor) String() string { return string(e.text) }

func (e *editor) set(text string) {
	e.text = []rune(text)
	e.at = len(e.text)
}

func (e *editor) insert(text string) {
	runes := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	e.text = slices.Insert(e.text, e.at, runes...)
	e.at += len(runes)
}

func (e *editor) cut(from, to int) {
	e.text, e.at = slices.Delete(e.text, from, to), from
}

// scan moves from the cursor by step for as long as it passes runes that match.
func (e *editor) scan(from, step int, matches func(rune) bool) int {
	for {
		next := from + min(step, 0)
		if next < 0 || next >= len(e.text) || !matches(e.text[next]) {
			return from
		}
		from += step
	}
}

func (e *editor) word(step int) int {
	return e.scan(e.scan(e.at, step, unicode.IsSpace), step, func(r rune) bool { return !unicode.IsSpace(r) })
}

func (e *editor) edge(step int) int {
	return e.scan(e.at, step, func(r rune) bool { return r != '\n' })
}

// moveLine goes to the end of the line above or below, and reports whether there is one.
func (e *editor) moveLine(step int) bool {
	next := e.edge(step) + step
	if next < 0 || next > len(e.text) {
		return false
	}
	e.at = next
	e.at = e.edge(1)
	return true
}

func (e *editor) update(msg tea.Msg) {
	if paste, ok := msg.(tea.PasteMsg); ok {
		e.insert(paste.Content)
		return
	}
	key, _ := msg.(tea.KeyPressMsg)
	before, after := max(e.at-1, 0), min(e.at+1, len(e.text))
	switch key.String() {
	case "left", "ctrl+b":
		e.at = before
	case "right", "ctrl+f":
		e.at = after
	case "ctrl+left", "alt+left", "alt+b":
		e.at = e.word(-1)
	case "ctrl+right", "alt+right", "alt+f":
		e.at = e.word(1)
	case "home", "ctrl+a":
		e.at = e.edge(-1)
	case "end", "ctrl+e":
		e.at = e.edge(1)
	case "backspace", "ctrl+h":
		e.cut(before, e.at)
	case "delete", "ctrl+d":
		e.cut(e.at, after)
	case "ctrl+w", "alt+backspace":
		e.cut(e.word(-1), e.at)
	case "ctrl+u":
		e.cut(e.edge(-1), e.at)
	case "ctrl+k":
		e.cut(e.at, e.edge(1))
	default:
		e.insert(key.Text)
	}
}

// view returns at most height lines around the cursor, which it draws.
func (e *editor) view(width, height int) []string {
	width = max(width, minWidth)
	reach := width * height // no more than this can show on either side
	before := printable(string(e.text[max(e.at-reach, 0):e.at]))
	under, after := " ", printable(string(e.text[e.at:min(e.at+reach, len(e.text))]))
	if first, _ := ansi.FirstGraphemeCluster(after, ansi.GraphemeWidth); first != "" && first != "\n" {
		under, after = first, after[len(first):]
	}
	upToCursor := before + reverse.paint(under)
	lines := strings.Split(ansi.Hardwrap(upToCursor+after, width, true), "\n")
	first := max(strings.Count(ansi.Hardwrap(upToCursor, width, true), "\n")+1-height, 0)
	return lines[first:min(first+height, len(lines))]
}

// history is the lines that were entered, for Up and Down.
type history struct {
	lines []string
	at    int
	draft string
}

func (h *history) add(line string) {
	h.lines = slices.Compact(append(h.lines, line))
	h.at = len(h.lines)
}

func (h *history) step(e *editor, step int) {
	next := h.at + step
	if next < 0 || next > len(h.lines) {
		return
	}
	if h.at == len(h.lines) {
		h.draft = e.String()
	}
	if h.at = next; next == len(h.lines) {
		e.set(h.draft)
	} else {
		e.set(h.lines[next])
	}
}
