package config

import (
	"reflect"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// splitKey cuts at the first dot alone, since tool and header names may hold more.
func splitKey(key string) []string { return strings.SplitN(key, ".", 2) }

// spelling returns path with a header's name in the letter case that l, which may be nil, has it in.
func (l *layer) spelling(path []string) []string {
	if l != nil && len(path) == 2 && path[0] == "headers" {
		for name := range l.Headers {
			if strings.EqualFold(name, path[1]) {
				return []string{path[0], name}
			}
		}
	}
	return path
}

// typeValue turns a key and value from a command line into a path and JSON. A
// value that does not fit comes back as a string, for the load to explain.
func typeValue(key, value string) ([]string, rawjson.Value, error) {
	path := splitKey(key)
	target := reflect.ValueOf(&Entry{}).Elem()
	for _, name := range path {
		switch {
		case target.Kind() == reflect.Map:
			return path, rawjson.String(value), nil
		case target.Type() == reflect.TypeFor[ToolExposure]():
			return path, typeText("exposure", value), nil
		case target.Kind() != reflect.Struct || target.Type() == reflect.TypeFor[InheritEnv]():
			return nil, nil, fault.New(fault.Usage, "%s has no parts", path[0]).WithHint("set %s as a whole", path[0])
		}
		field := fieldOf(target, name)
		if !field.IsValid() {
			return nil, nil, fault.New(fault.Usage, "unknown key %q", key).WithHint("%s", unknownKeyHint(name, keysOf(target.Type())))
		}
		target = field
	}
	return path, typeFor(target, path[len(path)-1], value), nil
}

func typeFor(target reflect.Value, key, value string) rawjson.Value {
	raw := rawjson.Value(strings.TrimSpace(value))
	if lower := strings.ToLower(string(raw)); lower == "true" || lower == "false" {
		raw = rawjson.Value(lower)
	}
	isJSON := rawjson.Valid(raw) && !rawjson.IsNull(raw)
	switch target.Interface().(type) {
	case *string:
		return rawjson.String(value)
	case []string, InheritEnv:
		switch {
		case raw.Kind() == '[' && !isJSON:
			return rawjson.String(value)
		case raw.Kind() == '[' || key == "inheritEnv" && isJSON:
			return raw
		case key == "args":
			return rawjson.Encode([]string{value})
		default:
			return rawjson.Encode(strings.FieldsFunc(strings.ReplaceAll(value, ", ", ","), func(r rune) bool { return r == ',' }))
		}
	case Auth:
		if kind, ok := keyword(value, Keywords("kind")); ok {
			return rawjson.Encode(Auth{Kind: AuthKind(kind)})
		}
	}
	if target.Kind() == reflect.String || !isJSON {
		return typeText(key, value)
	}
	return raw
}

func typeText(key, value string) rawjson.Value {
	if word, ok := keyword(value, Keywords(key)); ok {
		value = word
	}
	return rawjson.String(value)
}
