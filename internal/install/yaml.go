package install

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/dialect/tree"
)

// emptyValue splits a line such as `key: {} # note` around its value.
var emptyValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([^#]*?:)(?:[ \t]+(?:\{ *\}|\[ *\]|null|~))?((?:[ \t]+#.*)?\s*)$`)
})

// spliceYAML replaces, adds or removes the lines of one entry in block style.
func spliceYAML(text, newline string, root *tree.Node, path []string, value *tree.Node, listed bool) (string, error) {
	lines := slices.Collect(strings.Lines(text))
	parent, depth := root, 0
	for depth < len(path)-1 && parent.At(path[depth]) != nil {
		parent, depth = parent.At(path[depth]), depth+1
	}
	var start, end, indent int
	switch old := root.At(path...); {
	case parent.IsScalar():
		return "", fmt.Errorf("%s is not a list of servers", parent.Key)
	case strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), "\r\u0085\u2028\u2029"):
		return "", errors.New("it has line ends other than LF and CRLF") // the parser counts them, and lines does not
	case !parent.IsEmpty() && parent.Items[len(parent.Items)-1].Line <= parent.Line:
		return "", errInline
	case old != nil:
		start, end, indent = yamlBlock(lines, old, listed)
		if value == nil && len(parent.Items) == 1 {
			empty := " {}"
			if listed {
				empty = " []"
			}
			lines[parent.Line-1] = emptyValue().ReplaceAllString(lines[parent.Line-1], "${1}"+empty+"${2}")
		}
	case !parent.IsEmpty():
		_, end, indent = yamlBlock(lines, parent.Items[len(parent.Items)-1], parent.Is(tree.List))
		start = end
	case parent == root:
		lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "{}" })
		start, end = len(lines), len(lines)
	default:
		lines[parent.Line-1] = emptyValue().ReplaceAllString(lines[parent.Line-1], "${1}${2}")
		start, end, indent = parent.Line, parent.Line, indentOf(lines[parent.Line-1])+2
	}
	var added []string
	if value != nil {
		for _, line := range yamlLines(nest(path[depth:], value, listed)) {
			added = append(added, strings.Repeat(" ", indent)+line+newline)
		}
	}
	return strings.Join(slices.Replace(lines, start, end, added...), ""), nil
}

// yamlBlock finds the lines of a member or an item, without the comments and blank lines after it.
func yamlBlock(lines []string, node *tree.Node, isItem bool) (start, end, indent int) {
	start = min(node.Line, len(lines)) - 1
	if isItem && start > 0 && strings.TrimSpace(lines[start-1]) == "-" {
		start--
	}
	indent, end = indentOf(lines[start]), start+1
	for i := end; i < len(lines); i++ {
		line := strings.TrimSpace(lines[i])
		// A member's list may stand at the member's own indentation.
		ownItem := !isItem && indentOf(lines[i]) == indent && (line == "-" || strings.HasPrefix(line, "- "))
		switch {
		case line == "":
		case indentOf(lines[i]) > indent || ownItem:
			end = i + 1
		case line[0] != '#':
			return start, end, indent
		}
	}
	return start, end, indent
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// nest wraps an entry in the containers that its path still needs.
func nest(path []string, entry *tree.Node, listed bool) *tree.Node {
	switch {
	case len(path) > 1:
		return &tree.Node{Kind: tree.Map, Items: []*tree.Node{nest(path[1:], entry, listed).Named(path[0])}}
	case listed:
		return &tree.Node{Kind: tree.List, Items: []*tree.Node{entry}}
	default:
		return &tree.Node{Kind: tree.Map, Items: []*tree.Node{entry.Named(path[0])}}
	}
}

// yamlLines writes the members of a map, or the items of a list, in block style.
func yamlLines(node *tree.Node) (lines []string) {
	for _, item := range node.Items {
		lead := "- "
		if node.Is(tree.Map) {
			lead = yamlString(item.Key) + ": "
		}
		switch {
		case item.Is(tree.String):
			lines = append(lines, lead+yamlString(item.Text))
		case len(item.Items) == 0:
			lines = append(lines, lead+inline(item, yamlStyle))
		default:
			first := len(lines)
			if node.Is(tree.Map) {
				lines = append(lines, strings.TrimSpace(lead))
			}
			for _, line := range yamlLines(item) {
				lines = append(lines, "  "+line)
			}
			if node.Is(tree.List) {
				lines[first] = lead + lines[first][len(lead):]
			}
		}
	}
	return lines
}

var plainYAML = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:[A-Za-z_/]|--\w)[\w./-]*$`) })

// yamlString quotes whatever some version of YAML might read as other than text.
func yamlString(text string) string {
	if !plainYAML().MatchString(text) || slices.Contains([]string{"true", "false", "yes", "no", "on", "off", "y", "n", "null"}, strings.ToLower(text)) {
		return quote(text)
	}
	return text
}
