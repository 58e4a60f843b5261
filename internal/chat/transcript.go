package chat

import (
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// entry is one block of the transcript. Its lines are kept until it or the width changes.
type entry struct {
	draw  func(width int) []string
	call  *toolCall // set for a block that folds
	note  bool
	lines []string
	width int
	row   int // of its first line, when it was last laid out
}

// joins reports whether e follows previous without a blank line.
func (e *entry) joins(previous *entry) bool {
	return e.note && previous.note || e.call != nil && previous.call != nil
}

type toolCall struct {
	convo.ToolCall
	progress string
	result   *convo.Message
	running  bool
	unfolded bool
}

// transcript is the part of the screen that scrolls.
type transcript struct {
	entries  []*entry
	calls    map[string]*entry
	reply    strings.Builder // the text that is streaming in
	first    int64           // the Seq of the oldest message shown
	last     int64
	unfolded bool

	scrolled bool // if not, the view follows the end
	top      int
	height   int
	total    int
}

func (t *transcript) add(draw func(width int) []string) {
	t.entries = append(t.entries, &entry{draw: draw})
}

func (t *transcript) note(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	t.add(func(width int) []string { return hang(dim.of("· "), dim.wrap(text, width-2)) })
	t.entries[len(t.entries)-1].note = true
}

func (t *transcript) failure(err error) {
	t.add(func(width int) []string { return hang(red.of("✗ "), explain(err, width-2)) })
}

func explain(err error, width int) []string {
	e := fault.From(err)
	lines := red.wrap(e.Message, width)
	if e.Hint != "" {
		lines = append(lines, dim.wrap("hint: "+e.Hint, width)...)
	}
	return lines
}

func (t *transcript) table(rows [][]string) {
	t.add(func(int) []string { return hang("  ", columns(rows)) })
}

func drawReply(text string, width int) []string { return hang("  ", markdown(text, width-2)) }

// message shows a stored message, unless it is shown already.
func (t *transcript) message(m convo.Message, running bool) {
	if m.Seq <= t.last {
		return
	}
	if t.last = m.Seq; t.first == 0 {
		t.first = m.Seq
	}
	switch m.Role {
	case convo.User:
		t.add(func(width int) []string { return hang(accent.of("› "), bold.wrap(m.Text+imageNote(m), width-2)) })
	case convo.Assistant:
		t.reply.Reset()
		if strings.TrimSpace(m.Text) != "" {
			t.add(func(width int) []string { return drawReply(m.Text, width) })
		}
		for _, call := range m.Calls {
			if question := rawjson.Text(rawjson.Get(call.Arguments, "question")); call.Name == convo.AskUser && question != "" {
				t.add(func(width int) []string { return hang(yellow.of("? "), markdown(question, width-2)) })
			} else {
				t.addCall(call).running = running
			}
		}
	case convo.Tool:
		if t.calls[m.CallID] == nil { // its call is on a page that is not loaded
			t.addCall(convo.ToolCall{ID: m.CallID, Name: m.Tool})
		}
		t.change(m.CallID, func(c *toolCall) { c.result, c.running = &m, false })
	}
}

func imageNote(m convo.Message) string {
	if m.ImageCount == 0 {
		return ""
	}
	return " [" + count(m.ImageCount, "image") + "]"
}

func (t *transcript) addCall(call convo.ToolCall) *toolCall {
	c := &toolCall{ToolCall: call, unfolded: t.unfolded}
	if t.calls == nil {
		t.calls = map[string]*entry{}
	}
	t.calls[call.ID] = &entry{draw: c.draw, call: c}
	t.entries = append(t.entries, t.calls[call.ID])
	return c
}

func (t *transcript) change(callID string, edit func(*toolCall)) {
	if e := t.calls[callID]; e != nil {
		edit(e.call)
		e.width = 0
	}
}

// prepend shows the page of messages that comes before the oldest one.
func (t *transcript) prepend(messages []convo.Message, width int) {
	older := transcript{unfolded: t.unfolded}
	for _, m := range messages {
		older.message(m, false)
	}
	t.entries = slices.DeleteFunc(t.entries, func(e *entry) bool {
		orphan := e.call != nil && e.call.Arguments == nil && older.calls[e.call.ID] != nil
		if orphan {
			older.calls[e.call.ID].call.result = e.call.result
		}
		return orphan
	})
	before := t.total
	t.entries, t.first = append(older.entries, t.entries...), older.first
	t.top += len(t.layout(width)) - before
}

func (c *toolCall) draw(width int) []string {
	mark, summary := dim.of("○"), dim.of("no result")
	switch {
	case c.running:
		mark, summary = yellow.of("●"), dim.of(inert.Line(c.progress))
	case c.result != nil && c.result.IsError:
		cause, _, _ := strings.Cut(strings.TrimSpace(c.result.Text), "\n")
		mark, summary = red.of("✗"), red.of(inert.Clip(cause, width))
	case c.result != nil:
		mark, summary = green.of("✓"), dim.of(inert.Clip(imageNote(*c.result)+" "+c.result.Text, width))
	}
	title := mark + " " + bold.of(c.Name)
	if !c.unfolded {
		lines := []string{title + " " + dim.of(inert.Clip(briefly(c.Arguments)+c.Malformed, width))}
		if summary != "" {
			lines = append(lines, dim.of("  ▸ ")+summary)
		}
		return lines
	}
	lines := append([]string{title}, hang("    ", drawArguments(c.Arguments, width-4))...)
	if c.result == nil {
		return append(lines, "    "+summary)
	}
	return append(lines, hang(dim.of("  ▾ "), plain.wrap(strings.TrimRight(c.result.Text, "\n")+imageNote(*c.result), width-4))...)
}

func briefly(arguments rawjson.Value) string {
	var pairs []string
	for name, value := range rawjson.Members(arguments) {
		pairs = append(pairs, string(name)+"="+string(value))
	}
	return strings.Join(pairs, " ")
}

// drawArguments shows every argument in full, with the lines of a text as lines.
func drawArguments(arguments rawjson.Value, width int) (lines []string) {
	for name, value := range rawjson.Members(arguments) {
		text := rawjson.Text(value)
		if !strings.Contains(text, "\n") {
			shown := value.Clone()
			if len(shown) > width {
				_ = shown.Indent(jsontext.WithIndent("  "))
			}
			text = string(shown)
		}
		label := cyan.of(string(name)) + dim.of(": ")
		if room := width - ansi.StringWidth(label); room >= width/2 {
			lines = append(lines, hang(label, plain.wrap(text, room))...)
		} else {
			lines = slices.Concat(lines, fold(label, width), hang("  ", plain.wrap(text, width-2)))
		}
	}
	return lines
}

func (t *transcript) foldAll() {
	t.unfolded = !t.unfolded
	for _, e := range t.entries {
		if e.call != nil {
			e.call.unfolded, e.width = t.unfolded, 0
		}
	}
}

// foldAt folds or unfolds the call on a row of the screen.
func (t *transcript) foldAt(y int) {
	for _, e := range t.entries {
		if row := t.top + y - e.row; e.call != nil && y < t.height && row >= 0 && row < len(e.lines) {
			e.call.unfolded, e.width = !e.call.unfolded, 0
		}
	}
}

// settle ends whatever a run left unfinished.
func (t *transcript) settle() {
	t.reply.Reset()
	for _, e := range t.calls {
		if e.call.running {
			e.call.running, e.width = false, 0
		}
	}
}

func (t *transcript) layout(width int) (lines []string) {
	for i, e := range t.entries {
		if e.width != width {
			e.lines, e.width = e.draw(width), width
		}
		if i > 0 && !e.joins(t.entries[i-1]) {
			lines = append(lines, "")
		}
		e.row, lines = len(lines), append(lines, e.lines...)
	}
	if t.reply.Len() > 0 {
		lines = append(append(lines, ""), drawReply(t.reply.String(), width)...)
	}
	return append(lines, "")
}

func (t *transcript) scroll(by int) {
	t.top = max(t.top+by, 0)
	t.scrolled = t.top < t.total-t.height
}

// reveal scrolls to the start of the last entry, if that would not show otherwise.
func (t *transcript) reveal(width int) {
	t.total = len(t.layout(width))
	t.top = t.entries[len(t.entries)-1].row
	t.scroll(0)
}

// view returns exactly height lines.
func (t *transcript) view(width, height int) []string {
	lines := t.layout(width)
	t.height, t.total = height, len(lines)
	if end := max(len(lines)-height, 0); !t.scrolled || t.top >= end {
		t.top, t.scrolled = end, false
	}
	shown := make([]string, height)
	copy(shown, lines[t.top:])
	return shown
}
