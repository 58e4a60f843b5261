package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/dialect"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/install"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/token"
)

// completer answers a shell's request for completions. It reads the config and the
// cached catalogues, and starts no server and no daemon.
type completer struct {
	app       *App
	ctx       context.Context
	session   *engine.Session
	args      []string // the words before the one that is being typed
	typed     string
	offers    []string
	directive cobra.ShellCompDirective
}

// A source offers words for one argument or flag.
type source func(*completer)

// argumentSources says what a command takes at each position, and then from there on.
func argumentSources(command string) (positions []source, rest source) {
	servers := (*completer).servers
	switch command {
	case "remove", "enable", "disable", "show", "test", "logs", "reload", "stop", "resources", "prompts", "types",
		"login", "logout", "auth status", "auth set":
		return []source{servers}, nil
	case "set":
		return []source{servers, (*completer).keys, (*completer).values}, nil
	case "unset":
		return []source{servers, (*completer).writtenKeys}, nil
	case "read":
		return []source{servers, (*completer).resources}, nil
	case "tools":
		return []source{(*completer).serversThenTools}, nil
	case "policy explain":
		return []source{(*completer).tools}, nil
	case "call":
		return []source{(*completer).tools}, (*completer).toolArguments
	case "prompt":
		return []source{(*completer).prompts}, (*completer).promptArguments
	case "approve", "reject":
		return []source{(*completer).approvals}, nil
	case "approvals revoke":
		return []source{(*completer).grants}, nil
	case "token revoke":
		return []source{(*completer).tokens}, nil
	case "secret set", "secret remove":
		return []source{(*completer).secrets}, nil
	default:
		return nil, nil
	}
}

// flagSources holds for every command that has a flag of the name.
func flagSources() map[string]source {
	return map[string]source{
		"only": (*completer).servers, "server": (*completer).servers, "servers": (*completer).servers, "tool": (*completer).ownNames,
		"client": fixed(install.Clients()), "from": fixed(dialect.Names()),
		"transport": fixed(config.Keywords("type")), "auth": fixed(config.Keywords("kind")), "permission": fixed(config.Keywords("permission")),
		"exposure": fixed(config.Keywords("exposure")), "share": fixed(config.Keywords("share")),
	}
}

// attach gives completions to a command and those beneath it, unless they have their own.
func (c *completer) attach(cmd *cobra.Command) {
	_, name, _ := strings.Cut(cmd.CommandPath(), " ")
	if positions, rest := argumentSources(name); positions != nil && cmd.ValidArgsFunction == nil && cmd.ValidArgs == nil {
		cmd.ValidArgsFunction = c.from(func(c *completer) {
			if n := len(c.args); n < len(positions) {
				positions[n](c)
			} else if rest != nil {
				rest(c)
			}
		})
	}
	for flag, words := range flagSources() {
		_ = cmd.RegisterFlagCompletionFunc(flag, c.from(words)) // it has no such flag, or completes it itself
	}
	for _, child := range cmd.Commands() {
		c.attach(child)
	}
}

// from offers nothing when the config does not load: the command itself will say why.
func (c *completer) from(words source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		c.ctx, c.args, c.typed, c.directive = cmd.Context(), args, typed, cobra.ShellCompDirectiveNoFileComp
		if c.app.findDirs() != nil {
			return nil, c.directive
		}
		request := control.Request{Caller: c.app.Local().Caller, Server: c.app.local}
		if session, err := request.Open(); err == nil {
			defer session.Close()
			c.session = session
			words(c)
		}
		return c.offers, c.directive
	}
}

// offer drops a word that a shell would read as more than text. A server chooses its
// tools' names, and completion scripts pass words through eval.
func (c *completer) offer(word, description string) {
	if strings.HasPrefix(word, c.typed) && shellword.Quote(word) == word {
		const width = 70
		c.offers = append(c.offers, strings.TrimSuffix(word+"\t"+inert.Clip(description, width), "\t"))
	}
}

func fixed(words []string) source {
	return func(c *completer) {
		for _, word := range words {
			c.offer(word, "")
		}
	}
}

func (c *completer) servers() {
	for _, server := range c.session.Config().Servers {
		c.offer(server.Name, server.Description)
	}
}

func (c *completer) serversThenTools() {
	if c.servers(); len(c.offers) == 0 {
		c.tools()
	}
}

func (c *completer) knownTools(query engine.ToolQuery) []engine.Tool {
	query.Known = true
	tools, _, _ := c.session.Tools(c.ctx, query) // an unknown server has none
	return tools
}

// offerName spells a tool or prompt in the way that the user has begun to.
func (c *completer) offerName(server, name, visible, description string) {
	if strings.Contains(c.typed, catalog.Separator) && strings.HasPrefix(visible, c.typed) {
		c.offer(visible, description)
	} else {
		c.offer(server+"."+name, description)
	}
}

// names reports whether the first argument is that tool or prompt.
func (c *completer) names(server, name, visible string) bool {
	return c.args[0] == server+"."+name || c.args[0] == visible
}

func (c *completer) tools() {
	for _, tool := range c.knownTools(engine.ToolQuery{}) {
		c.offerName(tool.Server, tool.Name, tool.VisibleName, tool.Description)
	}
}

func (c *completer) ownNames() {
	for _, tool := range c.knownTools(engine.ToolQuery{Denied: true}) {
		c.offer(tool.Name, tool.Description)
	}
}

func (c *completer) toolArguments() {
	for _, tool := range c.knownTools(engine.ToolQuery{}) {
		if c.names(tool.Server, tool.Name, tool.VisibleName) {
			c.pairs(schema.Fields(tool.InputSchema))
		}
	}
}

func (c *completer) prompts() {
	for _, prompt := range c.session.KnownPrompts() {
		c.offerName(prompt.Server, prompt.Name, prompt.VisibleName, prompt.Description)
	}
}

func (c *completer) promptArguments() {
	for _, prompt := range c.session.KnownPrompts() {
		var fields []schema.Field
		if c.names(prompt.Server, prompt.Name, prompt.VisibleName) && rawjson.Decode(prompt.Arguments, &fields) == nil {
			c.pairs(fields)
		}
	}
}

// pairs offers the KEY= that are not given yet and, after the =, the values that the schema lists.
func (c *completer) pairs(fields []schema.Field) {
	key, _, hasValue := strings.Cut(c.typed, "=")
	for _, field := range fields {
		given := slices.ContainsFunc(c.args[1:], func(arg string) bool {
			return strings.HasPrefix(arg, field.Name+"=") || strings.HasPrefix(arg, field.Name+":=")
		})
		switch {
		case !hasValue && (!given || strings.HasSuffix(field.Type, "[]")):
			c.offer(field.Name+"=", cmp.Or(field.Description, field.Type))
			c.directive |= cobra.ShellCompDirectiveNoSpace
		case !hasValue || field.Name != key:
		case field.Type == "boolean":
			fixed([]string{key + "=true", key + "=false"})(c)
		case field.Enum == nil:
			c.directive = cobra.ShellCompDirectiveDefault // it may be a path
		default:
			for _, value := range field.Enum {
				c.offer(key+"="+cmp.Or(rawjson.Text(value), string(value)), "")
			}
		}
	}
}

func (c *completer) resources() {
	for _, item := range c.session.KnownResources(c.args[0]) {
		c.offer(rawjson.Text(rawjson.Get(item.Definition, "uri")), rawjson.Text(rawjson.Get(item.Definition, "name")))
	}
}

func (c *completer) keys() { fixed(config.Keys())(c) }

func (c *completer) writtenKeys() {
	entry, _, _ := config.Written(c.app.Source(), c.args[0], "") // an unknown server has none
	for key, value := range rawjson.Members(rawjson.Encode(entry)) {
		c.offer(string(key), "")
		for inner := range rawjson.Members(value) {
			c.offer(string(key)+"."+string(inner), "")
		}
	}
}

func (c *completer) values() {
	switch key := c.args[1]; key {
	case "enabled", "allowInsecure":
		fixed([]string{"true", "false"})(c)
	case "enabledTools", "disabledTools", "autoApprove":
		for _, tool := range c.knownTools(engine.ToolQuery{Server: c.args[0], Denied: true}) {
			c.offer(tool.Name, tool.Description)
		}
	case "auth":
		fixed(config.Keywords("kind"))(c)
	case "command", "cwd", "caFile":
		c.directive = cobra.ShellCompDirectiveDefault
	default:
		fixed(config.Keywords(key))(c)
	}
}

func (c *completer) approvals() {
	pending, _ := c.app.local.Engine.Approvals.Pending() // an unreadable inbox has none
	for _, entry := range pending {
		c.offer(entry.ID, approval.Name(entry.Server, entry.Tool, entry.Subject))
	}
}

func (c *completer) grants() {
	grants, _ := c.app.local.Engine.Approvals.Grants() // an unreadable file has none
	for _, grant := range grants {
		c.offer(grant.ID, approval.Name(grant.Server, grant.Tool, grant.Subject))
	}
}

func (c *completer) tokens() {
	tokens, _ := token.Open(c.app.Dirs).List() // an unreadable folder has none
	for _, t := range tokens {
		c.offer(t.Name, "")
	}
}

// secrets offers those that the config reads. Opening the store could make the keyring ask for a password.
func (c *completer) secrets() {
	var names []string
	for _, server := range c.session.Config().Servers {
		names = append(names, server.Reads(config.UseSecret)...)
	}
	slices.Sort(names)
	fixed(slices.Compact(names))(c)
}
