// Package protocol holds the vocabulary of MCP that several layers share:
// revisions, method names, and typed views of tools and results.
//
// A view is for reading. What is forwarded is always the original bytes.
package protocol

import "slices"

// Protocol revisions. The modern era has no sessions and no requests from
// servers; the legacy era begins with initialize.
const (
	Modern       = "2026-07-28"
	LatestLegacy = "2025-11-25"
)

// Versions lists every revision that toolpost speaks, newest first.
var Versions = []string{Modern, LatestLegacy, "2025-06-18", "2025-03-26", "2024-11-05"}

// IsLegacy reports whether version is a known revision that begins with initialize.
func IsLegacy(version string) bool { return slices.Contains(Versions[1:], version) }

// Methods.
const (
	Initialize    = "initialize"
	Discover      = "server/discover"
	Ping          = "ping"
	ListTools     = "tools/list"
	CallTool      = "tools/call"
	ListResources = "resources/list"
	ListTemplates = "resources/templates/list"
	ReadResource  = "resources/read"
	Subscribe     = "resources/subscribe"
	Unsubscribe   = "resources/unsubscribe"
	ListPrompts   = "prompts/list"
	GetPrompt     = "prompts/get"
	Complete      = "completion/complete"
	SetLogLevel   = "logging/setLevel"
	Listen        = "subscriptions/listen"

	Elicit    = "elicitation/create"
	Sample    = "sampling/createMessage"
	ListRoots = "roots/list"

	Initialized         = "notifications/initialized"
	Cancelled           = "notifications/cancelled"
	Progress            = "notifications/progress"
	LogMessage          = "notifications/message"
	ToolsChanged        = "notifications/tools/list_changed"
	PromptsChanged      = "notifications/prompts/list_changed"
	ResourcesChanged    = "notifications/resources/list_changed"
	ResourceUpdated     = "notifications/resources/updated"
	RootsChanged        = "notifications/roots/list_changed"
	ElicitationComplete = "notifications/elicitation/complete"
	ListenAcknowledged  = "notifications/subscriptions/acknowledged"
)

// Keys of _meta.
const (
	MetaPrefix       = "io.modelcontextprotocol/"
	MetaVersion      = MetaPrefix + "protocolVersion"
	MetaCapabilities = MetaPrefix + "clientCapabilities"
	MetaClientInfo   = MetaPrefix + "clientInfo"
	MetaServerInfo   = MetaPrefix + "serverInfo"
	MetaLogLevel     = MetaPrefix + "logLevel"
	MetaSubscription = MetaPrefix + "subscriptionId"
	MetaProgress     = "progressToken"
)

// Error codes that MCP adds to JSON-RPC.
const (
	CodeLegacyNoResource   = -32002
	CodeHeaderMismatch     = -32020
	CodeMissingCapability  = -32021
	CodeUnsupportedVersion = -32022
)

// HTTP headers.
const (
	HeaderVersion     = "Mcp-Protocol-Version"
	HeaderSession     = "Mcp-Session-Id"
	HeaderMethod      = "Mcp-Method"
	HeaderName        = "Mcp-Name"
	HeaderParamPrefix = "Mcp-Param-"
)

// LogLevels lists the severities of a log message, lowest first.
var LogLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
