package protocol

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	headerKeyword = "x-mcp-header"
	base64Open    = "=?base64?"
	base64Close   = "?="
)

// HeaderParam is an argument that modern HTTP repeats in a header.
type HeaderParam struct {
	Header string // with its Mcp-Param- prefix
	Path   []string
}

// HeaderParams reads the x-mcp-header marks of an input schema.
func HeaderParams(schema rawjson.Value) ([]HeaderParam, error) {
	if !bytes.Contains(schema, []byte(headerKeyword)) {
		return nil, nil
	}
	var params []HeaderParam
	err := collectHeaderParams(schema, nil, true, &params)
	return params, err
}

// collectHeaderParams walks a schema. A mark counts only where it is reachable
// from the root through properties alone.
func collectHeaderParams(schema rawjson.Value, path []string, reachable bool, params *[]HeaderParam) error {
	for element := range rawjson.Elements(schema) {
		if err := collectHeaderParams(element, nil, false, params); err != nil {
			return err
		}
	}
	for keyword, value := range rawjson.Members(schema) {
		var err error
		switch string(keyword) {
		case headerKeyword:
			err = addHeaderParam(rawjson.Text(value), schema, path, reachable, params)
		case "properties":
			for name, property := range rawjson.Members(value) {
				if err == nil {
					err = collectHeaderParams(property, append(slices.Clip(path), string(name)), reachable, params)
				}
			}
		case "default", "const", "enum", "examples": // data, not schemas
		default:
			err = collectHeaderParams(value, nil, false, params)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func addHeaderParam(name string, schema rawjson.Value, path []string, reachable bool, params *[]HeaderParam) error {
	header := http.CanonicalHeaderKey(HeaderParamPrefix + name)
	switch kind := rawjson.Text(rawjson.Get(schema, "type")); {
	case !httpguts.ValidHeaderFieldName(name):
		return fmt.Errorf("%s %q is not a header name", headerKeyword, name)
	case !reachable || len(path) == 0:
		return fmt.Errorf("%s %q is not on a plain property", headerKeyword, name)
	case kind != "string" && kind != "integer" && kind != "boolean":
		return fmt.Errorf("%s %q is not on a string, integer or boolean", headerKeyword, name)
	case slices.ContainsFunc(*params, func(p HeaderParam) bool { return p.Header == header }):
		return fmt.Errorf("%s %q is used twice", headerKeyword, name)
	}
	*params = append(*params, HeaderParam{Header: header, Path: path})
	return nil
}

// Value returns the argument as header text, before [EncodeHeader].
func (p HeaderParam) Value(arguments rawjson.Value) (string, bool) {
	switch value := rawjson.Get(arguments, p.Path...); value.Kind() {
	case '"':
		return rawjson.Text(value), true
	case '0', 't', 'f':
		return string(value), true
	default:
		return "", false
	}
}

// EncodeHeader wraps a value that would not survive as a header.
func EncodeHeader(value string) string {
	plain := value == strings.TrimSpace(value) &&
		!strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) &&
		(!strings.HasPrefix(value, base64Open) || !strings.HasSuffix(value, base64Close))
	if plain {
		return value
	}
	return base64Open + base64.StdEncoding.EncodeToString([]byte(value)) + base64Close
}

// DecodeHeader undoes [EncodeHeader].
func DecodeHeader(text string) (string, error) {
	encoded, opened := strings.CutPrefix(text, base64Open)
	encoded, closed := strings.CutSuffix(encoded, base64Close)
	if !opened || !closed {
		return text, nil
	}
	value, err := base64.StdEncoding.DecodeString(encoded)
	return string(value), err
}

// RoutingName returns what belongs in the Mcp-Name header, for the methods that have one.
func RoutingName(method string, params rawjson.Value) (string, bool) {
	switch method {
	case CallTool, GetPrompt:
		return rawjson.Text(rawjson.Get(params, "name")), true
	case ReadResource:
		return rawjson.Text(rawjson.Get(params, "uri")), true
	default:
		return "", false
	}
}
