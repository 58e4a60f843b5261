package install

import (
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/dialect/tree"
)

// approveWrappers turns off Codex's question about the tools that only make other calls,
// each of which toolpost's gate then judges. Codex would ask twice, and `codex exec`
// would refuse even those that only read. Whatever the user has set stays.
func (t target) approveWrappers(entry *tree.Node, report *Report) {
	// A server that is fronted alone keeps its names, and may have a run_code of its own.
	frontsOne := slices.ContainsFunc(t.words(entry), func(word string) bool {
		flag, _, _ := strings.Cut(word, "=")
		return flag == "--only" || flag == "--url" || flag == "--"
	})
	if frontsOne || entry.At("default_tools_approval_mode") != nil {
		return
	}
	tools := &tree.Node{Kind: tree.Map, Key: "tools", Items: slices.Clone(entry.At("tools").All())}
	var approved []string
	for _, name := range []string{"call_tool", "run_code"} {
		if tools.At(name) == nil {
			setMember(tools, &tree.Node{Kind: tree.Map, Key: name, Items: []*tree.Node{text("approval_mode", "approve")}})
			approved = append(approved, name)
		}
	}
	if len(approved) > 0 {
		setMember(entry, tools)
		report.note("Codex will not ask about %s, since toolpost's policy decides each call made that way; see `toolpost help agents`", strings.Join(approved, " or "))
	}
}
