package chat

import (
	"cmp"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
)

// form asks for the values of a flat object schema. After the fields come two
// rows, Send and Decline.
type form struct {
	title, message string
	schema         rawjson.Value
	fields         []*field
	focus          int // -1 until the person moves, when there is no field
	problem        string
	paged          int // how many half screens the view is from the focus
	done           func(convo.Action, rawjson.Value) tea.Cmd
}

// field is typed into, or has options.
type field struct {
	schema.Field
	text   editor
	picked []bool
	at     int // the option under the cursor
}

func newForm(title, message string, object rawjson.Value, done func(convo.Action, rawjson.Value) tea.Cmd) *form {
	f := &form{title: title, message: message, schema: object, done: done}
	for _, described := range schema.Fields(object) {
		f.fields = append(f.fields, newField(described))
	}
	if len(f.fields) == 0 {
		f.focus = -1
	}
	return f
}

func newField(described schema.Field) *field {
	f := &field{Field: described}
	if f.Type == "boolean" {
		f.Enum, f.EnumTitles = []rawjson.Value{rawjson.Value("true"), rawjson.Value("false")}, []string{"yes", "no"}
	}
	defaults := []rawjson.Value{f.Default}
	if f.many() {
		defaults = slices.Collect(rawjson.Elements(f.Default))
	}
	for _, option := range f.Enum {
		f.picked = append(f.picked, slices.ContainsFunc(defaults, func(value rawjson.Value) bool { return slices.Equal(value, option) }))
	}
	f.at = max(slices.Index(f.picked, true), 0)
	if f.text.set(rawjson.Text(f.Default)); f.Default.Kind() != '"' && !rawjson.IsNull(f.Default) {
		f.text.set(string(f.Default))
	}
	return f
}

func (f *field) many() bool { return strings.HasSuffix(f.Type, "[]") }

// value is nil for a field that was left empty.
func (f *field) value() rawjson.Value {
	var picked []rawjson.Value
	for i, option := range f.Enum {
		if f.picked[i] {
			picked = append(picked, option)
		}
	}
	switch text := f.text.String(); {
	case len(picked) > 0 && !f.many():
		return picked[0]
	case len(picked) > 0 || len(f.Enum) > 0 && f.many() && f.Required:
		return rawjson.Array(picked)
	case len(f.Enum) > 0 || text == "":
		return nil
	case f.Type != "string" && rawjson.Valid([]byte(text)):
		return rawjson.Value(strings.TrimSpace(text))
	default:
		return rawjson.String(text)
	}
}

func (f *field) update(msg tea.Msg) {
	if len(f.Enum) == 0 {
		f.text.update(msg)
		return
	}
	switch keyName(msg) {
	case "left":
		f.at = max(f.at-1, 0)
	case "right":
		f.at = min(f.at+1, len(f.Enum)-1)
	case "space":
		was := f.picked[f.at]
		if !f.many() {
			clear(f.picked)
		}
		f.picked[f.at] = !was
	}
}

func (f *field) view(focused bool, width int) []string {
	label := bold.of(cmp.Or(f.Title, f.Name))
	if f.Required {
		label += yellow.of("*")
	}
	lines := hang(pointer(focused), fold(label+" "+dim.of(f.Description), width-2))
	if len(f.Enum) == 0 {
		typed := []string{cmp.Or(plain.of(f.text.String()), dim.of("…"))}
		if focused {
			typed = f.text.view(width-4, 3)
		}
		return append(lines, hang("    ", typed)...)
	}
	marks := map[bool]string{false: "○\u00a0", true: "●\u00a0"}
	if f.many() {
		marks = map[bool]string{false: "□\u00a0", true: "■\u00a0"}
	}
	var options []string
	for i, title := range f.EnumTitles {
		s := plain
		if focused && i == f.at {
			s = reverse
		}
		options = append(options, s.of(marks[f.picked[i]]+strings.ReplaceAll(title, " ", "\u00a0")))
	}
	folded := func(options []string) []string { return fold(strings.Join(options, "  "), width-4) }
	return append(lines, hang("    ", around(folded(options), len(folded(options[:f.at+1]))-1, 5))...)
}

func (f *form) update(m *model, msg tea.Msg) tea.Cmd {
	send, rows := len(f.fields), len(f.fields)+2
	finish := func(action convo.Action, content rawjson.Value) tea.Cmd {
		m.close(f)
		return f.done(action, content)
	}
	switch key := keyName(msg); {
	case key == "esc":
		return finish(convo.Dismiss, nil)
	case len(key) > 1 && choose(&f.focus, rows, key): // a digit is for the field
		f.paged = 0
	case key == "pgup":
		f.paged--
	case key == "pgdown":
		f.paged++
	case f.focus < 0:
	case key == "enter" && f.focus < send:
		f.focus, f.paged = f.focus+1, 0
	case key == "enter" && f.focus > send:
		return finish(convo.Decline, nil)
	case key == "enter":
		var values rawjson.Object
		for _, field := range f.fields {
			values.Add(field.Name, field.value())
		}
		content := values.Value()
		err := schema.CheckForm(f.schema, content)
		if err == nil {
			return finish(convo.Accept, content)
		}
		f.problem = fault.From(err).Message
	case f.focus < send:
		f.fields[f.focus].update(msg)
	}
	return nil
}

func (f *form) view(_ *model, width, height int) sheet {
	lines := append(hang("  ", plain.wrap(f.message, width-2)), "")
	focus, keys := 0, "↑↓ move · enter · esc cancel"
	for i, field := range f.fields {
		if i == f.focus {
			if focus = len(lines) + 1; len(field.Enum) > 0 {
				keys = "←→ and space pick · " + keys
			}
		}
		lines = append(lines, field.view(i == f.focus, width)...)
	}
	if lines = append(lines, ""); f.problem != "" {
		lines = append(lines, hang("  ", red.wrap(f.problem, width-2))...)
	}
	for i, label := range []string{"Send", "Decline"} {
		s, focused := plain, f.focus == len(f.fields)+i
		if focused {
			s, focus = accent, len(lines)
		}
		lines = append(lines, pointer(focused)+s.of(label))
	}
	if len(lines) > height {
		keys = "pgup pgdn scroll · " + keys
	}
	half := max(height/2, 1)
	f.paged = min(max(f.paged, -focus/half), (len(lines)-focus)/half)
	return sheet{f.title, around(lines, focus+f.paged*half, height), keys}
}
