package config

import (
	"errors"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// MarshalJSON writes true or the list of globs.
func (i InheritEnv) MarshalJSON() ([]byte, error) {
	if i.All {
		return []byte("true"), nil
	}
	return json.Marshal(i.Globs)
}

// UnmarshalJSON reads a boolean or a list of globs.
func (i *InheritEnv) UnmarshalJSON(data []byte) error {
	*i = InheritEnv{}
	if rawjson.Value(data).Kind() == '[' {
		return json.Unmarshal(data, &i.Globs)
	}
	return json.Unmarshal(data, &i.All)
}

// MarshalJSON writes the rules as an object, in order.
func (t ToolExposure) MarshalJSON() ([]byte, error) {
	var object rawjson.Object
	for _, rule := range t {
		object.Add(rule.Pattern, rawjson.String(string(rule.Exposure)))
	}
	return object.Value(), nil
}

// UnmarshalJSON reads an object, keeping its order. An empty one is not nil,
// since it replaces the rules beneath it.
func (t *ToolExposure) UnmarshalJSON(data []byte) error {
	*t = nil
	if rawjson.IsNull(data) {
		return nil
	}
	if rawjson.Value(data).Kind() != '{' {
		return errors.New("must be an object")
	}
	*t = ToolExposure{}
	for pattern, value := range rawjson.Members(data) {
		rule := ToolRule{Pattern: string(pattern)}
		if err := json.Unmarshal(value, &rule.Exposure); err != nil {
			return err
		}
		*t = append(*t, rule)
	}
	return nil
}
