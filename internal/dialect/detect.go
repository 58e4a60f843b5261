package dialect

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/dialect/tree"
)

// usualDialect is assumed for mcpServers when nothing points to another program.
const usualDialect = "claude-code"

var (
	fencedBlock = pattern("(?ms)^[ \t]*(?:```|~~~)[^\n]*\n(.*?)^[ \t]*(?:```|~~~)")
	jsonStart   = pattern(`^\s*(?:[{/]|"[^"\n]*"\s*:\s*[{\[])`)
	tomlStart   = pattern(`^(?:\s*#.*\n)*\s*(?:\[[^{\n]+\]|[\w."'-]+\s*=)`)
	jsonMember  = pattern(`^(?:\s|//.*\n|/\*(?s:.*?)\*/)*"`)
)

func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

// parse reads a whole file or, failing that, the first block in Markdown that mentions a server.
func parse(text []byte, path string) (tree.Format, *tree.Node, error) {
	format := tree.FormatOf(path)
	parsedAs, root, err := parseAs(format, text)
	if err == nil && format != "" {
		return parsedAs, root, nil
	}
	blocks := fencedBlock().FindAllSubmatch(text, -1)
	if err == nil && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("```")) && (len(blocks) == 0 || holdsServer(root)) {
		return parsedAs, root, nil
	}
	for _, block := range blocks {
		if parsedAs, root, err = parseAs("", block[1]); err == nil && holdsServer(root) {
			break
		}
	}
	return parsedAs, root, err
}

func parseAs(format tree.Format, text []byte) (tree.Format, *tree.Node, error) {
	switch {
	case format != "":
	case jsonStart().Match(text):
		format = tree.JSON
	case tomlStart().Match(text):
		format = tree.TOML
	default:
		format = tree.YAML
	}
	if format == tree.JSON && jsonMember().Match(text) {
		text = slices.Concat([]byte("{"), text, []byte("\n}")) // members copied without their braces
	}
	root, err := tree.Parse(format, text)
	switch {
	case err != nil:
		return "", nil, fmt.Errorf("not valid %s: %w", format, err)
	case !root.Is(tree.Map):
		return "", nil, errors.New("it is not a JSON, TOML or YAML object of settings")
	}
	return format, root, nil
}

func looksLikeServer(node *tree.Node) bool {
	// Hooks and status lines have commands too.
	return node.Get("type").Value() != "command" && slices.ContainsFunc(
		[]string{"command", "cmd", "url", "uri", "serverUrl", "httpUrl", "baseUrl"},
		func(key string) bool { return node.Get(key).IsScalar() || node.Get(key).Is(tree.List) })
}

func holdsServer(node *tree.Node) bool {
	return looksLikeServer(node) || slices.ContainsFunc(node.All(), holdsServer)
}

func holdsOnlyServers(root *tree.Node) bool {
	return slices.ContainsFunc(root.Items, looksLikeServer) && !slices.ContainsFunc(root.Items, func(member *tree.Node) bool {
		return !member.Is(tree.Map) && member.Key != "$schema" && member.Key != "inputs"
	})
}

// dialectOfContent goes by where the servers are listed, then by telltales inside them.
func dialectOfContent(format tree.Format, root *tree.Node) string {
	mcp := root.Get("mcp")
	switch {
	case format == tree.TOML && mcp.Get("servers") != nil:
		return "squeezy"
	case format == tree.TOML:
		return "codex"
	case root.Get("context_servers") != nil:
		return "zed"
	case mcp.Get("client", "servers") != nil:
		return "anyy"
	case format == tree.YAML && root.Get("extensions") != nil:
		return "goose"
	case format == tree.YAML && mcp.Get("servers") != nil:
		return "glue"
	case root.Get("mcpServers").Is(tree.List), root.Get("experimental", "modelContextProtocolServers") != nil:
		return "continue"
	case slices.ContainsFunc(slices.Concat(mcp.All(), mcp.Get("servers").All()), isOpencodeServer):
		return "opencode"
	case root.Get("servers") != nil, root.Get("inputs") != nil, len(vscodeSettings(&file{root: root})) > 0:
		return "vscode"
	case root.Get("projects") != nil:
		return usualDialect
	case root.Get("imports") != nil:
		return "mcporter"
	case mcp.Get("allowed") != nil, mcp.Get("excluded") != nil:
		return "gemini"
	}
	servers := root.Get("mcpServers")
	if servers == nil && holdsOnlyServers(root) {
		servers = root
	}
	return dialectOfEntries(servers)
}

func isOpencodeServer(node *tree.Node) bool {
	kind := node.Get("type").Value()
	return kind == "local" || kind == "remote"
}

func dialectOfEntries(servers *tree.Node) string {
	for _, sign := range []struct {
		dialect     string
		keys, texts []string
	}{
		{"opencode", []string{"environment"}, nil},
		{"gemini", []string{"httpUrl", "trust", "includeTools", "excludeTools"}, nil},
		{"mcporter", []string{"allowedTools", "blockedTools", "bearerTokenEnv", "lifecycle"}, []string{"$env:"}},
		{"anyy", []string{"exposure", "toolExposure"}, nil},
		{"windsurf", []string{"serverUrl"}, nil},
		{"cline", []string{"transportType", "autoApprove"}, nil},
		{usualDialect, []string{"alwaysLoad", "headersHelper"}, []string{"${CLAUDE_"}},
		{"vscode", nil, []string{"${input:"}},
		{"cursor", []string{"envFile"}, []string{"${env:", "${workspaceFolder", "${userHome}"}},
		// It expands the variables in its own arguments, and Claude Desktop leaves them to it.
		{"claude-desktop", nil, []string{"mcp-remote"}},
	} {
		for _, server := range servers.All() {
			if slices.ContainsFunc(sign.keys, func(key string) bool { return server.Get(key) != nil }) ||
				slices.ContainsFunc(sign.texts, func(text string) bool { return containsText(server, text) }) {
				return sign.dialect
			}
		}
	}
	return usualDialect
}

func containsText(node *tree.Node, text string) bool {
	return strings.Contains(node.Text, text) ||
		slices.ContainsFunc(node.Items, func(item *tree.Node) bool { return containsText(item, text) })
}
