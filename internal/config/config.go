// Package config reads, merges and edits the user's and the project's settings.
//
// Start with [Load]. A [Config] is never changed once loaded: to follow edits,
// load again. A mistake in one server's entry fails that server alone.
// [Config.Resolve] evaluates a server for connecting, [Review] and [Trust] admit
// a project file, and [Add], [Set] and their kin edit the files.
//
// A load goes from files (load.go) through sections and entries (section.go,
// decode.go) to servers (merge.go, check.go, key.go).
package config

import (
	"time"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

// Source says whose settings to load.
type Source struct {
	Dirs home.Dirs
	Env  environ.Env
	Dir  string // the caller's current folder
	File string // when set, the only file that is read
	Data []byte // when set, the whole config; no file is read
	// Exact makes Dir the workspace even inside a larger project, whose settings still apply.
	Exact bool
}

// Config is the settings in force for one caller.
type Config struct {
	Source    Source
	Workspace string    // "" when there is none
	LocalKey  string    // the member of projects in which a new local server is saved
	Servers   []*Server // sorted by name, disabled and broken ones too
	Policy    Policy
	Project   Project
	Problems  []Problem // every mistake and warning, the servers' own included

	DirectBudgetTokens int
	Providers          map[string]Provider
	Model              string
	Web                Web
	Assistant          Assistant
	AssistantProblem   *fault.Error // why Assistant cannot be used, or nil

	place           place
	stamps          []stamp
	defaults        *layer // nil when there are none
	inherited       string // digest of the variables that bear on every server
	brokenProviders map[string]Problem
}

// Server is one server after scopes and defaults are merged.
type Server struct {
	Name string
	// Entry has its expressions as written. Type, Permission, Elicitation, Exposure
	// and Share are always set.
	Entry
	Disabled bool
	// Allowlists holds the enabledTools of each scope. A tool must fit all of them.
	Allowlists [][]string
	// UserAsks is set when "permission": "ask" is the user's own setting. A project's
	// policy.allow must then not skip the question.
	UserAsks bool

	StartupTimeout, CallTimeout, IdleTimeout time.Duration
	Backoff                                  Backoff

	Defined   Origin
	Overrides []Origin
	Problem   *fault.Error // why the server cannot be used, or nil

	// Key is equal for two servers exactly when one running instance can serve both.
	Key string
	// CatalogKeys name the cached catalogues that may stand for the server, best first.
	CatalogKeys []string

	project string // the scope and repository that define it, or "" for the user's
}

// Backoff is a server's reconnect settings with defaults filled in.
type Backoff struct {
	Initial, Max time.Duration
	Attempts     int // 0 when reconnecting is off
}

// Origin is a place in a config file.
type Origin struct {
	Scope Scope  `json:"scope"`
	File  string `json:"file"`
	Line  int    `json:"line"`
}

// Endpoint is a server with every expression evaluated: all that connecting needs.
type Endpoint struct {
	Name string
	Type Transport

	Command string
	Args    []string
	Dir     string
	// Env is the child's whole environment; for a remote server it is the caller's.
	Env environ.Env

	URL           string
	Headers       map[string]string
	CAFile        string
	AllowInsecure bool
	Auth          Auth
	OAuth         OAuth
}

// Policy holds the rules of all scopes.
type Policy struct{ Allow, Ask, Deny []Rule }

// Rule is one policy glob and where it is written.
type Rule struct {
	Pattern string
	Origin  Origin
}

// Project describes the workspace's own config file.
type Project struct {
	File    string `json:"file"` // "" when there is none
	Trusted bool   `json:"trusted"`
}

// Problem is a mistake in, or a warning about, a config file.
type Problem struct {
	Origin  Origin `json:"origin"`
	Server  string `json:"server,omitzero"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	Warning bool   `json:"warning"`

	code    fault.Code // fault.Config when empty
	outside bool       // the file is right, and something that it needs is missing
}

// Provider is a model API.
type Provider struct {
	API     string `json:"api"` // anthropic or openai
	BaseURL string `json:"baseUrl,omitzero"`
	APIKey  string `json:"apiKey,omitzero"`
	// ContextTokens is the size of the models' window, where the default is wrong.
	ContextTokens int `json:"contextTokens,omitzero"`
}

// Web configures the built-in web tools.
type Web struct {
	Enabled    bool      `json:"enabled,omitzero"`
	AllowHosts []string  `json:"allowHosts,omitzero"`
	Search     WebSearch `json:"search,omitzero"`
}

// WebSearch selects the backend of websearch.
type WebSearch struct {
	Backend string `json:"backend,omitzero"` // searxng, brave or mcp
	URL     string `json:"url,omitzero"`
	APIKey  string `json:"apiKey,omitzero"`
	Tool    string `json:"tool,omitzero"` // server.tool, for mcp
}

// Assistant configures serve --assistant.
type Assistant struct {
	Scopes []string `json:"scopes,omitzero"` // nil means all
}
