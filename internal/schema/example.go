package schema

import (
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Example returns the KEY=VALUE words of an example call, not quoted for a
// shell: the required arguments, or the first one when none is required.
func Example(schema rawjson.Value) []string {
	members := parse(inline(Repair(schema))).members()
	var words []string
	for _, p := range members {
		if p.required {
			words = append(words, exampleWord(p))
		}
	}
	if words == nil && len(members) > 0 {
		return []string{exampleWord(members[0])}
	}
	return words
}

func exampleWord(p property) string {
	value := sample(p.schema, p.name, 0)
	if typed := (assignment{text: plain(value)}).typed(p.schema); identity(typed) != identity(value) {
		return p.name + ":=" + string(value)
	}
	return p.name + "=" + plain(value)
}

// sample makes up a value, preferring those that the schema offers.
func sample(n *node, name string, depth int) rawjson.Value {
	f := describe(n)
	options, _ := choices(n)
	for _, offered := range append([]rawjson.Value{f.example, f.Default}, options...) {
		if !rawjson.IsNull(offered) && string(offered) != `""` {
			return rawjson.OneLine(offered)
		}
	}
	const deepest = 4
	switch {
	case n.possible&kindString != 0:
		return rawjson.String(sampleText(f.Format, name))
	case n.possible&kindNumber != 0:
		return sampleNumber(f)
	case n.possible&kindBoolean != 0:
		return rawjson.Value("true")
	case n.possible&kindArray != 0:
		if depth == deepest {
			return rawjson.Array(nil)
		}
		return rawjson.Array([]rawjson.Value{sample(orAnything(n.element(0)), name, depth+1)})
	case n.possible&kindObject != 0:
		var object rawjson.Object
		for _, p := range n.members() {
			if p.required && depth < deepest {
				object.Add(p.name, sample(p.schema, p.name, depth+1))
			}
		}
		return object.Value()
	}
	return rawjson.Value("null")
}

func sampleText(format, name string) string {
	switch format {
	case "uri", "url":
		return "https://example.com"
	case "email":
		return "name@example.com"
	case "date":
		return "2030-01-31"
	case "date-time":
		return "2030-01-31T12:00:00Z"
	}
	return strings.ToUpper(name)
}

func sampleNumber(f Field) rawjson.Value {
	one := rawjson.Int(1)
	switch {
	case f.Minimum != nil && compareNumbers(f.Minimum, one) > 0:
		return f.Minimum
	case f.Maximum != nil && compareNumbers(f.Maximum, one) < 0:
		return f.Maximum
	case f.ExclusiveMinimum != nil && compareNumbers(f.ExclusiveMinimum, one) >= 0:
		bound, _ := strconv.ParseFloat(string(f.ExclusiveMinimum), 64)
		return rawjson.Int(int64(bound) + 1)
	}
	return one
}
