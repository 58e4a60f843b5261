package schema

import (
	"cmp"
	"math"
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Field is one argument, as a form or a completion needs it.
type Field struct {
	Name string `json:"name"`
	// Type is string, integer, number, boolean, object, array or any; an array
	// of one of these, as in string[]; or several joined by " | ".
	Type        string `json:"type"`
	Required    bool   `json:"required"`
	Nullable    bool   `json:"nullable,omitzero"` // null is allowed too, and is left out of Type
	Title       string `json:"title,omitzero"`
	Description string `json:"description,omitzero"`
	// Enum lists the allowed values; for an array, those of its items.
	Enum []rawjson.Value `json:"enum,omitzero"`
	// EnumTitles has a label for each of Enum: its title, else the value as it is typed.
	EnumTitles       []string      `json:"enumTitles,omitzero"`
	Default          rawjson.Value `json:"default,omitzero"`
	Format           string        `json:"format,omitzero"`
	Pattern          string        `json:"pattern,omitzero"`
	Minimum          rawjson.Value `json:"minimum,omitzero"`
	Maximum          rawjson.Value `json:"maximum,omitzero"`
	ExclusiveMinimum rawjson.Value `json:"exclusiveMinimum,omitzero"`
	ExclusiveMaximum rawjson.Value `json:"exclusiveMaximum,omitzero"`
	MinLength        int           `json:"minLength,omitzero"`
	MaxLength        int           `json:"maxLength,omitzero"` // 0 for no bound
	MinItems         int           `json:"minItems,omitzero"`
	MaxItems         int           `json:"maxItems,omitzero"` // 0 for no bound

	example rawjson.Value
}

// Fields lists the top-level properties of an object schema, in its order.
func Fields(schema rawjson.Value) []Field {
	var fields []Field
	for _, p := range parse(schema).members() {
		f := describe(p.schema)
		f.Name, f.Required, f.Type = p.name, p.required, label(p.schema)
		f.Nullable = p.schema.possible != kindAny && p.schema.possible&kindNull != 0
		if p.schema.possible&^kindNull == kindArray {
			f.Enum, f.EnumTitles = choices(orAnything(p.schema.element(0)))
		} else {
			f.Enum, f.EnumTitles = choices(p.schema)
		}
		fields = append(fields, f)
	}
	return fields
}

// describe gathers annotations and bounds, looking through references and
// through "this or null".
func describe(n *node) Field {
	var f Field
	for _, part := range n.certainParts() {
		f.Title, f.Description = cmp.Or(f.Title, part.title), cmp.Or(f.Description, part.description)
		f.Format = cmp.Or(f.Format, part.format)
		f.Default, f.example = firstSet(f.Default, part.defaultValue), firstSet(f.example, part.example)
		f.Minimum, f.Maximum = firstSet(f.Minimum, part.minimum), firstSet(f.Maximum, part.maximum)
		f.ExclusiveMinimum, f.ExclusiveMaximum = firstSet(f.ExclusiveMinimum, part.above), firstSet(f.ExclusiveMaximum, part.below)
		f.MinLength, f.MaxLength = max(f.MinLength, part.length.least), cmp.Or(f.MaxLength, part.length.bound())
		f.MinItems, f.MaxItems = max(f.MinItems, part.size.least), cmp.Or(f.MaxItems, part.size.bound())
		if part.pattern != nil {
			f.Pattern = cmp.Or(f.Pattern, part.pattern.source)
		}
	}
	return f
}

func (s span) bound() int {
	if s.most == math.MaxInt {
		return 0
	}
	return s.most
}

func firstSet(a, b rawjson.Value) rawjson.Value {
	if a != nil {
		return a
	}
	return b
}

// certainParts returns n and the schemas that apply to every value of it but null.
func (n *node) certainParts() []*node {
	return n.reach(func(at *node) []*node {
		if branches := at.branches(); len(branches) == 1 {
			return append(branches, at.all...)
		}
		return at.all
	})
}

// branches returns the alternatives, apart from a plain null.
func (n *node) branches() []*node {
	var branches []*node
	for _, list := range [][]*node{n.anyOf, n.oneOf} {
		for _, branch := range list {
			if branch.possible != kindNull {
				branches = append(branches, branch)
			}
		}
	}
	return branches
}

// choices returns the values that n is limited to, if it is.
func choices(n *node) (values []rawjson.Value, titles []string) {
	for _, part := range n.certainParts() {
		if part.enum != nil {
			return part.ownChoices()
		}
		for _, branch := range part.branches() {
			more, moreTitles := branch.ownChoices()
			if more == nil {
				values, titles = nil, nil
				break
			}
			if len(more) == 1 {
				moreTitles[0] = cmp.Or(branch.title, moreTitles[0])
			}
			values, titles = append(values, more...), append(titles, moreTitles...)
		}
		if values != nil {
			break
		}
	}
	return values, titles
}

func (n *node) ownChoices() (values []rawjson.Value, titles []string) {
	for i, value := range n.enum {
		title := plain(value)
		if i < len(n.enumTitles) {
			title = n.enumTitles[i]
		}
		if !rawjson.IsNull(value) {
			values, titles = append(values, value), append(titles, title)
		}
	}
	return values, titles
}

func label(n *node) string {
	if n.possible&^kindNull == kindArray {
		if item := orAnything(n.element(0)).possible.label(); item != "any" && !strings.Contains(item, "|") {
			return item + "[]"
		}
	}
	return n.possible.label()
}

func (k kinds) label() string {
	switch k {
	case kindAny, 0:
		return "any"
	case kindNull:
		return "null"
	}
	names, _ := (k &^ kindNull).words()
	return strings.Join(names, " | ")
}
