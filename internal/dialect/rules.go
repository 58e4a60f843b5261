package dialect

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/glob"
)

// ruleSource is where a program keeps rules that allow or refuse tools by name.
// Those rules stop fitting once the tools come from toolpost.
type ruleSource struct {
	file string // beside the file of servers; "" for that file itself
	key  string // a dotted path; "" for everything
}

// noteRulesBeside looks at the program's other files. One that is missing or
// does not parse holds no rule that the program obeys.
func (f *file) noteRulesBeside() {
	for _, source := range f.dialect.rules {
		if source.file == "" {
			continue
		}
		for _, path := range inFolder(f.folder(), source.file) {
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > MaxFileBytes {
				continue
			}
			data, _ := os.ReadFile(path)
			if root, err := tree.Parse(tree.FormatOf(path), data); err == nil {
				f.noteRulesIn(root, source.key, path)
			}
		}
	}
}

// noteRules looks at the file of servers itself.
func (f *file) noteRules() {
	for _, source := range f.dialect.rules {
		if source.file == "" {
			f.noteRulesIn(f.root, source.key, f.Path)
		}
	}
}

func (f *file) noteRulesIn(root *tree.Node, key, path string) {
	var at []string
	if key != "" {
		at = strings.Split(key, ".")
	}
	eachRule(root.Get(at...), at, func(at []string, value string) {
		for i := range f.Servers {
			server := &f.Servers[i]
			names := func(text string) bool { return namesServer(text, server.Name) }
			if !names(value) && !slices.ContainsFunc(at, names) || f.carryClaudeDenial(server, at, value) {
				continue
			}
			addOnce(&server.Warnings, "the rule "+strings.Join(at, ".")+": "+value+" in "+filepath.Base(path)+
				" was not carried over; restate it in toolpost's policy")
		}
	})
}

// carryClaudeDenial turns a denial of mcp__SERVER or mcp__SERVER__TOOL into disabledTools.
func (f *file) carryClaudeDenial(server *Server, at []string, rule string) bool {
	if f.Dialect != "claude-code" || at[len(at)-1] != "deny" {
		return false
	}
	if rule == "mcp__"+server.Name {
		rule += "__*"
	}
	tool, ok := strings.CutPrefix(rule, "mcp__"+server.Name+"__")
	if ok {
		addOnce(&server.Entry.DisabledTools, tool)
	}
	return ok
}

func eachRule(node *tree.Node, at []string, visit func(at []string, value string)) {
	if node.IsScalar() {
		visit(at, node.Text)
	}
	for _, item := range node.All() {
		switch {
		case node.Is(tree.List):
			eachRule(item, at, visit)
		case item.Key != "prompt" && item.Key != "description":
			eachRule(item, append(slices.Clip(at), item.Key), visit)
		}
	}
}

// namesServer reports whether a rule such as mcp__wiki__edit, wiki_*, wi* or Mcp(wiki:edit) is about a server.
func namesServer(rule, server string) bool {
	words := func(text string) string {
		return " " + strings.Join(strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r)
		}), " ") + " "
	}
	if strings.Contains(rule, "(") && !strings.HasPrefix(strings.ToLower(rule), "mcp") {
		return false // a shell command or a path, as in Bash(git status)
	}
	return strings.Contains(words(rule), words(server)) || rule != "*" && glob.Match(rule, server+"_")
}
