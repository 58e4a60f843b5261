package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// problem is why a value does not fit. It never quotes the value, which may be a secret.
type problem struct {
	path    []string // from the arguments down to the value
	text    string   // completes "argument NAME …"
	missing []string // instead of text: the members that the value lacks
	options []rawjson.Value
	// hint is put off because most problems, those of alternatives, are never shown.
	hint func() string
}

func wrong(format string, args ...any) *problem { return &problem{text: fmt.Sprintf(format, args...)} }

func wrongKind(want kinds, value rawjson.Value) *problem {
	if want == 0 {
		return wrong("must be left out")
	}
	_, wanted := want.words()
	got := "a number"
	switch kind := kindOf(value); {
	case kind == kindBoolean:
		got = "a boolean"
	case kind == kindFraction && want&kindInteger != 0:
		got = "a fraction"
	case kind&kindNumber == 0:
		_, phrases := kind.words()
		got = phrases[0]
	}
	return wrong("must be %s, not %s", strings.Join(wanted, " or "), got)
}

func notListed(options []rawjson.Value, value rawjson.Value) *problem {
	return &problem{options: options, hint: func() string {
		names := make([]string, len(options))
		for i, option := range options {
			names[i] = plain(option)
		}
		return didYouMean(plain(value), names)
	}}
}

func unknown(n *node, name string) *problem {
	return &problem{text: "is not known", hint: func() string {
		if hint := didYouMean(name, n.names); hint != "" {
			return hint
		}
		if len(n.names) == 0 {
			return "leave it out"
		}
		return "the known names are " + listed(n.names, ", ")
	}}
}

func missing(n *node, object rawjson.Value, names []string) *problem {
	return &problem{missing: names, hint: func() string {
		for given := range rawjson.Members(object) {
			if n.properties[string(given)] == nil {
				if hint := didYouMean(string(given), names); hint != "" {
					return fmt.Sprintf("%.64q is not known; %s", given, hint)
				}
			}
		}
		described := make([]string, len(names))
		for i, name := range names {
			described[i] = fmt.Sprintf("%s (%s)", name, label(orAnything(n.properties[name])))
		}
		return "add " + listed(described, ", ")
	}}
}

func didYouMean(typed string, names []string) string {
	return fault.New(fault.InvalidArgs, "").Suggest(typed, names).Hint
}

// closest explains a value that fits none of the branches, by the one it was most likely meant for.
func closest(branches []*node, problems []*problem, value rawjson.Value) *problem {
	var allowed kinds
	var near []*problem
	for i, branch := range branches {
		if allowed |= branch.possible; branch.possible&kindOf(value) != 0 {
			near = append(near, problems[i])
		}
	}
	if near == nil {
		return wrongKind(allowed, value)
	}
	// A wrong constant says that the value was meant for another branch.
	var options []rawjson.Value
	for _, p := range near {
		if p.options == nil {
			return p
		}
		if slices.Equal(p.path, near[0].path) {
			options = append(options, p.options...)
		}
	}
	near[0].options = options
	return near[0]
}

func (p *problem) inside(name string) *problem {
	p.path = slices.Insert(p.path, 0, name)
	return p
}

func (p *problem) fault() *fault.Error {
	hint := ""
	if p.hint != nil {
		hint = p.hint()
	}
	if hint == "" {
		hint = "correct the arguments and call again"
	}
	return fault.New(fault.InvalidArgs, "%s", p.message()).WithHint("%s", hint)
}

func (p *problem) message() string {
	quote := func(path ...string) string { return fmt.Sprintf("%.200q", strings.Join(path, ".")) }
	if p.missing != nil {
		names := make([]string, len(p.missing))
		for i, name := range p.missing {
			names[i] = quote(append(slices.Clone(p.path), name)...)
		}
		if len(names) > 1 {
			return "missing required arguments " + listed(names, ", ")
		}
		return "missing required argument " + names[0]
	}
	subject := "the arguments"
	if p.path != nil {
		subject = "argument " + quote(p.path...)
	}
	if p.options != nil {
		return subject + " must be " + listed(literals(p.options), " or ")
	}
	return subject + " " + p.text
}

func literals(values []rawjson.Value) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = string(rawjson.OneLine(value))
	}
	return list
}

// listed joins the start of a list.
func listed(words []string, separator string) string {
	const most = 20
	if len(words) > most {
		words = append(words[:most:most], strconv.Itoa(len(words)-most)+" more")
	}
	return strings.Join(words, separator)
}

func plural(n int, unit string) string {
	if n != 1 {
		unit += "s"
	}
	return strconv.Itoa(n) + " " + unit
}
