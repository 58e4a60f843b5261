package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
)

// warnings says where a change, though valid, may not do what its author expects.
func (c change) warnings(name string, before, after *loader) []string {
	layers := after.layers[name]
	if layers == nil {
		return nil
	}
	var warnings []string
	s, problems := after.build(name, layers)
	for _, p := range problems {
		if p.code != fault.Untrusted {
			warnings = append(warnings, p.Message+"; "+p.Hint)
		}
	}
	entry := after.entryIn(c.scope, name)
	switch {
	case entry == nil && c.removes && definer(layers).defines():
		return append(warnings, fmt.Sprintf("server %q is still defined at %s", name, s.Defined))
	case entry == nil:
		return warnings
	case slices.Index(layers, entry) < slices.Index(layers, definer(layers)):
		warnings = append(warnings, fmt.Sprintf("in this workspace, server %q is replaced by the one at %s", name, s.Defined))
	case entry.Permission != "" && entry.Permission != s.Permission:
		warnings = append(warnings, fmt.Sprintf("server %q: permission stays %s, as another scope decides", name, s.Permission))
	}
	var old []field
	if previous := before.entryIn(c.scope, name); previous != nil && !c.replaces {
		old = previous.expandable()
	}
	for _, f := range entry.expandable() {
		if advice := cmp.Or(unbraced(f.text), unsplit(f)); advice != "" && !slices.Contains(old, f) {
			warnings = append(warnings, fmt.Sprintf("server %q: %s: %s", name, f.key, advice))
		}
	}
	return warnings
}

// unsplit advises on a command that looks like a whole command line, rather than a path with a space.
func unsplit(f field) string {
	if first, _, several := strings.Cut(f.text, " "); f.key != "command" || !several || strings.ContainsAny(first, `/\$`) {
		return ""
	}
	return "no shell splits it, so all of it names the program; give each argument as a word of its own"
}

// unbraced advises on text that a shell or another program would have expanded.
func unbraced(text string) string {
	if command, ok := strings.CutPrefix(text, "!"); ok && command != "" {
		if !strings.Contains(command, " ") {
			command = "COMMAND" // one word may be a password
		}
		return "a leading ! is kept as typed; to run a command, write ${cmd:" + command + "}"
	}
	literal, _ := substitute(text, func(expression) string { return " " })
	for _, word := range strings.FieldsFunc(literal, func(r rune) bool { return !isWordCharacter(r) && r != '$' }) {
		name, ok := strings.CutPrefix(word, "$")
		if ok && isVariable(name) && name[0] > '9' && (name == strings.ToUpper(name) || name == strings.ToLower(name)) {
			return fmt.Sprintf("$%s is kept as typed; to use the variable, write ${%s}", name, name)
		}
	}
	return ""
}
