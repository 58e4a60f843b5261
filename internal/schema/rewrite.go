package schema

import (
	"slices"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// The functions here return their input itself when nothing in it changes.

func same(a, b rawjson.Value) bool { return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0]) }

// mapMembers replaces an object's values, and drops those that become nil.
func mapMembers(object rawjson.Value, change func(name []byte, value rawjson.Value) rawjson.Value) rawjson.Value {
	var out *rawjson.Object
	unchanged := 0
	for name, value := range rawjson.Members(object) {
		changed := change(name, value)
		if out == nil {
			if same(changed, value) {
				unchanged++
				continue
			}
			out = firstMembers(object, unchanged)
		}
		out.Add(string(name), changed)
	}
	if out == nil {
		return object
	}
	return out.Value()
}

func firstMembers(object rawjson.Value, n int) *rawjson.Object {
	out := new(rawjson.Object)
	for name, value := range rawjson.Members(object) {
		if n--; n < 0 {
			break
		}
		out.Add(string(name), value)
	}
	return out
}

// mapElements replaces an array's values.
func mapElements(array rawjson.Value, change func(i int, value rawjson.Value) rawjson.Value) rawjson.Value {
	elements, result := slices.Collect(rawjson.Elements(array)), array
	for i, element := range elements {
		if elements[i] = change(i, element); !same(elements[i], element) {
			result = nil
		}
	}
	if result == nil {
		return rawjson.Array(elements)
	}
	return result
}

// mapSubschemas replaces the schemas that one keyword holds. A keyword that
// holds data, such as default or enum, is left alone.
func mapSubschemas(keyword []byte, value rawjson.Value, change func(rawjson.Value) rawjson.Value) rawjson.Value {
	switch string(keyword) {
	case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
		return mapMembers(value, func(_ []byte, schema rawjson.Value) rawjson.Value { return change(schema) })
	case "allOf", "anyOf", "oneOf", "prefixItems", "items", "additionalProperties", "additionalItems", "contains",
		"propertyNames", "unevaluatedProperties", "unevaluatedItems", "not", "if", "then", "else":
		if kindOf(value) == kindArray {
			return mapElements(value, func(_ int, schema rawjson.Value) rawjson.Value { return change(schema) })
		}
		if kindOf(value) == kindObject {
			return change(value)
		}
	}
	return value
}
