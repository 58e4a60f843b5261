package schema

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// kinds is a set of JSON types.
type kinds uint8

const (
	kindString kinds = 1 << iota
	kindInteger
	kindFraction
	kindBoolean
	kindArray
	kindObject
	kindNull

	kindNumber = kindInteger | kindFraction
	kindAny    = kindNull<<1 - 1
)

// kindNames has number before integer, which it includes.
var kindNames = [...]struct {
	kinds        kinds
	name, phrase string
}{
	{kindString, "string", "a string"},
	{kindNumber, "number", "a number"},
	{kindInteger, "integer", "an integer"},
	{kindBoolean, "boolean", "true or false"},
	{kindArray, "array", "an array"},
	{kindObject, "object", "an object"},
	{kindNull, "null", "null"},
}

// kindsNamed reads a type name. One that is not known allows everything.
func kindsNamed(name string) kinds {
	for _, known := range kindNames {
		if strings.EqualFold(name, known.name) {
			return known.kinds
		}
	}
	return kindAny
}

// words lists the set twice: as type names, and as phrases for a sentence.
func (k kinds) words() (names, phrases []string) {
	if k&kindFraction != 0 {
		k |= kindNumber
	}
	for _, known := range kindNames {
		if k&known.kinds == known.kinds {
			names, phrases = append(names, known.name), append(phrases, known.phrase)
			k &^= known.kinds
		}
	}
	return names, phrases
}

// kindOf returns the type of a value, and the empty set for a missing one.
func kindOf(value rawjson.Value) kinds {
	if len(value) == 0 {
		return 0
	}
	switch value[0] {
	case '"':
		return kindString
	case '{':
		return kindObject
	case '[':
		return kindArray
	case 't', 'f':
		return kindBoolean
	case 'n':
		return kindNull
	}
	if !bytes.ContainsAny(value, ".eE") {
		return kindInteger
	}
	if number := exact(value); number == nil || number.IsInt() {
		return kindInteger
	}
	return kindFraction
}

// exact returns a number's value, or nil when writing it out would be costly.
func exact(number rawjson.Value) *big.Rat {
	const maxDigits = 400
	if len(number) > maxDigits {
		return nil
	}
	if e := bytes.IndexAny(number, "eE"); e >= 0 {
		if power, err := strconv.Atoi(string(number[e+1:])); err != nil || power > maxDigits || power < -maxDigits {
			return nil
		}
	}
	value, _ := new(big.Rat).SetString(string(number))
	return value
}

// compareNumbers goes to exact arithmetic only where floats cannot tell two numbers apart.
func compareNumbers(a, b rawjson.Value) int {
	x, _ := strconv.ParseFloat(string(a), 64) // out of range gives an infinity, which still orders
	y, _ := strconv.ParseFloat(string(b), 64)
	if x == y && !bytes.Equal(a, b) {
		if exactA, exactB := exact(a), exact(b); exactA != nil && exactB != nil {
			return exactA.Cmp(exactB)
		}
	}
	return cmp.Compare(x, y)
}

// count reads a keyword such as maxItems.
func count(value rawjson.Value, otherwise int) int {
	if n, err := strconv.ParseFloat(string(value), 64); err == nil && n >= 0 && n < math.MaxInt32 {
		return int(n)
	}
	return otherwise
}

// identity returns the same text for values that JSON Schema calls equal.
func identity(value rawjson.Value) string {
	var parts []string
	switch kindOf(value) {
	case kindString:
		return strconv.Quote(rawjson.Text(value))
	case kindInteger, kindFraction:
		if number := exact(value); number != nil {
			return number.RatString()
		}
	case kindArray:
		for element := range rawjson.Elements(value) {
			parts = append(parts, identity(element))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case kindObject:
		members := index(value)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			parts = append(parts, strconv.Quote(name)+":"+identity(members[name]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return string(value)
}

// index returns an object's members by name, or an array's by position.
func index(value rawjson.Value) map[string]rawjson.Value {
	members := map[string]rawjson.Value{}
	for name, member := range rawjson.Members(value) {
		members[string(name)] = member
	}
	for element := range rawjson.Elements(value) {
		members[strconv.Itoa(len(members))] = element
	}
	return members
}

// texts returns the strings in an array.
func texts(array rawjson.Value) []string {
	var list []string
	for element := range rawjson.Elements(array) {
		if kindOf(element) == kindString {
			list = append(list, rawjson.Text(element))
		}
	}
	return list
}

// plain returns a value as a person would type it: a string without its quotes.
func plain(value rawjson.Value) string {
	if kindOf(value) == kindString {
		return rawjson.Text(value)
	}
	return string(rawjson.OneLine(value))
}
