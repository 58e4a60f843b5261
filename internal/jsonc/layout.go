package jsonc

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// layout is how the members of one object are set out, so that new ones match.
type layout struct {
	inline  bool // they share a line
	newline string
	indent  string // before each member
	step    string // one more level
}

func (d *document) layoutOf(object *Value) layout {
	l := layout{newline: d.newline(), step: "  "}
	if len(d.root.Items) > 0 {
		l.step = cmp.Or(strings.TrimPrefix(d.indentAt(d.root.Items[0].nameStart), d.indentAt(d.root.start)), l.step)
	}
	if len(object.Items) == 0 {
		l.indent = d.indentAt(object.start) + l.step
		return l
	}
	last := object.Items[len(object.Items)-1].nameStart
	l.indent = d.indentAt(last)
	l.inline = !bytes.ContainsAny(d.text[object.start:last], "\r\n")
	return l
}

func (d *document) newline() string {
	switch at := bytes.IndexAny(d.text, "\r\n"); {
	case at < 0:
		return "\n"
	case bytes.HasPrefix(d.text[at:], []byte("\r\n")):
		return "\r\n"
	default:
		return string(d.text[at])
	}
}

// indentAt returns the blanks that begin the line holding an offset.
func (d *document) indentAt(offset int) string {
	line := d.text[bytes.LastIndexAny(d.text[:offset], "\r\n")+1:]
	return string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
}

func (l layout) separator() string {
	if l.inline {
		return " "
	}
	return l.newline + l.indent
}

func (l layout) member(v *Value) string {
	name, _ := jsontext.AppendQuote(nil, v.Name) // on an error, bad UTF-8 has been replaced
	return string(name) + ": " + l.value(v)
}

// value gives each member a line, and keeps a list of plain values on one.
func (l layout) value(v *Value) string {
	if len(v.Items) == 0 {
		return string(v.Raw)
	}
	inner := l
	inner.indent += l.step
	opening, closing, write := "{", "}", layout.member
	if v.Raw.Kind() == '[' {
		opening, closing, write = "[", "]", layout.value
		inner.inline = l.inline || !slices.ContainsFunc(v.Items, func(item Value) bool { return len(item.Items) > 0 })
	}
	items := make([]string, len(v.Items))
	for i := range v.Items {
		items[i] = write(inner, &v.Items[i])
	}
	text := strings.Join(items, ","+inner.separator())
	if inner.inline {
		return opening + text + closing
	}
	return opening + inner.separator() + text + l.separator() + closing
}
