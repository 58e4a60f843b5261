package config

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonc"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/shellword"
)

// Edit says where a change was written.
//
// Every edit holds a lock on its file, changes nothing but the entry, and is
// refused if it would add a mistake. With an empty scope it goes where [Target] says.
// A literal credential that is bound for the project file goes to the secret
// store, and a new URL does not inherit the old one's; Warnings says so.
type Edit struct {
	File     string   `json:"file"`
	Scope    Scope    `json:"scope"`
	Warnings []string `json:"warnings,omitzero"`
}

// Add saves a server, by default in the user scope. Replacing an entry of that
// scope needs force.
func Add(ctx context.Context, src Source, name string, entry Entry, scope Scope, force bool) (Edit, error) {
	return AddAll(ctx, src, []Addition{{Name: name, Entry: entry}}, scope, force)
}

// Addition is a server to save.
type Addition struct {
	Name  string
	Entry Entry
	// Project, when set, is a folder whose local scope takes the server.
	Project string
}

// AddAll saves many servers in one write, or none. Those that name a Project
// need a scope that is kept in the user's file.
func AddAll(ctx context.Context, src Source, additions []Addition, scope Scope, force bool) (Edit, error) {
	scope = cmp.Or(scope, ScopeUser)
	byProject := map[string][]Addition{}
	for _, a := range additions {
		byProject[a.Project] = append(byProject[a.Project], a)
	}
	var changes []change
	for _, project := range slices.Sorted(maps.Keys(byProject)) {
		c := addition(src, scope, byProject[project], force)
		if project != "" {
			if scope == ScopeProject {
				return Edit{}, fault.New(fault.Usage, "the servers of %s cannot go in this project's file", project).WithHint("leave out --project")
			}
			c.src.Dir, c.scope = absolute(src.Dir, project), ScopeLocal
		}
		changes = append(changes, c)
	}
	return commit(ctx, src, scope, changes...)
}

func addition(src Source, scope Scope, additions []Addition, force bool) change {
	c := change{src: src, scope: scope, replaces: true}
	var members []jsonc.Member
	for _, a := range additions {
		c.names = append(c.names, a.Name)
		members = append(members, jsonc.Member{Name: a.Name, Value: rawjson.Encode(a.Entry)})
	}
	c.apply = func(d *draft) (err error) {
		added := map[string]bool{}
		for _, name := range c.names {
			if added[name] {
				return fault.New(fault.Usage, "two servers are called %q", name).WithHint("rename one")
			}
			if old := d.entry(name); old != nil && !force {
				return fault.New(fault.Usage, "server %q already exists, at %s", name, old.origin).WithHint("replace it with --force, or pick another name")
			}
			added[name] = true
		}
		d.text, err = jsonc.SetAll(d.text, d.servers, members)
		return err
	}
	return c
}

// Remove deletes one scope's entry, which uncovers any beneath it. With an empty
// scope that is the entry which defines the server.
func Remove(ctx context.Context, src Source, name string, scope Scope) (Edit, error) {
	scope, err := TargetOfKey(src, name, scope, "type")
	if err != nil {
		return Edit{}, err
	}
	return commit(ctx, src, scope, change{src: src, scope: scope, names: []string{name}, removes: true, apply: func(d *draft) error {
		if d.entry(name) == nil {
			return d.noEntry(name, scope)
		}
		return d.delete(name)
	}})
}

// SetEnabled turns a server on or off. In a scope that has no entry for it, it writes an override.
func SetEnabled(ctx context.Context, src Source, name string, scope Scope, enabled bool) (Edit, error) {
	edit, err := Set(ctx, src, name, scope, "enabled", string(rawjson.Encode(enabled)))
	if err != nil {
		return edit, err
	}
	if l := readAll(src, nil); l.layers[name] != nil && isOff(l.merge(name, l.layers[name]).Enabled) == enabled {
		top := l.layers[name][len(l.layers[name])-1]
		edit.Warnings = append(edit.Warnings, "this has no effect here, as the settings at "+top.origin.String()+" decide")
	}
	return edit, nil
}

// Set writes one key, which may be dotted: env.NAME, oauth.clientId. The key
// decides how value is read; a list or an object is given as JSON.
func Set(ctx context.Context, src Source, name string, scope Scope, key, value string) (Edit, error) {
	path, typed, err := typeValue(key, value)
	if err == nil {
		scope, err = TargetOfKey(src, name, scope, key)
	}
	if err != nil {
		return Edit{}, err
	}
	return commit(ctx, src, scope, change{src: src, scope: scope, names: []string{name}, apply: func(d *draft) error {
		if d.layers[name] == nil {
			return d.noServer(name)
		}
		return d.set(typed, name, d.entry(name).spelling(path)...)
	}})
}

// Unset removes one key, known or not, by default from the highest entry that has it.
func Unset(ctx context.Context, src Source, name string, scope Scope, key string) (Edit, error) {
	entry, err := findEntry(src, name, scope, func(l *layer) bool { return l.written.Get(l.spelling(splitKey(key))...) != nil })
	if err != nil {
		return Edit{}, err
	}
	scope = entry.origin.Scope
	return commit(ctx, src, scope, change{src: src, scope: scope, names: []string{name}, apply: func(d *draft) error {
		entry := d.entry(name)
		path := entry.spelling(splitKey(key))
		if entry == nil || entry.written.Get(path...) == nil {
			return fault.New(fault.NotFound, "server %q does not set %s", name, key).WithHint("see its settings with: toolpost show %s", shellword.Quote(name))
		}
		err := d.delete(name, path...)
		if err == nil && len(path) == 2 {
			err = d.prune(name, path[0])
		}
		if err == nil && !entry.defines() { // an empty override would outlive its server as a mistake
			err = d.prune(name)
		}
		return err
	}})
}
