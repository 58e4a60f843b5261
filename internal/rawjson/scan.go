// Package rawjson reads and builds JSON without decoding its values, so that
// digits, key order and unknown fields survive.
//
// The readers split text that is already known to be valid (see [Valid]) and
// return slices of it. On anything else they stop early; they never panic.
package rawjson

import (
	"bytes"
	"iter"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Value is one JSON value as text.
type Value = jsontext.Value

// Members yields an object's names and values in order. The name is decoded,
// and is valid only until the next step.
func Members(object Value) iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		for at, more := enter(object, '{'); more && object[at] == '"'; {
			nameEnd := endOfString(object, at)
			start := skipSpace(object, skipSpace(object, nameEnd)+1)
			end, _ := endOfValue(object, start)
			if end <= start || !yield(unquote(object[at:nameEnd]), object[start:end:end]) {
				return
			}
			at, more = next(object, end)
		}
	}
}

// Elements yields an array's values in order.
func Elements(array Value) iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for at, more := enter(array, '['); more; {
			end, _ := endOfValue(array, at)
			if end <= at || !yield(array[at:end:end]) {
				return
			}
			at, more = next(array, end)
		}
	}
}

// Get follows names down through objects, and returns nil where one is missing.
// Of repeated names the last counts, as in most parsers.
func Get(value Value, path ...string) Value {
	for _, want := range path {
		object := value
		value = nil
		for name, member := range Members(object) {
			if string(name) == want {
				value = member
			}
		}
	}
	return value
}

// Text returns the content of a string, and "" for any other value.
func Text(value Value) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	return string(unquote(value))
}

// IsTrue reports whether value is the literal true.
func IsTrue(value Value) bool { return string(value) == "true" }

// IsNull reports whether value is missing or the literal null.
func IsNull(value Value) bool { return len(value) == 0 || string(value) == "null" }

// Depth returns how deeply value nests.
func Depth(value Value) int {
	_, depth := endOfValue(value, skipSpace(value, 0))
	return depth
}

func unquote(quoted []byte) []byte {
	if len(quoted) >= 2 && bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted) // a lone surrogate or a stray byte becomes U+FFFD
	return text
}

// enter steps past an opening bracket.
func enter(data []byte, open byte) (at int, more bool) {
	if at = skipSpace(data, 0); at == len(data) || data[at] != open {
		return at, false
	}
	at = skipSpace(data, at+1)
	return at, at < len(data)
}

// next steps past the comma that follows a value.
func next(data []byte, end int) (at int, more bool) {
	at, more = enter(data[end:], ',')
	return end + at, more
}

func skipSpace(data []byte, at int) int {
	for at < len(data) && data[at] <= ' ' {
		at++
	}
	return min(at, len(data))
}

func endOfValue(data []byte, at int) (end, deepest int) {
	for depth := 0; at < len(data); {
		switch data[at] {
		case '"':
			at = endOfString(data, at) - 1
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth == 0 {
				return at, deepest
			}
			depth--
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return at, deepest
			}
		}
		at++
	}
	return at, deepest
}
