// Package schema reads the JSON Schemas of tools: it checks and types
// arguments, and describes them to models, scripts and forms.
//
// Start with [Compile]. Draft-07 and 2020-12 are understood and nothing is
// fetched. The server has the last word on its arguments, so whatever cannot be
// judged here (a remote reference, a pattern with look-ahead) is accepted.
//
// Values stay JSON text throughout. That is why the validator is this package's
// own: numbers compare exactly, and a failure knows which argument it is about.
package schema

import (
	"bytes"
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Schema is a compiled schema. It is safe for concurrent use.
type Schema struct{ root *node }

// Compile reads a schema. One that cannot be read, or is in a dialect of its own, accepts every object.
func Compile(schema rawjson.Value) *Schema {
	root := parse(schema)
	if dialect := rawjson.Text(rawjson.Get(root.raw, "$schema")); dialect != "" && !strings.Contains(dialect, "json-schema.org/") {
		root = anything()
	}
	return &Schema{root}
}

// Validate returns a fault.InvalidArgs error that names the wrong argument, or
// nil. Missing and null arguments count as an empty object.
func (s *Schema) Validate(args rawjson.Value) error {
	if args = bytes.TrimSpace(args); rawjson.IsNull(args) {
		args = emptyObject()
	}
	if kindOf(args) != kindObject {
		return wrongKind(kindObject, args).fault()
	}
	if p := newChecker(args).check(s.root, args); p != nil {
		return p.fault()
	}
	return nil
}

// Coerce undoes a model's habit of sending JSON inside a string. It decodes a
// string where the schema rules one out and the decoded value fits, and the
// arguments as a whole when they are an object in a string. All else stays.
func (s *Schema) Coerce(args rawjson.Value) rawjson.Value {
	object := rawjson.Value(bytes.TrimSpace(args))
	if kindOf(object) == kindString {
		object = asJSON(rawjson.Text(object))
	}
	if kindOf(object) != kindObject {
		return args
	}
	c := newChecker(object)
	if c.check(s.root, object) == nil {
		return object
	}
	return c.coerce(s.root, object, 0)
}

func (c *checker) coerce(n *node, value rawjson.Value, depth int) rawjson.Value {
	if n == nil || depth > maxDepth {
		return value
	}
	switch kindOf(value) {
	case kindObject:
		return mapMembers(value, func(name []byte, member rawjson.Value) rawjson.Value {
			return c.coerce(n.member(string(name)), member, depth+1)
		})
	case kindArray:
		return mapElements(value, func(i int, element rawjson.Value) rawjson.Value {
			return c.coerce(n.element(i), element, depth+1)
		})
	case kindString:
		if n.possible&kindString != 0 {
			return value
		}
		if decoded := asJSON(rawjson.Text(value)); decoded != nil {
			if decoded = c.coerce(n, decoded, depth+1); c.check(n, decoded) == nil {
				return decoded
			}
		}
	}
	return value
}

// asJSON returns text as a value on one line, or nil when it is not JSON.
func asJSON(text string) rawjson.Value {
	if value := bytes.TrimSpace([]byte(text)); rawjson.Valid(value) {
		return rawjson.OneLine(value)
	}
	return nil
}

func emptyObject() rawjson.Value { return rawjson.Value("{}") }
