package config

import (
	"cmp"
	"slices"

	"github.com/toolpost/toolpost/internal/fault"
)

// Target returns the scope that an edit of a server lands in: scope itself, or
// when that is empty the server's highest entry, be it a definition or an override.
func Target(src Source, name string, scope Scope) (Scope, error) {
	return TargetOfKey(src, name, scope, "")
}

// TargetOfKey is [Target] for a [Set] of key. A command, url or type goes to the
// definition, since it would turn an override into a replacement.
func TargetOfKey(src Source, name string, scope Scope, key string) (Scope, error) {
	if scope != "" {
		return scope, nil
	}
	var prefer func(*layer) bool
	if key == "command" || key == "url" || key == "type" {
		prefer = (*layer).defines
	}
	entry, err := findEntry(src, name, "", prefer)
	if err != nil {
		return "", err
	}
	return entry.origin.Scope, nil
}

// findEntry returns a server's entry in scope or, for an empty one, the highest
// that is preferred, else the highest.
func findEntry(src Source, name string, scope Scope, prefer func(*layer) bool) (*layer, error) {
	l := readAll(src, nil)
	var found *layer
	for _, entry := range slices.Backward(l.layers[name]) {
		if scope != "" && entry.origin.Scope != scope {
			continue
		}
		if prefer == nil || prefer(entry) {
			return entry, nil
		}
		found = cmp.Or(found, entry)
	}
	if found == nil {
		return nil, l.noEntry(name, scope)
	}
	return found, nil
}

func (l *loader) noEntry(name string, scope Scope) error {
	if l.layers[name] == nil || scope == ScopeProject && l.unreadable[l.Project.File] != nil {
		return l.noServer(name)
	}
	return fault.New(fault.NotFound, "server %q has no entry in the %s scope", name, scope).
		WithHint("it is defined at %s", definer(l.layers[name]).origin)
}

// noServer blames a file that does not parse first, as the server may be in it.
func (l *loader) noServer(name string) error {
	if err := cmp.Or(l.unreadable[l.Source.UserFile()], l.unreadable[l.Project.File]); err != nil {
		return err
	}
	return fault.New(fault.NotFound, "there is no server %q", name).WithHint("see the servers with: toolpost list").Suggest(name, l.names())
}

// fileOf returns the file in which a scope is written.
func (l *loader) fileOf(scope Scope) (string, error) {
	switch {
	case l.Source.Data != nil:
		return "", fault.New(fault.Usage, "a config in memory cannot be edited").WithHint("use a config file")
	case scope != ScopeUser && scope != ScopeProject && scope != ScopeLocal:
		return "", fault.New(fault.Usage, "there is no scope %q", scope).WithHint("use user, project or local")
	case scope != ScopeUser && l.Workspace == "":
		return "", fault.New(fault.Usage, "the %s scope needs a workspace, and there is none here", scope).WithHint("go to the project's folder")
	case scope != ScopeProject:
		return l.Source.UserFile(), nil
	case l.Source.alone():
		return "", fault.New(fault.Usage, "with --config no project file is read").WithHint("leave out --project or --config")
	default:
		return l.place.projectFile(), nil
	}
}

// serversPath leads from the top of a file to the mcpServers that holds, or is
// to hold, the named server's entry in a scope.
func (l *loader) serversPath(scope Scope, name string) []string {
	if scope != ScopeLocal {
		return []string{"mcpServers"}
	}
	for _, entry := range slices.Backward(l.layers[name]) {
		if entry.origin.Scope == ScopeLocal {
			return slices.Concat(entry.section.path, []string{"mcpServers"})
		}
	}
	project := l.place.repository
	if len(l.locals) > 0 && sameFile(l.projectFolder(l.locals[0]), project) {
		project = l.locals[0].Name // as the user spelled it
	}
	return []string{"projects", project, "mcpServers"}
}
