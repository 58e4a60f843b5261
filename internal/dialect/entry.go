package dialect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect/tree"
)

// entry is a server that is being read. It remembers which settings were taken,
// so that every other one gets a warning.
type entry struct {
	Server
	file    *file
	node    *tree.Node
	taken   map[*tree.Node]bool
	skipped string // why it cannot be imported
}

func (f *file) readEntry(item listed) {
	e := &entry{
		Server: Server{Name: item.name, Project: item.project, Place: append(slices.Clip(item.under), item.name)},
		file:   f, node: item.node, taken: map[*tree.Node]bool{},
	}
	if e.read(); e.skipped != "" {
		f.Skipped = append(f.Skipped, Skipped{e.Name, e.skipped})
		return
	}
	f.Servers = append(f.Servers, e.Server)
}

func (e *entry) read() {
	if !e.node.Is(tree.Map) {
		e.skip("it is not an object")
		return
	}
	if e.readConnection(); e.skipped != "" {
		return
	}
	e.readSwitches()
	e.readTimeouts()
	if own := e.file.dialect.fields; own != nil {
		own(e)
	}
	e.inheritDockerVariables()
	// These only label an entry.
	e.take("name", "source", "version", "gallery", "id", "$schema", "display_name", "icon", "comment")
	e.warnOfRest(e.node, "")
}

func (e *entry) readSwitches() {
	out := &e.Entry
	out.Description = e.field("description").Value()
	for _, off := range []struct {
		key  string
		when bool
	}{{"enabled", false}, {"disabled", true}} {
		node := e.take(off.key)
		if value, ok := boolean(node); node != nil && !ok {
			e.restricted("%s is neither true nor false", off.key)
		} else if ok && value == off.when {
			e.disable()
		}
	}
	allowed := e.field("enabledTools")
	out.EnabledTools = e.toolList(allowed)
	for _, key := range e.spellings("disabledTools") {
		out.DisabledTools = append(out.DisabledTools, e.toolList(e.take(key))...)
	}
	if allowed.Is(tree.List) && len(out.EnabledTools) == 0 && e.file.dialect.emptyAllowsNone {
		out.DisabledTools = []string{"*"}
	}
	for _, key := range []string{"autoApprove", "alwaysAllow"} {
		if e.peek(key).Is(tree.List) {
			out.AutoApprove = append(out.AutoApprove, e.toolList(e.take(key))...)
		}
	}
}

// toolList reads a list of the server's tools.
func (e *entry) toolList(node *tree.Node) []string {
	names := node.Values()
	if len(names) < len(node.All()) || node.Is(tree.Bool) {
		e.restricted("%s is not a list of tool names", node.Key)
		return nil
	}
	for i, name := range names {
		names[i] = strings.TrimSpace(name)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func boolean(node *tree.Node) (value, ok bool) {
	switch tree.Fold(node.Value()) {
	case "true", "yes", "on", "1":
		return true, true
	case "false", "no", "off", "0":
		return false, true
	}
	return false, false
}

// isOn takes a switch that is off unless it says true.
func (e *entry) isOn(key string) bool {
	on, ok := boolean(e.peek(key))
	if ok {
		e.take(key)
	}
	return on
}

// peek returns the setting at a dotted path.
func (e *entry) peek(key string) *tree.Node { return e.node.Get(strings.Split(key, ".")...) }

// take returns the first of the settings that is present. All of them count as read.
func (e *entry) take(keys ...string) (first *tree.Node) {
	for _, key := range slices.Backward(keys) {
		if node := e.peek(key); node != nil {
			e.taken[node], first = true, node
		}
	}
	return first
}

// spellings lists where a common field may be, best first.
func (e *entry) spellings(name string) []string {
	keys := append(slices.Clip(e.file.dialect.aliases[name]), name, "transport."+name)
	switch name {
	case "url":
		keys = append(keys, "serverUrl", "httpUrl", "baseUrl")
	case "clientId", "clientSecret":
		keys = append(keys, "oauth."+name)
	case "scope":
		keys = append(slices.Clip(e.file.dialect.aliases[name]), "oauth.scope", "oauth.scopes")
	case "callbackUrl":
		keys = append(keys, "oauth.callbackUrl", "oauth.redirectUri")
	}
	return keys
}

// peekField finds a common field under any of its spellings.
func (e *entry) peekField(name string) *tree.Node {
	for _, key := range e.spellings(name) {
		if node := e.peek(key); node != nil && (!node.Is(tree.String) || node.Text != "") {
			return node
		}
	}
	return nil
}

// field takes a common field. A second spelling of it stays behind, and gets a warning.
func (e *entry) field(name string) *tree.Node {
	node := e.peekField(name)
	e.taken[node] = true
	return node
}

// warnOfRest names each setting under node that nothing took.
func (e *entry) warnOfRest(node *tree.Node, prefix string) {
	for _, member := range node.Items {
		switch {
		case e.taken[member] || member.IsEmpty() || member.Is(tree.String) && member.Text == "":
		case member.Is(tree.Map):
			e.warnOfRest(member, prefix+member.Key+".")
		default:
			e.Warnings = append(e.Warnings, prefix+member.Key+" was not carried over")
		}
	}
}

func (e *entry) warn(format string, args ...any) { addOnce(&e.Warnings, fmt.Sprintf(format, args...)) }

func (e *entry) skip(format string, args ...any) { e.skipped = fmt.Sprintf(format, args...) }

func (e *entry) disable() { e.Entry.Enabled = new(false) }

// restricted is for a restriction that toolpost cannot keep.
func (e *entry) restricted(format string, args ...any) {
	e.disable()
	e.heldBack = true
	e.warn(format+"; the server is imported disabled", args...)
}

func (e *entry) isRemote() bool { return e.Entry.Type != config.Stdio }

// secret notes a secret to set and returns the expression that reads it.
func (e *entry) secret(name, description string) string {
	addOnce(&e.Secrets, Secret{Name: name, Description: description})
	return "${secret:" + name + "}"
}

func put(values *map[string]string, name, value string) {
	if *values == nil {
		*values = map[string]string{}
	}
	(*values)[name] = value
}

// setHeader returns the value that it replaces. Letter case does not tell headers apart.
func (e *entry) setHeader(name, value string) (replaced string) {
	for other, old := range e.Entry.Headers {
		if strings.EqualFold(other, name) {
			replaced = old
			delete(e.Entry.Headers, other)
		}
	}
	put(&e.Entry.Headers, name, value)
	return replaced
}
