package schema

import (
	"slices"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Bounds on what references may add to a declaration or a signature.
const (
	maxInlineDepth = 8
	maxInlineBytes = 32 << 10
)

// ForModel returns an input schema to declare to a model API: one object
// schema, without references or alternatives at the top. It is looser than the
// original, which remains the one to validate against.
func ForModel(schema rawjson.Value) rawjson.Value {
	schema = inline(Repair(schema))
	root := parse(schema)
	if len(root.parts()) > 1 {
		var properties rawjson.Object
		var required []rawjson.Value
		for _, p := range root.members() {
			properties.Add(p.name, p.schema.raw)
			if p.required {
				required = append(required, rawjson.String(p.name))
			}
		}
		schema = rawjson.Set(schema, "properties", properties.Value())
		schema = rawjson.Set(schema, "required", nil)
		if required != nil {
			schema = rawjson.Set(schema, "required", rawjson.Array(required))
		}
	}
	return Repair(mapMembers(schema, func(keyword []byte, value rawjson.Value) rawjson.Value {
		switch string(keyword) {
		case "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "enum", "const":
			return nil
		}
		return value
	}))
}

// inline replaces local references by their targets. One that is recursive,
// dangling, remote or past the bounds accepts anything.
func inline(schema rawjson.Value) rawjson.Value {
	in := inliner{doc: newDocument(schema), room: maxInlineBytes}
	return in.expand(schema, 0)
}

type inliner struct {
	doc      *document
	open     []string // the references being expanded
	room     int
	loosened int
}

func (in *inliner) expand(schema rawjson.Value, depth int) rawjson.Value {
	if depth > maxDepth {
		in.loosened++
		return emptyObject()
	}
	var ref string
	var unsound []string
	schema = mapMembers(schema, func(keyword []byte, value rawjson.Value) rawjson.Value {
		switch string(keyword) {
		case "$ref", "$dynamicRef", "$recursiveRef":
			ref = rawjson.Text(value)
			return nil
		case "$defs", "definitions", "$schema", "$id", "$anchor", "$dynamicAnchor", "discriminator":
			return nil
		}
		before := in.loosened
		value = mapSubschemas(keyword, value, func(child rawjson.Value) rawjson.Value { return in.expand(child, depth+1) })
		if in.loosened > before {
			unsound = append(unsound, string(keyword))
		}
		return value
	})
	for _, keyword := range unsound { // under these, a looser part would make the whole stricter
		switch keyword {
		case "oneOf":
			schema = rawjson.Set(rawjson.Set(schema, "anyOf", rawjson.Get(schema, keyword)), keyword, nil)
		case "not", "if":
			schema = rawjson.Set(schema, keyword, nil)
		}
	}
	if ref == "" {
		return schema
	}
	return overlay(in.target(ref, depth), schema)
}

func (in *inliner) target(ref string, depth int) rawjson.Value {
	target := in.doc.find(ref)
	if kindOf(target) != kindObject || len(target) > in.room || len(in.open) >= maxInlineDepth || slices.Contains(in.open, ref) {
		in.loosened++
		return emptyObject()
	}
	in.room -= len(target)
	in.open = append(in.open, ref)
	target = in.expand(target, depth+1)
	in.open = in.open[:len(in.open)-1]
	return target
}

// overlay adds the keywords that stood beside a reference to its target.
func overlay(target, siblings rawjson.Value) rawjson.Value {
	extra := index(siblings)
	var merged rawjson.Object
	for keyword, value := range rawjson.Members(target) {
		if _, replaced := extra[string(keyword)]; !replaced {
			merged.Add(string(keyword), value)
		} else if string(keyword) == "properties" {
			extra["properties"] = overlay(value, extra["properties"])
		}
	}
	for keyword := range rawjson.Members(siblings) {
		merged.Add(string(keyword), extra[string(keyword)])
	}
	return merged.Value()
}
