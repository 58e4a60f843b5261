// Package dialect imports the MCP servers that other programs have configured.
//
// Start with [Discover] to find their files, and [ReadFile] or [Read] to translate
// one. [NewPlan] then decides what an import would do, and [Plan.Apply] does it.
// Reading evaluates no expression and starts nothing.
//
// What all programs share is in entry.go and connection.go. Each program's own
// ways are one row in table.go, with its special fields in fields.go.
package dialect

import (
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/fault"
)

// Found is what one file holds.
type Found struct {
	Location
	Servers  []Server  `json:"servers"`
	Skipped  []Skipped `json:"skipped"`
	Warnings []string  `json:"warnings"` // about the file as a whole
}

// Server is one of another program's servers, in toolpost's terms.
type Server struct {
	Name string `json:"name"`
	// Project is the folder that the server is private to, if any.
	Project string `json:"project,omitzero"`
	// Entry may hold credentials, so it stays out of JSON output.
	Entry    config.Entry `json:"-"`
	Warnings []string     `json:"warnings"` // one for each setting that was not carried over
	Secrets  []Secret     `json:"secrets"`
	// Place is the path of the server's entry in its file.
	Place []string `json:"-"`

	heldBack bool // it is disabled for a restriction that toolpost cannot keep
}

// Secret is a value that the user must now give to `toolpost secret set`.
type Secret struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero"`
}

// Skipped is an entry that cannot be imported.
type Skipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// dialect is one program's way of listing servers.
type dialect struct {
	name string
	// userFiles are best first; see expandPath for how they are spelt.
	userFiles    []string
	projectFiles []string
	// keys are the dotted paths under which servers are listed. The first wins a clash.
	keys []string
	// entries, where set, finds the servers that keys cannot describe.
	entries func(*file) []listed
	// aliases gives the program's own names for the common fields.
	aliases map[string][]string
	// untyped is the transport of an http(s) URL with none stated; "" goes by its path.
	untyped config.Transport
	// urlFirst makes a URL beat a command; alwaysSplit splits even a command that starts with a path.
	urlFirst, alwaysSplit bool
	// emptyAllowsNone says that an empty enabledTools means no tools, not all.
	emptyAllowsNone bool
	timeouts        []timeout
	// forms are the expressions that the program expands.
	forms []form
	// fields reads whatever else the program has in an entry.
	fields func(*entry)
	// rules are where the program keeps rules about tools, outside the servers' entries.
	rules []ruleSource
}

// Names lists the dialects.
func Names() []string {
	var names []string
	for _, d := range dialects() {
		names = append(names, d.name)
	}
	return names
}

func lookup(name string) (*dialect, error) {
	i := slices.IndexFunc(dialects(), func(d dialect) bool { return tree.Fold(d.name) == tree.Fold(name) })
	if i < 0 {
		return nil, fault.New(fault.Usage, "unknown dialect %q", name).
			WithHint("use one of %s", strings.Join(Names(), ", ")).Suggest(name, Names())
	}
	return &dialects()[i], nil
}
