package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/glob"
)

func claudeFields(e *entry) {
	if port, err := strconv.ParseFloat(e.peek("oauth.callbackPort").Value(), 64); err == nil && e.isRemote() {
		e.take("oauth.callbackPort")
		e.Entry.OAuth.CallbackURL = fmt.Sprintf("http://localhost:%.0f/callback", port)
	}
	if e.isOn("alwaysLoad") {
		e.Entry.Exposure = config.Direct
	}
	if e.Project != "" && slices.Contains(e.file.root.Get("projects", e.Project, "disabledMcpServers").Values(), e.Name) {
		e.disable()
	}
}

func cursorFields(e *entry) {
	if e.isRemote() {
		oauth := &e.Entry.OAuth
		oauth.ClientID = cmp.Or(e.literalField("clientId", e.take("auth.CLIENT_ID")), oauth.ClientID)
		oauth.ClientSecret = cmp.Or(e.translate(e.take("auth.CLIENT_SECRET").Value(), inClientSecret), oauth.ClientSecret)
		oauth.Scope = cmp.Or(strings.Join(e.take("auth.scopes").Values(), " "), oauth.Scope)
	}
}

func vscodeFields(e *entry) {
	if e.isOn("sandboxEnabled") {
		e.restricted("sandboxEnabled was not carried over, as toolpost has no sandbox")
	}
	// Copilot's command line lists the tools that it may use.
	if e.peek("tools").Is(tree.List) {
		if tools := e.toolList(e.take("tools")); !slices.Contains(tools, "*") {
			e.Entry.EnabledTools = append(e.Entry.EnabledTools, tools...)
		}
	}
}

func codexFields(e *entry) {
	out := &e.Entry
	if e.isRemote() {
		credentialsFromVariables(e)
		if resource := e.take("oauth_resource"); resource != nil {
			out.OAuth.Resource = new(resource.Value())
		}
		bearerToken(e, "bearer_token")
	} else {
		for _, item := range e.take("env_vars").All() {
			if name := cmp.Or(item.Value(), item.Get("name").Value()); name != "" {
				addOnce(&out.InheritEnv.Globs, name)
			}
		}
	}
	switch mode := e.take("default_tools_approval_mode").Value(); tree.Fold(mode) {
	case "", "auto":
	case "approve":
		out.Permission = config.Allow
	case "prompt":
		out.Permission = config.Ask
	default:
		out.Permission = config.Ask
		e.warn("default_tools_approval_mode %q became permission ask", mode)
	}
	for _, tool := range e.peek("tools").All() {
		mode := tool.Get("approval_mode")
		e.taken[mode] = true
		switch folded := tree.Fold(mode.Value()); {
		case folded == "approve":
			out.AutoApprove = append(out.AutoApprove, tool.Key)
		case folded == "" || out.Permission == config.Ask || folded == "auto" && out.Permission != config.Allow:
		default:
			out.Permission = config.Ask
			e.warn("tools.%s.approval_mode asks for one tool, so the whole server now asks; policy.ask can narrow that", tool.Key)
		}
	}
}

// credentialsFromVariables reads the fields that name variables, in codex and squeezy.
func credentialsFromVariables(e *entry) {
	e.Entry.Auth.BearerEnv = e.take("bearer_token_env_var").Value()
	for _, header := range e.peek("env_http_headers").All() {
		if !isIdentifier().MatchString(header.Value()) {
			continue
		}
		e.taken[header] = true
		static := e.setHeader(header.Key, "")
		if strings.ContainsAny(static, "{}") {
			e.warn("the fixed value of header %s was not carried over", header.Key)
			static = ""
		}
		e.setHeader(header.Key, "${"+header.Text+":-"+static+"}")
	}
}

func bearerToken(e *entry, key string) {
	if token := e.take(key).Value(); token != "" {
		e.setHeader("Authorization", "Bearer "+e.translate(strings.TrimPrefix(token, "Bearer "), inHeader))
	}
}

func geminiFields(e *entry) {
	if e.isOn("trust") {
		e.Entry.Permission = config.Allow
	}
	e.take("oauth.enabled")
	for i, tool := range e.Entry.EnabledTools {
		e.Entry.EnabledTools[i], _, _ = strings.Cut(tool, "(") // Gemini ignores arguments after the name
	}
	root := e.file.root
	allowed := slices.Concat(root.Get("mcp", "allowed").Values(), root.Get("allowMCPServers").Values())
	excluded := slices.Concat(root.Get("mcp", "excluded").Values(), root.Get("excludeMCPServers").Values())
	if slices.Contains(excluded, e.Name) || len(allowed) > 0 && !slices.Contains(allowed, e.Name) {
		e.disable()
	}
}

func opencodeFields(e *entry) {
	if on, ok := boolean(e.peek("oauth")); ok && e.take("oauth") != nil && !on && e.isRemote() {
		e.Entry.Auth.Kind = config.AuthNone
	}
	if on, ok := boolean(e.peek("codemode")); ok {
		e.take("codemode")
		if e.Entry.Exposure = config.Direct; on {
			e.Entry.Exposure = config.Codemode
		}
	}
}

func clineFields(e *entry) {
	if !e.take("oauth").IsEmpty() {
		e.warn("its saved sign-in was not carried over: run `toolpost login`")
	}
}

func gooseFields(e *entry) {
	e.take("bundled")
	keys := e.take("env_keys").Values()
	if e.isRemote() {
		e.field("env") // it only feeds the headers
		return
	}
	for _, key := range keys {
		if _, set := e.Entry.Env[key]; set {
			continue
		}
		if !isIdentifier().MatchString(key) {
			e.warn("one of env_keys is not the name of a variable and was not carried over")
			continue
		}
		put(&e.Entry.Env, key, e.secret(key, "it is in goose's keyring"))
	}
}

func continueFields(e *entry) {
	if e.isRemote() {
		bearerToken(e, "apiKey")
	}
}

func mcporterFields(e *entry) {
	out := &e.Entry
	if tree.Fold(e.peek("auth").Value()) == "oauth" {
		e.take("auth")
	}
	if !e.isRemote() {
		relative := func(word string) bool { return strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../") }
		if out.Cwd == "" && (relative(out.Command) || slices.ContainsFunc(out.Args, relative)) {
			e.warn("its relative paths now start at the workspace, not beside mcporter's file: set cwd")
		}
		return
	}
	bearerToken(e, "bearerToken")
	if out.Auth.BearerEnv = e.take("bearerTokenEnv").Value(); out.Auth.BearerEnv != "" {
		e.warn(`toolpost sends "Bearer " before the value of %s: remove it from the variable if it is there`, out.Auth.BearerEnv)
	}
	if isIdentifier().MatchString(e.peek("oauthClientSecretEnv").Value()) {
		out.OAuth.ClientSecret = "${" + e.take("oauthClientSecretEnv").Text + "}"
	}
}

func squeezyFields(e *entry) {
	if e.isRemote() {
		credentialsFromVariables(e)
	}
	switch permission := config.Permission(tree.Fold(e.take("permissions.default").Value())); permission {
	case "", config.Allow, config.Ask, config.Deny:
		e.Entry.Permission = permission
	default:
		e.restricted("permissions.default %q is not allow, ask or deny", permission)
	}
	if !e.take("permissions.rules").IsEmpty() {
		e.restricted("permissions.rules was not carried over")
	}
}

var oneVariable = pattern(`^\$\{(` + identifier + `)\}$`)

func glueFields(e *entry) {
	if kind := tree.Fold(e.take("auth.kind").Value()); kind == "bearer" && e.isRemote() {
		token := e.take("auth.token").Value()
		if match := oneVariable().FindStringSubmatch(token); match != nil {
			e.Entry.Auth.BearerEnv = match[1]
		} else if token != "" {
			bearerToken(e, "auth.token")
		} else if !strings.ContainsAny(e.Name, "{}") {
			e.setHeader("Authorization", "Bearer "+e.secret(e.Name, "the bearer token in Glue's store"))
		}
	} else if kind != "" && kind != "oauth" && kind != "none" {
		e.warn("auth.kind %q was not carried over", kind)
	}
	e.Entry.AutoApprove = append(e.Entry.AutoApprove, gluePolicy(e, "auto_approve")...)
	e.Entry.DisabledTools = append(e.Entry.DisabledTools, gluePolicy(e, "deny")...)
}

// gluePolicy returns the tool halves of the server__tool globs that fit this server.
func gluePolicy(e *entry, list string) (tools []string) {
	for _, rule := range e.file.root.Get("mcp", "tool_policy", list).Values() {
		server, tool, ok := strings.Cut(rule, "__")
		if !ok {
			e.file.warn("mcp.tool_policy.%s %q has no __ and was not carried over", list, rule)
		} else if glob.Match(server, e.Name) {
			addOnce(&tools, tool)
		}
	}
	return tools
}

func anyyFields(e *entry) {
	out := &e.Entry
	if e.isRemote() {
		out.Auth.Provider = e.take("auth.provider").Value()
		out.OAuth.Grant = e.take("oauth.grant").Value()
		if resource := e.take("oauth.resource"); resource != nil {
			out.OAuth.Resource = new(resource.Value())
		}
	}
	out.Exposure = exposure(e, e.take("exposure"))
	var globs config.ToolExposure
	for _, rule := range e.take("toolExposure").All() {
		list := &out.ToolExposure
		if strings.ContainsAny(rule.Key, "*?") {
			list = &globs
		}
		if value := exposure(e, rule); value != "" {
			*list = append(*list, config.ToolRule{Pattern: rule.Key, Exposure: value})
		}
	}
	out.ToolExposure = append(out.ToolExposure, globs...)
}

func exposure(e *entry, node *tree.Node) config.Exposure {
	switch value := config.Exposure(tree.Fold(node.Value())); value {
	case "", config.ExposureAuto, config.Direct, config.Deferred, config.Codemode, config.Hidden:
		return value
	default:
		e.restricted("exposure %q is not one that toolpost knows", node.Text)
		return ""
	}
}
