package dialect

import (
	"sync"

	"github.com/toolpost/toolpost/internal/config"
)

var dialects = sync.OnceValue(func() []dialect {
	usual := []string{"mcpServers"}
	return []dialect{{
		name: "claude-desktop",
		userFiles: []string{
			"$LOCALAPPDATA/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
			"<app>/Claude/claude_desktop_config.json",
		},
		keys: usual,
	}, {
		name:         "claude-code",
		userFiles:    []string{"$CLAUDE_CONFIG_DIR/.claude.json", "~/.claude.json"},
		projectFiles: []string{".mcp.json"},
		keys:         usual,
		entries:      claudeProjects,
		timeouts:     []timeout{{key: "timeout", unit: milliseconds, sets: callTimeout, least: 1000}},
		forms:        []form{claudeVariable(), variable(), variableOrDefault()},
		fields:       claudeFields,
		rules: []ruleSource{
			{file: ".claude/settings.json", key: "permissions"},
			{file: ".claude/settings.local.json", key: "permissions"},
			{file: "settings.json", key: "permissions"},
		},
	}, {
		name:         "cursor",
		userFiles:    []string{"~/.cursor/mcp.json"},
		projectFiles: []string{".cursor/mcp.json"},
		keys:         usual,
		forms:        editorForms(),
		fields:       cursorFields,
		rules:        []ruleSource{{file: "cli-config.json", key: "permissions"}, {file: "cli.json", key: "permissions"}},
	}, {
		name:         "vscode",
		userFiles:    []string{"<app>/Code/User/mcp.json", "<app>/Code/User/settings.json", "~/.copilot/mcp-config.json"},
		projectFiles: []string{".vscode/mcp.json", ".vscode/settings.json", ".devcontainer/devcontainer.json", "*.code-workspace"},
		keys:         []string{"servers", "mcpServers"},
		entries:      vscodeSettings,
		forms:        append(editorForms(), vscodeInput(), portable(claudeVariable()), portable(variable()), portable(variableOrDefault())),
		fields:       vscodeFields,
	}, {
		name:            "codex",
		userFiles:       []string{"$CODEX_HOME/config.toml", "~/.codex/config.toml"},
		projectFiles:    []string{".codex/config.toml"},
		keys:            []string{"mcp_servers"},
		aliases:         map[string][]string{"headers": {"http_headers"}, "scope": {"scopes"}},
		untyped:         config.HTTP,
		emptyAllowsNone: true,
		timeouts: []timeout{
			{key: "startup_timeout_sec", unit: seconds, sets: startupTimeout},
			{key: "startup_timeout_ms", unit: milliseconds, sets: startupTimeout},
			{key: "tool_timeout_sec", unit: seconds, sets: callTimeout},
		},
		fields: codexFields,
	}, {
		name:            "gemini",
		userFiles:       []string{"$GEMINI_CLI_HOME/.gemini/settings.json", "~/.gemini/settings.json"},
		projectFiles:    []string{".gemini/settings.json"},
		keys:            usual,
		aliases:         map[string][]string{"url": {"httpUrl"}, "enabledTools": {"includeTools"}, "disabledTools": {"excludeTools"}},
		urlFirst:        true,
		emptyAllowsNone: true,
		timeouts:        []timeout{{key: "timeout", unit: milliseconds, sets: bothTimeouts}},
		forms:           []form{variable(), variableOrDefault(), bareVariable(), percentVariable()},
		fields:          geminiFields,
		rules: []ruleSource{
			{key: "tools"}, {key: "excludeTools"}, {file: "policies/*.toml", key: "rule"}, {file: "mcp-server-enablement.json"},
		},
	}, {
		name: "opencode",
		userFiles: []string{
			"$XDG_CONFIG_HOME/opencode/opencode.json", "$XDG_CONFIG_HOME/opencode/opencode.jsonc",
			"~/.config/opencode/opencode.json", "~/.config/opencode/opencode.jsonc",
		},
		projectFiles: []string{"opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/opencode.jsonc"},
		entries:      opencodeServers,
		aliases:      map[string][]string{"env": {"environment"}},
		timeouts: []timeout{
			{key: "timeout", fallback: "mcp.timeout", unit: milliseconds, sets: bothTimeouts},
			{key: "timeout.startup", fallback: "mcp.timeout.startup", unit: milliseconds, sets: startupTimeout},
			{key: "timeout.execution", fallback: "mcp.timeout.execution", unit: milliseconds, sets: callTimeout},
		},
		forms:  opencodeForms(),
		fields: opencodeFields,
		rules:  []ruleSource{{key: "tools"}, {key: "permission"}, {key: "permissions"}, {key: "agent"}, {key: "agents"}},
	}, {
		name:         "zed",
		userFiles:    []string{"$APPDATA/Zed/settings.json", "$XDG_CONFIG_HOME/zed/settings.json", "~/.config/zed/settings.json"},
		projectFiles: []string{".zed/settings.json"},
		keys:         []string{"context_servers"},
		aliases:      map[string][]string{"command": {"command.path"}, "args": {"command.args"}, "env": {"command.env"}},
		timeouts:     []timeout{{key: "timeout", fallback: "context_server_timeout", unit: secondsOnceMilliseconds, sets: callTimeout}},
		rules:        []ruleSource{{key: "agent.profiles"}, {key: "agent.tool_permissions"}},
	}, {
		name: "windsurf",
		userFiles: []string{
			"~/.codeium/windsurf/mcp_config.json", "~/.codeium/mcp_config.json",
			"$APPDATA/devin/mcp_config.json", "~/.config/devin/mcp_config.json",
		},
		keys:  usual,
		forms: []form{envVariable(), kept(`\$\{file:[^{}]+\}`)},
	}, {
		name: "cline",
		userFiles: []string{
			"$CLINE_MCP_SETTINGS_PATH", "~/.cline/data/settings/cline_mcp_settings.json", "~/.cline/mcp.json",
			"<app>/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
		},
		keys:     usual,
		untyped:  config.SSE,
		timeouts: []timeout{{key: "timeout", unit: seconds, sets: bothTimeouts}},
		forms:    []form{envVariable()},
		fields:   clineFields,
	}, {
		name:      "goose",
		userFiles: []string{"$APPDATA/Block/goose/config/config.yaml", "$XDG_CONFIG_HOME/goose/config.yaml", "~/.config/goose/config.yaml"},
		keys:      []string{"extensions"},
		aliases:   map[string][]string{"command": {"cmd"}, "url": {"uri"}, "env": {"envs"}, "enabledTools": {"available_tools"}},
		timeouts:  []timeout{{key: "timeout", unit: seconds, sets: bothTimeouts}},
		forms:     []form{gooseKey()},
		fields:    gooseFields,
		rules:     []ruleSource{{file: "permission.yaml", key: "user"}},
	}, {
		name:         "continue",
		userFiles:    []string{"~/.continue/config.yaml", "~/.continue/config.json"},
		projectFiles: []string{".continue/mcpServers/*.yaml", ".continue/mcpServers/*.yml", ".continue/mcpServers/*.json"},
		keys:         []string{"mcpServers", "experimental.modelContextProtocolServers"},
		aliases:      map[string][]string{"headers": {"requestOptions.headers"}},
		timeouts:     []timeout{{key: "connectionTimeout", unit: milliseconds, sets: startupTimeout, least: 1000}},
		forms:        []form{continueSecret()},
		fields:       continueFields,
		rules:        []ruleSource{{file: "permissions.yaml"}},
	}, {
		name: "mcporter",
		userFiles: []string{
			"$MCPORTER_CONFIG", "$XDG_CONFIG_HOME/mcporter/mcporter.json", "$XDG_CONFIG_HOME/mcporter/mcporter.jsonc",
			"~/.mcporter/mcporter.json", "~/.mcporter/mcporter.jsonc",
		},
		projectFiles: []string{"config/mcporter.json"},
		keys:         usual,
		entries:      mcporterImports,
		aliases: map[string][]string{
			"url": {"baseUrl"}, "command": {"executable"}, "enabledTools": {"allowedTools"}, "disabledTools": {"blockedTools"},
			"clientId": {"oauthClientId"}, "clientSecret": {"oauthClientSecret"}, "scope": {"oauthScope"}, "callbackUrl": {"oauthRedirectUrl"},
		},
		urlFirst:        true,
		alwaysSplit:     true,
		emptyAllowsNone: true,
		forms:           []form{variable(), variableOrDefault(), whole(rewritten(`\$env:(`+identifier+`)$`, "${env:%s}"))},
		fields:          mcporterFields,
	}, {
		name:            "squeezy",
		userFiles:       []string{"$SQUEEZY_SETTINGS_PATH", "~/.squeezy/settings.toml"},
		projectFiles:    []string{"squeezy.toml"},
		keys:            []string{"mcp.servers"},
		aliases:         map[string][]string{"headers": {"http_headers"}},
		emptyAllowsNone: true,
		timeouts: []timeout{
			{key: "timeout_ms", unit: milliseconds, sets: bothTimeouts},
			{key: "discovery_timeout_ms", unit: milliseconds, sets: startupTimeout},
			{key: "tool_call_timeout_ms", unit: milliseconds, sets: callTimeout},
		},
		fields: squeezyFields,
		rules:  []ruleSource{{key: "permissions"}},
	}, {
		name:      "glue",
		userFiles: []string{"~/.glue/config.yaml"},
		keys:      []string{"mcp.servers"},
		aliases:   map[string][]string{"cwd": {"working_directory"}},
		untyped:   config.HTTP,
		timeouts:  []timeout{{key: "call_timeout_seconds", fallback: "mcp.call_timeout_seconds", unit: seconds, sets: callTimeout}},
		forms:     []form{variable(), leadingTilde(inCwd)},
		fields:    glueFields,
	}, {
		name:         "anyy",
		projectFiles: []string{".anyy/mcp.json"},
		keys:         []string{"mcp.client.servers", "mcpServers"},
		timeouts:     []timeout{{key: "call_timeout_ms", unit: milliseconds, sets: bothTimeouts}},
		forms:        anyyForms(),
		fields:       anyyFields,
	}}
})
