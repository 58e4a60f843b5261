package install

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect/tree"
)

const (
	entryName = "toolpost"
	namesKey  = "env_vars"
	// margin lets toolpost's own timeout, with its clearer error, come before the host's.
	margin = 10 * time.Second
)

// entry builds toolpost's entry on top of the one that is there, so that what the user added stays.
func (t target) entry(old *tree.Node, cfg *config.Config, executable string) *tree.Node {
	entry := &tree.Node{Kind: tree.Map, Items: slices.Clone(old.All())}
	for _, field := range t.fixed {
		setMember(entry, field)
	}
	if t.project {
		executable = entryName // the file is shared
	}
	args := t.args(old, cfg.Source)
	if t.commandIsList {
		setMember(entry, list("command", append([]string{executable}, args...)))
	} else {
		setMember(entry, text(cmp.Or(t.commandKey, "command"), executable))
		setMember(entry, list("args", args))
	}
	t.setVariables(entry, cfg)
	for _, field := range t.timeouts {
		raiseTimeout(entry, strings.Split(field.key, "."), int64(longestTimeout(cfg, field.startup)/field.unit))
	}
	return entry
}

// words returns an entry's command and arguments.
func (c client) words(entry *tree.Node) []string {
	return slices.Concat(entry.At(cmp.Or(c.commandKey, "command")).Values(), entry.At("args").Values())
}

func (t target) args(old *tree.Node, source config.Source) []string {
	args := []string{"serve"}
	if words := t.words(old); slices.Contains(words, "serve") {
		args = words[slices.Index(words, "serve"):]
	}
	args = withFlag(args, "--client", t.name)
	if t.workspaceArg != "" && !slices.Contains(args, "--workspace") {
		args = withFlag(args, "--workspace", t.workspaceArg)
	}
	if source.File != "" && !t.project {
		args = withFlag(args, "--config", absolute(source.Dir, source.File))
	}
	return args
}

func withFlag(args []string, flag, value string) []string {
	args = slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, flag+"=") })
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		args[i+1] = value
		return args
	}
	end := len(args)
	if i := slices.Index(args, "--"); i >= 0 {
		end = i
	}
	return slices.Insert(args, end, flag, value)
}

func (t target) setVariables(entry *tree.Node, cfg *config.Config) {
	key := t.envField()
	env := &tree.Node{Kind: tree.Map, Key: key, Items: slices.Clone(entry.At(key).All())}
	if !t.project {
		for _, name := range folderVariables() {
			setOrDrop(env, text(name, folderValue(cfg.Source, name)))
		}
		if t.needsPath {
			setOrDrop(env, text("PATH", cfg.Source.Env.Get("PATH")))
		}
	}
	names := entry.At(namesKey).All()
	for _, name := range t.missing(entry, slices.Concat(t.wanted(cfg), t.ambient(cfg.Source.Env))) {
		switch {
		case env.At(name) != nil:
		case t.variables == byName:
			names = append(slices.Clip(names), text("", name))
		case t.variables == byReference:
			setMember(env, text(name, fmt.Sprintf(t.reference, name)))
		}
	}
	setOrDrop(entry, env)
	setOrDrop(entry, &tree.Node{Kind: tree.List, Key: namesKey, Items: names})
}

func longestTimeout(cfg *config.Config, startup bool) time.Duration {
	longest := 5 * time.Minute
	if startup {
		longest = time.Minute
	}
	for _, server := range cfg.Servers {
		if longest = max(longest, server.StartupTimeout); !startup {
			longest = max(longest, server.CallTimeout)
		}
	}
	// Cline refuses a whole file for a timeout above an hour.
	return min(longest+margin, time.Hour)
}

func raiseTimeout(entry *tree.Node, path []string, value int64) {
	old := entry.At(path[0])
	if len(path) > 1 {
		inner := &tree.Node{Kind: tree.Map, Key: path[0], Items: slices.Clone(old.All())}
		raiseTimeout(inner, path[1:], value)
		setMember(entry, inner)
	} else if current, _ := strconv.ParseFloat(old.Value(), 64); current < float64(value) {
		setMember(entry, &tree.Node{Kind: tree.Number, Key: path[0], Text: strconv.FormatInt(value, 10)})
	}
}

func text(key, value string) *tree.Node { return &tree.Node{Kind: tree.String, Key: key, Text: value} }

func list(key string, values []string) *tree.Node {
	node := &tree.Node{Kind: tree.List, Key: key}
	for _, value := range values {
		node.Items = append(node.Items, text("", value))
	}
	return node
}

func setMember(object, member *tree.Node) {
	if i := slices.IndexFunc(object.Items, func(old *tree.Node) bool { return old.Key == member.Key }); i >= 0 {
		object.Items[i] = member
	} else {
		object.Items = append(object.Items, member)
	}
}

// setOrDrop sets a member, or removes it when it would be empty.
func setOrDrop(object, member *tree.Node) {
	if member.Text != "" || len(member.Items) > 0 {
		setMember(object, member)
		return
	}
	object.Items = slices.DeleteFunc(object.Items, func(old *tree.Node) bool { return old.Key == member.Key })
}
