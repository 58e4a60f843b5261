package install

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/dialect"
	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/fault"
)

// client is a host, and how to write an entry for it. Package dialect knows its files.
type client struct {
	name string
	key  string // the dotted path of its list of servers
	// anyFolder says that its versions read different folders, so a file that exists shows which is in use.
	anyFolder bool
	// projectFile is toolpost's own file, for a host that reads a whole folder of them.
	projectFile string

	// commandKey and envKey default to command and env.
	commandKey, envKey string
	// commandIsList puts the arguments into the command.
	commandIsList bool
	// listed says that servers are items of a list, which carry their names.
	listed bool
	// fixed are the other fields that the host needs.
	fixed    []*tree.Node
	timeouts []timeoutField
	// header is what a new file starts with.
	header string

	variables passing
	// reference spells, for byReference, a variable that the host is to fill in.
	reference string
	// workspaceArg is the host's expression for the open folder, if it starts servers elsewhere.
	workspaceArg string
	// needsPath is for a desktop program that does not read the shell's PATH.
	needsPath bool

	defersTools bool
}

// passing says how a variable of the user's reaches a host's server.
type passing int

const (
	inherited   passing = iota
	byName              // the entry lists its name in env_vars
	byReference         // the entry's env has an expression for it
	never
)

// timeoutField is one of a host's timeouts.
type timeoutField struct {
	key     string
	unit    time.Duration
	startup bool // else it bounds calls, or everything
}

var clients = sync.OnceValue(func() []client {
	stdio := []*tree.Node{text("type", "stdio")}
	inSeconds, inMilliseconds := []timeoutField{{key: "timeout", unit: time.Second}}, []timeoutField{{key: "timeout", unit: time.Millisecond}}
	return []client{
		{name: "claude-desktop", key: "mcpServers", variables: never, needsPath: true},
		{name: "claude-code", key: "mcpServers", fixed: stdio, defersTools: true},
		{name: "cursor", key: "mcpServers", variables: byReference, reference: "${env:%s}", workspaceArg: "${workspaceFolder}", defersTools: true},
		{name: "vscode", key: "servers", fixed: stdio},
		{
			name: "codex", key: "mcp_servers", variables: byName, defersTools: true,
			timeouts: []timeoutField{{"startup_timeout_sec", time.Second, true}, {"tool_timeout_sec", time.Second, false}},
		},
		// Without a default Gemini would pass the expression itself when the variable is unset.
		{name: "gemini", key: "mcpServers", variables: byReference, reference: "${%s:-}"},
		{name: "opencode", key: "mcp", commandIsList: true, envKey: "environment", fixed: []*tree.Node{text("type", "local")}, timeouts: inMilliseconds},
		{name: "zed", key: "context_servers", timeouts: inSeconds},
		{name: "windsurf", key: "mcpServers", anyFolder: true, variables: byReference, reference: "${env:%s}"},
		{name: "cline", key: "mcpServers", anyFolder: true, variables: byReference, reference: "${env:%s}", timeouts: inSeconds},
		{
			name: "goose", key: "extensions", commandKey: "cmd", envKey: "envs", timeouts: inSeconds,
			fixed: []*tree.Node{text("name", entryName), text("type", "stdio"), {Kind: tree.Bool, Key: "enabled", Text: "true"}},
		},
		{
			name: "continue", key: "mcpServers", listed: true, projectFile: ".continue/mcpServers/toolpost.yaml", variables: never,
			fixed: []*tree.Node{text("name", entryName)}, header: "name: toolpost\nversion: 1.0.0\nschema: v1\n",
			timeouts: []timeoutField{{"connectionTimeout", time.Millisecond, true}},
		},
		{name: "mcporter", key: "mcpServers", anyFolder: true},
		{
			name: "squeezy", key: "mcp.servers", fixed: []*tree.Node{text("transport", "stdio")},
			timeouts: []timeoutField{{"discovery_timeout_ms", time.Millisecond, true}, {"tool_call_timeout_ms", time.Millisecond, false}},
		},
		{name: "glue", key: "mcp.servers", variables: byReference, reference: "${%s}", timeouts: []timeoutField{{key: "call_timeout_seconds", unit: time.Second}}},
		{name: "anyy", key: "mcp.client.servers", variables: byReference, reference: "${%s}", timeouts: []timeoutField{{key: "call_timeout_ms", unit: time.Millisecond}}},
	}
})

// Clients lists the hosts that toolpost can be installed into.
func Clients() []string {
	var names []string
	for _, c := range clients() {
		names = append(names, c.name)
	}
	return names
}

// DefersTools reports whether a host keeps tools out of its model's context by
// itself, so that toolpost should list them all.
func DefersTools(name string) bool {
	c, err := lookup(name)
	return err == nil && c.defersTools
}

func lookup(name string) (client, error) {
	for _, c := range clients() {
		if tree.Fold(c.name) == tree.Fold(name) {
			return c, nil
		}
	}
	return client{}, fault.New(fault.Usage, "unknown client %q", name).
		WithHint("use one of %s", strings.Join(Clients(), ", ")).Suggest(name, Clients())
}

// inFile adjusts the client to the layout that one file uses.
func (c client) inFile(format tree.Format, root *tree.Node) client {
	switch servers := root.At("mcp", "servers"); {
	case c.name == "opencode" && servers.Is(tree.Map) && !servers.At("type").Is(tree.String):
		c.key = "mcp.servers"
		c.timeouts = []timeoutField{{"timeout.startup", time.Millisecond, true}, {"timeout.execution", time.Millisecond, false}}
	case c.name == "anyy" && format == tree.JSON:
		c.key, c.timeouts = "mcpServers", nil
	case c.name == "vscode" && root.At("servers") == nil && root.At("mcpServers") != nil:
		c.key = "mcpServers"
	}
	return c
}

func (c client) entryPath() []string { return append(strings.Split(c.key, "."), entryName) }

// file returns the host's file for the user, or for a workspace; "" if it has none.
func (c client) file(opts Options, workspace string) string {
	candidates := dialect.UserFiles(c.name, opts.Source.Env)
	if opts.Project {
		if c.projectFile != "" && workspace != "" {
			return filepath.Join(workspace, filepath.FromSlash(c.projectFile))
		}
		candidates = dialect.ProjectFiles(c.name, workspace)
	}
	if len(candidates) == 0 {
		return ""
	}
	// An override such as CODEX_HOME holds even while its file does not exist.
	best := candidates[0]
	if i := slices.IndexFunc(candidates, func(path string) bool {
		return (c.anyFolder || path == best || path == best+"c") && exists(path)
	}); i >= 0 {
		return candidates[i]
	}
	return best
}

func (c client) envField() string { return cmp.Or(c.envKey, "env") }
