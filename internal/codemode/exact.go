package codemode

import (
	"bytes"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// orderKey names the member that markInexact adds, and the prelude takes out.
const orderKey = "\x00toolpost key order"

// markInexact reports whether JavaScript would write value differently from how
// it reads it, so that the prelude must take the slow and careful way. That is
// so for numbers such as 1.10, and for keys such as "2", which move to the front
// of their object. Such an object gets a last member that lists its keys.
func markInexact(value rawjson.Value) (marked rawjson.Value, inexact bool) {
	type object struct {
		start    int
		numbered bool
	}
	var open []object
	copied := 0
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), rawjson.Lenient)
	for {
		kind, length := decoder.StackIndex(decoder.StackDepth())
		isName := kind == '{' && length%2 == 0
		var scalar rawjson.Value
		var err error
		next := decoder.PeekKind()
		if next == '"' || next == '0' {
			scalar, err = decoder.ReadValue()
		} else {
			_, err = decoder.ReadToken()
		}
		end := int(decoder.InputOffset())
		switch {
		// An error is the end, or a mistake for JSON.parse to report. A value
		// that needs so many marks is too large for the machine, which will say so.
		case err != nil, len(marked)-copied > maxMemory/4:
			if marked == nil {
				return value, inexact
			}
			return append(marked, value[copied:]...), true
		case next == '0':
			inexact = inexact || !roundTrips(scalar)
		case next == '"' && isName && ('0' <= scalar[1] && scalar[1] <= '9' || bytes.HasPrefix(scalar, []byte(`"\u003`))):
			open[len(open)-1].numbered = true
		case next == '{':
			open = append(open, object{start: end - 1})
		case next == '}':
			closed := open[len(open)-1]
			if open = open[:len(open)-1]; closed.numbered {
				marked = append(marked, value[copied:end-1]...)
				marked, copied = appendOrder(marked, value[closed.start:end]), end-1
			}
		}
	}
}

func appendOrder(out, object rawjson.Value) rawjson.Value {
	var names []rawjson.Value
	for name := range rawjson.Members(object) {
		names = append(names, rawjson.String(string(name)))
	}
	out = append(append(out, ','), rawjson.String(orderKey)...)
	return append(append(out, ':'), rawjson.Array(names)...)
}

func roundTrips(number rawjson.Value) bool {
	const safeDigits = 15
	if !bytes.ContainsAny(number, ".eE") {
		return len(number) <= safeDigits && string(number) != "-0"
	}
	float, err := strconv.ParseFloat(string(number), 64)
	return err == nil && bytes.Equal(jsontext.AppendFloat(nil, float, 64), number)
}

// markInexactText is markInexact for the prelude: the marked text, or null.
func markInexactText(args []any) (any, error) {
	text, _ := args[0].(string)
	if marked, inexact := markInexact(rawjson.Value(text)); inexact {
		return string(marked), nil
	}
	return nil, nil
}
