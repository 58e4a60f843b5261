package schema

import (
	"bytes"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Repair returns an input schema that hosts and model APIs will take: an object
// schema with properties, whose arrays have items and whose properties are
// objects. It accepts all the arguments that the original does. A schema with
// nothing missing comes back as the same bytes.
func Repair(schema rawjson.Value) rawjson.Value {
	if schema = bytes.TrimSpace(schema); kindOf(schema) != kindObject {
		schema = emptyObject()
	}
	return repair(schema, 0)
}

func repair(schema rawjson.Value, depth int) rawjson.Value {
	switch {
	case rawjson.IsTrue(schema), rawjson.IsNull(schema):
		return emptyObject()
	case string(schema) == "false":
		return rawjson.Value(`{"not":{}}`)
	case depth > maxDepth:
		return schema
	}
	var typeName rawjson.Value
	var hasItems, hasProperties bool
	repairChild := func(child rawjson.Value) rawjson.Value { return repair(child, depth+1) }
	schema = mapMembers(schema, func(keyword []byte, value rawjson.Value) rawjson.Value {
		switch string(keyword) {
		case "type":
			typeName = value
		case "required":
			if rawjson.IsNull(value) {
				return nil
			}
		case "items":
			hasItems = true
			if rawjson.IsTrue(value) || rawjson.IsNull(value) {
				return emptyObject()
			}
		case "properties":
			hasProperties = true
			if kindOf(value) != kindObject { // PHP writes an empty map as []
				return emptyObject()
			}
		case "$ref", "allOf", "anyOf", "oneOf":
			hasProperties = true // they are declared further in
		}
		return mapSubschemas(keyword, value, repairChild)
	})
	if depth > 0 {
		if !hasItems && bytes.Contains(typeName, []byte(`"array"`)) {
			return rawjson.Set(schema, "items", emptyObject())
		}
		return schema
	}
	if string(typeName) != `"object"` {
		schema = rawjson.Set(schema, "type", rawjson.String("object"))
	}
	if !hasProperties {
		schema = rawjson.Set(schema, "properties", emptyObject())
	}
	return schema
}
