package config

// Entry is one server as a config file spells it.
type Entry struct {
	Type Transport `json:"type,omitzero"`

	Command    string            `json:"command,omitzero"`
	Args       []string          `json:"args,omitzero"`
	Env        map[string]string `json:"env,omitzero"`
	Cwd        string            `json:"cwd,omitzero"`
	InheritEnv InheritEnv        `json:"inheritEnv,omitzero"`

	URL           string            `json:"url,omitzero"`
	Headers       map[string]string `json:"headers,omitzero"`
	CAFile        string            `json:"caFile,omitzero"`
	AllowInsecure bool              `json:"allowInsecure,omitzero"`
	Auth          Auth              `json:"auth,omitzero"`
	OAuth         OAuth             `json:"oauth,omitzero"`

	Enabled         *bool  `json:"enabled,omitzero"`
	Description     string `json:"description,omitzero"`
	ProtocolVersion string `json:"protocolVersion,omitzero"`

	Permission    Permission   `json:"permission,omitzero"`
	EnabledTools  []string     `json:"enabledTools,omitzero"`
	DisabledTools []string     `json:"disabledTools,omitzero"`
	AutoApprove   []string     `json:"autoApprove,omitzero"`
	Elicitation   Permission   `json:"elicitation,omitzero"`
	Exposure      Exposure     `json:"exposure,omitzero"`
	ToolExposure  ToolExposure `json:"toolExposure,omitzero"`

	MaxResultBytes   int       `json:"maxResultBytes,omitzero"`
	TimeoutMs        int       `json:"timeoutMs,omitzero"`
	StartupTimeoutMs int       `json:"startupTimeoutMs,omitzero"`
	CallTimeoutMs    int       `json:"callTimeoutMs,omitzero"`
	Share            Share     `json:"share,omitzero"`
	IdleTimeoutMs    int       `json:"idleTimeoutMs,omitzero"`
	Reconnect        Reconnect `json:"reconnect,omitzero"`
}

// Transport is the way to reach a server.
type Transport string

// The transports.
const (
	Stdio     Transport = "stdio"
	HTTP      Transport = "http"
	SSE       Transport = "sse"
	WebSocket Transport = "ws"
)

// Permission says whether calls, or a server's questions, need a person.
type Permission string

// The permissions.
const (
	PermissionAuto Permission = "auto"
	Allow          Permission = "allow"
	Ask            Permission = "ask"
	Deny           Permission = "deny"
)

// Exposure says how a model reaches a tool.
type Exposure string

// The exposures.
const (
	ExposureAuto Exposure = "auto"
	Direct       Exposure = "direct"
	Deferred     Exposure = "deferred"
	Codemode     Exposure = "codemode"
	Hidden       Exposure = "hidden"
)

// Share says who uses one running instance of a server.
type Share string

// The ways to share.
const (
	ShareSession Share = "session"
	ShareProject Share = "project"
	ShareUser    Share = "user"
)

// Scope names the place where a setting is written.
type Scope string

// The scopes, the later winning.
const (
	ScopeUser    Scope = "user"
	ScopeProject Scope = "project"
	ScopeLocal   Scope = "local"
)

// Auth selects a remote server's credential.
type Auth struct {
	Kind      AuthKind `json:"kind,omitzero"`
	BearerEnv string   `json:"bearerEnv,omitzero"`
	Provider  string   `json:"provider,omitzero"`
}

// AuthKind forces one way of signing in. Empty means automatic.
type AuthKind string

// The kinds of auth.
const (
	AuthNone   AuthKind = "none"
	AuthBearer AuthKind = "bearer"
	AuthOAuth  AuthKind = "oauth"
)

// OAuth holds what automatic OAuth cannot find out.
type OAuth struct {
	ClientID     string `json:"clientId,omitzero"`
	ClientSecret string `json:"clientSecret,omitzero"`
	Scope        string `json:"scope,omitzero"`
	CallbackURL  string `json:"callbackUrl,omitzero"`
	// Resource replaces the published resource indicator; "" leaves the parameter out.
	Resource *string `json:"resource,omitzero"`
	Grant    string  `json:"grant,omitzero"`
}

// Reconnect says how a dropped connection is restored.
type Reconnect struct {
	Enabled        *bool `json:"enabled,omitzero"`
	InitialDelayMs int   `json:"initialDelayMs,omitzero"`
	MaxDelayMs     int   `json:"maxDelayMs,omitzero"`
	MaxAttempts    int   `json:"maxAttempts,omitzero"`
}

// InheritEnv names more variables to pass to a server. In a file it is true or a list of globs.
type InheritEnv struct {
	All   bool
	Globs []string
}

// ToolExposure gives tools their own exposure. In a file it is an object whose order counts.
type ToolExposure []ToolRule

// ToolRule is one member of a [ToolExposure].
type ToolRule struct {
	Pattern  string
	Exposure Exposure
}
