package dialect

import (
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/dialect/tree"
)

// claudeProjects finds the servers that are private to one project.
func claudeProjects(f *file) (all []listed) {
	for _, project := range f.root.Get("projects").All() {
		for _, name := range project.Get("disabledMcpServers").Values() {
			if project.Get("mcpServers").At(name) == nil && f.root.Get("mcpServers").At(name) != nil {
				f.warn("%s is switched off in %s, which was not carried over: run `toolpost disable --local` for it there", name, project.Key)
			}
		}
		for _, item := range f.under("projects", project.Key, "mcpServers") {
			item.project = project.Key
			all = append(all, item)
		}
	}
	return all
}

// vscodeSettings finds servers in the places that VS Code used before mcp.json.
func vscodeSettings(f *file) (all []listed) {
	for _, settings := range [][]string{nil, {"settings"}, {"customizations", "vscode"}, {"customizations", "vscode", "settings"}} {
		all = append(all, f.under(slices.Concat(settings, []string{"mcp", "servers"})...)...)
		all = append(all, f.under(slices.Concat(settings, []string{"mcp.servers"})...)...)
	}
	return all
}

// vscodeInputNamed finds an input, which is declared beside the list of servers.
func vscodeInputNamed(e *entry, id string) *tree.Node {
	beside := e.file.root.Get(e.Place[:max(0, len(e.Place)-2)]...)
	for _, input := range slices.Concat(beside.Get("inputs").All(), beside.Get("mcp.inputs").All()) {
		if input.Get("id").Value() == id {
			return input
		}
	}
	return nil
}

// opencodeServers finds those of version 2, under mcp.servers, then those of version 1, under mcp.
func opencodeServers(f *file) (all []listed) {
	isServer := func(node *tree.Node) bool { return node.Get("type").Is(tree.String) }
	if !isServer(f.root.Get("mcp", "servers")) {
		all = f.under("mcp", "servers")
	}
	for _, item := range f.under("mcp") {
		if key := tree.Fold(item.name); key != "servers" && key != "timeout" || isServer(item.node) {
			all = append(all, item)
		}
	}
	if f.root.Get("mcp", "timeout", "catalog") != nil {
		f.warn("mcp.timeout.catalog was not carried over")
	}
	return all
}

// mcporterImports only reports the other programs that mcporter reads.
func mcporterImports(f *file) []listed {
	if imports := f.root.Get("imports").Values(); len(imports) > 0 {
		f.warn("imports (%s) was not followed: run `toolpost import` to find those programs' servers", strings.Join(imports, ", "))
	}
	return nil
}
