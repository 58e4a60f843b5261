package install

import (
	"bytes"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/dialect/tree"
)

// spliceTOML takes out the statements under path, and writes value as a table
// where that table was, or else at the end.
func spliceTOML(text, newline string, path []string, value *tree.Node) (string, error) {
	statements, err := tree.Statements(text)
	if err != nil {
		return "", err
	}
	var (
		kept  []byte
		table []string
		done  int
		place = -1
	)
	for _, statement := range statements {
		key := statement.Path()
		if statement.Header {
			table = key
		} else {
			key = slices.Concat(table, key)
		}
		kept = append(kept, text[done:statement.Start]...)
		done = statement.End
		switch {
		case !hasPrefix(key, path):
			if !statement.Header && hasPrefix(path, key) {
				return "", errInline
			}
			kept = append(kept, text[statement.Start:statement.End]...)
		case statement.Header:
			if bytes.HasSuffix(kept, []byte("\n"+newline)) {
				kept = kept[:len(kept)-len(newline)] // the blank line that set it off
			}
			if place < 0 {
				place = len(kept)
			}
		}
	}
	rest := string(kept) + text[done:]
	if value == nil {
		return rest, nil
	}
	if place < 0 {
		place = len(rest)
	}
	lines := tomlTable(path, value)
	if place > 0 {
		lines = slices.Insert(lines, 0, "")
	}
	return rest[:place] + strings.Join(lines, newline) + newline + rest[place:], nil
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// tomlTable writes only TOML 1.0, which every host reads.
func tomlTable(path []string, value *tree.Node) []string {
	var keys []string
	for _, key := range path {
		keys = append(keys, bareKey(key))
	}
	lines := []string{"[" + strings.Join(keys, ".") + "]"}
	for _, member := range value.Items {
		lines = append(lines, tomlAssignments(bareKey(member.Key), member, false)...)
	}
	return lines
}

// tomlAssignments writes a table of tables with dotted keys, as nobody could add to an inline one from another line.
func tomlAssignments(key string, value *tree.Node, dotted bool) (lines []string) {
	isTable := func(node *tree.Node) bool { return node.Is(tree.Map) && !node.IsEmpty() }
	if !isTable(value) || !dotted && !slices.ContainsFunc(value.Items, isTable) {
		return []string{key + " = " + inline(value, tomlStyle)}
	}
	for _, member := range value.Items {
		lines = append(lines, tomlAssignments(key+"."+bareKey(member.Key), member, true)...)
	}
	return lines
}
