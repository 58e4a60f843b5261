package rawjson

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Lenient accepts what other JSON parsers accept: repeated names and bytes that
// are not UTF-8. It also sorts map keys, so that output repeats.
var Lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))

// Decode reads data into a Go value, leniently.
func Decode(data []byte, into any) error { return json.Unmarshal(data, into, Lenient) }

// Encode writes one of toolpost's own types, whose raw fields hold valid JSON.
// That cannot fail, so a failure is a bug and panics.
func Encode(value any) Value {
	data, err := json.Marshal(value, Lenient, jsontext.PreserveRawStrings(true))
	if err != nil {
		panic(err)
	}
	return data
}

// String returns text as a JSON string.
func String(text string) Value { return AppendString(make([]byte, 0, len(text)+2), text) }

// Int returns n as a JSON number.
func Int(n int64) Value { return strconv.AppendInt(nil, n, 10) }

// Array joins values into an array.
func Array(values []Value) Value {
	size := 2
	for _, value := range values {
		size += len(value) + 1
	}
	array := append(make([]byte, 0, size), '[')
	for i, value := range values {
		if i > 0 {
			array = append(array, ',')
		}
		array = append(array, value...)
	}
	return append(array, ']')
}

// Object builds an object member by member. The zero value is an empty one.
type Object struct{ text []byte }

// Add appends a member, unless value is empty.
func (o *Object) Add(name string, value Value) *Object {
	if len(value) == 0 {
		return o
	}
	separator := byte(',')
	if len(o.text) == 0 {
		separator = '{'
	}
	const room = 48 // for the members that follow
	if need := len(name) + len(value) + 5; cap(o.text)-len(o.text) < need {
		o.text = slices.Grow(o.text, need+room)
	}
	o.text = append(AppendString(append(o.text, separator), name), ':')
	o.text = append(o.text, value...)
	return o
}

// Empty reports whether no member has been added.
func (o *Object) Empty() bool { return len(o.text) == 0 }

// Value closes the object.
func (o *Object) Value() Value {
	if o.Empty() {
		return Value("{}")
	}
	closed := append(o.text, '}')
	o.text = slices.Clip(closed[:len(o.text)]) // so that a later Add cannot overwrite the brace
	return closed
}

// Set returns object with one member replaced in place, added at the end, or,
// when value is nil, removed.
func Set(object Value, name string, value Value) Value {
	out := Object{text: make([]byte, 0, len(object)+len(name)+len(value)+8)}
	for other, member := range Members(object) {
		if string(other) == name {
			member, value = value, nil
		}
		out.Add(string(other), member)
	}
	return out.Add(name, value).Value()
}

// OneLine removes the line breaks between tokens, for formats that frame by line.
func OneLine(value Value) Value {
	if bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 {
		return value
	}
	// Valid JSON has no raw line break inside a string.
	return slices.DeleteFunc(slices.Clone(value), func(b byte) bool { return b == '\n' || b == '\r' })
}

// AppendString appends text as a JSON string.
func AppendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // bytes that are not UTF-8 become U+FFFD
	return dst
}
