package schema

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// FromPairs builds arguments from the shell's words, on top of the object base
// (which may be nil).
//
//	KEY=VALUE    VALUE takes the type that the schema gives KEY
//	KEY:=JSON    JSON as written
//	a.b=1        a member of an object; a.0=1 is an element of an array
//	KEY=a KEY=b  an array
//
// A VALUE that cannot take its type stays a string, for [Schema.Validate] to report.
func FromPairs(schema, base rawjson.Value, pairs []string) (rawjson.Value, error) {
	if base = bytes.TrimSpace(base); rawjson.IsNull(base) {
		base = emptyObject()
	}
	if !rawjson.Valid(base) || kindOf(base) != kindObject {
		return nil, fault.New(fault.InvalidArgs, "the arguments must be a JSON object").WithHint(`write them like {"key": "value"}`)
	}
	if len(pairs) == 0 {
		return base, nil
	}
	assignments := make([]assignment, len(pairs))
	for i, pair := range pairs {
		var err error
		if assignments[i], err = parsePair(pair); err != nil {
			return nil, err
		}
	}
	return assignMembers(parse(schema), base, assignments)
}

type assignment struct {
	key     string   // as typed
	path    []string // what is left of the key below the current value
	text    string
	literal rawjson.Value // set by :=
}

func parsePair(pair string) (assignment, error) {
	key, text, ok := strings.Cut(pair, "=")
	key, isJSON := strings.CutSuffix(key, ":")
	a := assignment{key: key, path: strings.Split(key, "."), text: text}
	switch {
	case strings.HasPrefix(pair, "{"):
		return a, fault.New(fault.Usage, "expected KEY=VALUE, not JSON").WithHint("pass a JSON object with --args")
	case !ok || key == "":
		return a, fault.New(fault.Usage, "expected KEY=VALUE, not %.40q", pair).WithHint("name each argument, and quote a value that has spaces: KEY='two words'")
	case len(a.path) > maxDepth:
		return a, fault.New(fault.Limit, "a key may have at most %d parts", maxDepth).WithHint("pass the arguments with --args")
	case isJSON:
		if a.literal = asJSON(text); a.literal == nil {
			return a, fault.New(fault.InvalidArgs, "the value of %q is not JSON", key).WithHint("quote the JSON for your shell, or write %s=VALUE", key)
		}
	}
	return a, nil
}

// groupByName takes one name off each path. A declared name may itself have dots.
func groupByName(n *node, assignments []assignment) (names []string, groups map[string][]assignment) {
	groups = map[string][]assignment{}
	for _, a := range assignments {
		parts := len(a.path)
		for parts > 1 && n.declared(strings.Join(a.path[:parts], ".")) == nil {
			parts--
		}
		name := strings.Join(a.path[:parts], ".")
		if groups[name] == nil {
			names = append(names, name)
		}
		a.path = a.path[parts:]
		groups[name] = append(groups[name], a)
	}
	return names, groups
}

func assign(n *node, old rawjson.Value, assignments []assignment) (rawjson.Value, error) {
	n = orAnything(n)
	nested := func(a assignment) bool { return len(a.path) > 0 }
	whole := slices.DeleteFunc(slices.Clone(assignments), nested)
	inner := slices.DeleteFunc(assignments, func(a assignment) bool { return !nested(a) })
	if len(whole) > 0 {
		var err error
		if old, err = assignWhole(n, whole); err != nil || len(inner) == 0 {
			return old, err
		}
	}
	switch kind := kindOf(old); {
	case kind == kindArray, rawjson.IsNull(old) && n.possible&(kindArray|kindObject) == kindArray:
		return assignElements(n, old, inner)
	case kind == kindObject, rawjson.IsNull(old):
		return assignMembers(n, old, inner)
	}
	return nil, fault.New(fault.InvalidArgs, "%q is inside an argument that already has a plain value", inner[0].key).WithHint("give only one of the two")
}

func assignMembers(n *node, object rawjson.Value, assignments []assignment) (rawjson.Value, error) {
	names, groups := groupByName(n, assignments)
	values := index(object)
	for _, name := range names {
		var err error
		if values[name], err = assign(n.member(name), values[name], groups[name]); err != nil {
			return nil, err
		}
	}
	var out rawjson.Object
	add := func(name string) {
		out.Add(name, values[name])
		delete(values, name)
	}
	for name := range rawjson.Members(object) {
		add(string(name))
	}
	for _, name := range names {
		add(name)
	}
	return out.Value(), nil
}

func assignElements(n *node, array rawjson.Value, assignments []assignment) (rawjson.Value, error) {
	names, groups := groupByName(n, assignments)
	elements := slices.Collect(rawjson.Elements(array))
	for _, name := range names {
		i, err := strconv.Atoi(name)
		if err != nil || i < 0 || i > len(elements) {
			return nil, fault.New(fault.InvalidArgs, "%q is inside an array, and %q is not a position in it", groups[name][0].key, name).
				WithHint("number the items in order; the next is %d", len(elements))
		}
		if i == len(elements) {
			elements = append(elements, nil)
		}
		if elements[i], err = assign(n.element(i), elements[i], groups[name]); err != nil {
			return nil, err
		}
	}
	return rawjson.Array(elements), nil
}

// assignWhole makes one value from all the words that have the same key.
func assignWhole(n *node, words []assignment) (rawjson.Value, error) {
	if first := words[0]; len(words) == 1 {
		value := first.typed(n)
		if first.literal != nil || n.possible&kindArray == 0 || n.possible&kindOf(value) != 0 {
			return value, nil
		}
	}
	if n.possible&kindArray == 0 {
		return nil, fault.New(fault.InvalidArgs, "argument %q is given %d times, but is not an array", words[0].key, len(words)).WithHint("give it once")
	}
	elements := make([]rawjson.Value, len(words))
	for i, word := range words {
		elements[i] = word.typed(orAnything(n.element(i)))
	}
	return rawjson.Array(elements), nil
}

// typed reads the text as the type that n asks for. Where a string is allowed
// too, it is the other type only if it is written as JSON and fits.
func (a assignment) typed(n *node) rawjson.Value {
	if a.literal != nil {
		return a.literal
	}
	value, stringAllowed := asJSON(a.text), n.possible&kindString != 0
	if kind := kindOf(value); kind&n.possible&^kindString != 0 || kind == kindFraction && n.possible&kindInteger != 0 {
		if !stringAllowed || newChecker(value).check(n, value) == nil {
			return value
		}
	}
	if !stringAllowed {
		if value := spelledLoosely(n.possible, strings.TrimSpace(a.text)); value != nil {
			return value
		}
	}
	return rawjson.String(a.text)
}

var looseNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\+|(-))?0*(\d*)(\.\d+)?$`) })

// spelledLoosely reads booleans and numbers as people write them: Yes, +5, 007, .5.
func spelledLoosely(allowed kinds, text string) rawjson.Value {
	if allowed&kindBoolean != 0 {
		switch strings.ToLower(text) {
		case "true", "yes", "on", "1":
			return rawjson.Value("true")
		case "false", "no", "off", "0":
			return rawjson.Value("false")
		}
	}
	if allowed&kindNumber != 0 && strings.ContainsAny(text, "0123456789") {
		if m := looseNumber().FindStringSubmatch(text); m != nil {
			if m[2] == "" {
				m[2] = "0"
			}
			return rawjson.Value(m[1] + m[2] + m[3])
		}
	}
	return nil
}
