package result

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// runJQ filters each JSON value in text, as jq -cr does. Without options gojq
// gives a filter no environment, no further input and no modules.
func runJQ(filter string, text []byte) (out []byte, whole bool, err error) {
	code, err := compileJQ(filter)
	if err != nil {
		return nil, false, fault.New(fault.InvalidArgs, "jq: %w", err).WithHint("correct the filter")
	}
	decoder, order := jsontext.NewDecoder(bytes.NewBuffer(text), rawjson.Lenient), keyOrder{}
	for {
		input, err := order.decode(decoder)
		if errors.Is(err, io.EOF) {
			return bytes.TrimSuffix(out, []byte("\n")), true, nil
		}
		if err != nil {
			return nil, false, fault.New(fault.InvalidArgs, "the saved result is not JSON").WithHint("use grep, or page with offset")
		}
		for outputs := code.Run(input); ; {
			output, ok := outputs.Next()
			if !ok {
				break
			}
			switch output := output.(type) {
			case error:
				return nil, false, fault.New(fault.InvalidArgs, "jq: %w", output).WithHint("look at the shape with the filter keys or type")
			case string:
				out = append(out, output...)
			default:
				out = order.encode(out, output)
			}
			if out = append(out, '\n'); len(out) > maxQueryOutput {
				return out, false, nil
			}
		}
	}
}

func compileJQ(filter string) (*gojq.Code, error) {
	query, err := gojq.Parse(filter)
	if err != nil {
		return nil, err
	}
	return gojq.Compile(query)
}

// keyOrder remembers the order of each input object's keys, which gojq's maps
// lose. An object that a filter builds or changes is a new map, and is sorted.
type keyOrder map[unsafe.Pointer][]string

func address(object map[string]any) unsafe.Pointer { return reflect.ValueOf(object).UnsafePointer() }

func (o keyOrder) decode(d *jsontext.Decoder) (any, error) {
	token, err := d.ReadToken()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return o.decodeObject(d)
	case '[':
		array := []any{}
		for d.PeekKind() != ']' {
			element, err := o.decode(d)
			if err != nil {
				return nil, err
			}
			array = append(array, element)
		}
		_, err = d.ReadToken()
		return array, err
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil // gojq keeps its digits
	case 'n':
		return nil, nil
	default:
		return token.Bool(), nil
	}
}

func (o keyOrder) decodeObject(d *jsontext.Decoder) (any, error) {
	object := map[string]any{}
	var keys []string
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return nil, err
		}
		key := token.String()
		if object[key], err = o.decode(d); err != nil {
			return nil, err
		}
		if len(keys) < len(object) {
			keys = append(keys, key)
		}
	}
	if !slices.IsSorted(keys) {
		o[address(object)] = keys
	}
	_, err := d.ReadToken()
	return object, err
}

func (o keyOrder) encode(out []byte, value any) []byte {
	if len(out) > maxQueryOutput {
		return out
	}
	switch value := value.(type) {
	case []any:
		out = append(out, '[')
		for _, element := range value {
			out = append(o.encode(out, element), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), ']')
	case map[string]any:
		keys := o[address(value)]
		if keys == nil {
			keys = slices.Sorted(maps.Keys(value))
		}
		out = append(out, '{')
		for _, key := range keys {
			out = append(o.encode(append(o.encode(out, key), ':'), value[key]), ',')
		}
		return append(bytes.TrimSuffix(out, []byte(",")), '}')
	default:
		scalar, _ := gojq.Marshal(value) // it never fails
		return append(out, scalar...)
	}
}
