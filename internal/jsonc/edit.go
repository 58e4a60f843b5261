package jsonc

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Member is a name and the JSON to write under it.
type Member struct {
	Name  string
	Value []byte
}

// Set writes value, which is JSON, at a path of one or more names. It creates
// missing parents, and the document itself when doc is empty.
func Set(doc []byte, path []string, value []byte) ([]byte, error) {
	last := len(path) - 1
	return SetAll(doc, path[:last], []Member{{path[last], value}})
}

// SetAll is [Set] for many members, with distinct names, of the object at parent.
func SetAll(doc []byte, parent []string, members []Member) ([]byte, error) {
	d, err := parse(doc)
	if err != nil {
		return nil, err
	}
	values := make([]Value, len(members))
	for i, member := range members {
		value, err := Parse(member.Value)
		if err != nil {
			return nil, fmt.Errorf("the value of %s: %w", member.Name, err)
		}
		values[i] = *value
		values[i].Name = member.Name
	}
	object := &d.root
	for len(parent) > 0 {
		child := object.Get(parent[0])
		if child == nil || child.Raw.Kind() == 'n' {
			break
		}
		object, parent = child, parent[1:]
	}
	if object.Raw.Kind() != '{' {
		return nil, &SyntaxError{Line: object.Line, Err: fmt.Errorf("%s must be an object", cmp.Or(object.Name, "the document"))}
	}
	for _, name := range slices.Backward(parent) {
		values = []Value{{Name: name, Raw: []byte("{}"), Items: values}}
	}
	return d.apply(d.set(object, values)), nil
}

// Delete removes the member at a path of one or more names, and reports whether
// it was there. Comments beside it stay.
func Delete(doc []byte, path []string) ([]byte, bool, error) {
	last := len(path) - 1
	for found := false; ; found = true { // a name may be repeated
		d, err := parse(doc)
		if err != nil {
			return nil, false, err
		}
		object := d.root.Get(path[:last]...)
		if object.Get(path[last]) == nil {
			return doc, found, nil
		}
		index := slices.IndexFunc(object.Items, func(v Value) bool { return v.Name == path[last] })
		doc = d.apply(d.remove(object, index))
	}
}

// splice replaces a range of the text.
type splice struct {
	start, end int
	text       string
}

func (d *document) apply(splices []splice) []byte {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.start, b.start) })
	var out []byte
	done := 0
	for _, s := range splices {
		out = append(append(out, d.text[done:s.start]...), s.text...)
		done = s.end
	}
	return append(out, d.text[done:]...)
}

func (d *document) set(object *Value, values []Value) []splice {
	existing := make(map[string]*Value, len(object.Items))
	for i := range object.Items {
		existing[object.Items[i].Name] = &object.Items[i]
	}
	layout := d.layoutOf(object)
	var splices []splice
	var added []string
	for i := range values {
		value := &values[i]
		if old := existing[value.Name]; old != nil {
			splices = append(splices, splice{old.start, old.end, layout.value(value)})
		} else {
			added = append(added, layout.member(value))
		}
	}
	if len(added) == 0 {
		return splices
	}
	return append(splices, d.insert(object, layout, added)...)
}

// insert adds members at the end of object, after any comment there.
func (d *document) insert(object *Value, l layout, members []string) []splice {
	closing := object.end - 1
	at := len(bytes.TrimRight(d.text[:closing], blanks))
	text := l.separator() + strings.Join(members, ","+l.separator())
	if len(object.Items) == 0 {
		if bytes.ContainsAny(d.text[at:closing], "\r\n") {
			return []splice{{at, at, text}}
		}
		return []splice{{at, closing, text + l.newline + d.indentAt(object.start)}}
	}
	end := object.Items[len(object.Items)-1].end
	if l.inline {
		return []splice{{end, end, "," + text}}
	}
	if _, trailing := d.trailingCommas[closing]; trailing {
		return []splice{{at, at, text + ","}}
	}
	return []splice{{end, end, ","}, {at, at, text}}
}

func (d *document) remove(object *Value, index int) []splice {
	member := &object.Items[index]
	comma, trailing := d.trailingCommas[object.end-1]
	start, end := member.nameStart, member.end
	var splices []splice
	switch {
	case index < len(object.Items)-1:
		comma = d.skip(end, blanks)
	case trailing:
	case index > 0:
		comma = d.skip(object.Items[index-1].end, blanks)
	default:
		comma = -1
	}
	if comma >= end && isBlank(d.text[end:comma]) {
		end = comma + 1
	} else if comma >= 0 {
		splices = append(splices, splice{comma, comma + 1, ""})
	}
	if isBlank(d.text[object.start+1:start]) && isBlank(d.text[end:object.end-1]) {
		return []splice{{object.start + 1, object.end - 1, ""}}
	}
	start, end = d.widen(start, end)
	return append(splices, splice{start, end, ""})
}

// widen takes in the blanks that removing a range would leave over.
func (d *document) widen(start, end int) (int, int) {
	before, after := bytes.TrimRight(d.text[:start], " \t"), bytes.TrimLeft(d.text[end:], " \t")
	newline := []byte(d.newline())
	endsLine := bytes.HasPrefix(after, newline)
	switch startsLine := bytes.HasSuffix(before, newline); {
	case startsLine && endsLine:
		return len(before), len(d.text) - len(after) + len(newline)
	case !startsLine && (endsLine || after[0] == '}' || after[0] == ']'):
		return len(before), end
	default:
		return start, len(d.text) - len(after)
	}
}

func isBlank(text []byte) bool { return len(bytes.TrimLeft(text, blanks)) == 0 }
