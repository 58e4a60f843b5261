package config

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonc"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// change is an edit of some servers in one scope of one workspace.
type change struct {
	src   Source
	scope Scope
	names []string
	apply func(*draft) error

	replaces bool // the entries are new, so none of their mistakes is an old one
	removes  bool // never refused: what it leaves behind is only warned of
}

// commit makes changes to the file of a scope, under its lock and in one write.
func commit(ctx context.Context, src Source, scope Scope, changes ...change) (Edit, error) {
	l := newLoader(src)
	file, err := l.fileOf(scope)
	if err != nil {
		return Edit{}, err
	}
	if _, err := readRegular(file, maxFileBytes); err != nil && !isMissing(err) {
		_, problem := parseFile(Origin{File: file}, nil, err)
		return Edit{}, problem.Err()
	}
	edit, perm := Edit{File: file, Scope: scope}, fs.FileMode(0o600)
	if scope == ScopeProject {
		perm = 0o644
	}
	err = src.Dirs.Update(ctx, file, perm, func(old []byte) ([]byte, error) {
		text, secrets := append([]byte{}, old...), newVault(src)
		for _, c := range changes {
			if text, err = c.make(text, &edit, secrets); err != nil {
				return nil, err
			}
		}
		if err := secrets.save(ctx); err != nil {
			return nil, err
		}
		edit.Warnings = append(edit.Warnings, secrets.notes...)
		if scope == ScopeProject {
			return text, l.carryTrust(ctx, old, text, &edit)
		}
		return text, nil
	})
	return edit, err
}

// carryTrust trusts the new content if the old was trusted or absent. The old
// stays trusted too, so that a running session never finds the file untrusted.
func (l *loader) carryTrust(ctx context.Context, old, changed []byte, edit *Edit) error {
	switch {
	case old == nil:
		return l.recordTrust(ctx, digest(changed))
	case l.trusts(old):
		return l.recordTrust(ctx, digest(old), digest(changed))
	default:
		edit.Warnings = append(edit.Warnings, edit.File+" is not trusted, so only what it disables, hides or denies applies; "+trustHint)
		return nil
	}
}

// make returns text with the change made, having loaded the result to check it.
func (c change) make(text []byte, edit *Edit, secrets *vault) ([]byte, error) {
	before := readAll(c.src, map[string][]byte{edit.File: text})
	if _, err := before.fileOf(c.scope); err != nil {
		return nil, err
	}
	if err := before.unreadable[edit.File]; err != nil {
		return nil, err
	}
	d := &draft{loader: before, text: text, scope: c.scope, servers: before.serversPath(c.scope, c.names[0])}
	if err := c.apply(d); err != nil {
		if syntax, ok := errors.AsType[*jsonc.SyntaxError](err); ok {
			return nil, newProblem(Origin{File: edit.File, Line: syntax.Line}, "", syntax.Err.Error(), "fix the file there first").Err()
		}
		return nil, err
	}
	after := readAll(c.src, map[string][]byte{edit.File: d.text})
	if err := after.unreadable[edit.File]; err != nil {
		return nil, err
	}
	for _, name := range c.names {
		if p := c.newMistake(name, before, after); p != nil {
			return nil, fault.New(fault.Config, "%s", p.Message).WithHint("%s", p.Hint)
		}
		if err := c.protect(d, after, name, secrets); err != nil {
			return nil, err
		}
	}
	if !bytes.Equal(d.text, after.drafts[edit.File]) {
		after = readAll(c.src, map[string][]byte{edit.File: d.text})
	}
	for _, name := range c.names {
		edit.Warnings = append(edit.Warnings, c.warnings(name, before, after)...)
	}
	return d.text, nil
}

// newMistake leaves old mistakes alone, so that an entry can be mended key by key.
func (c change) newMistake(name string, before, after *loader) *Problem {
	if c.removes {
		return nil
	}
	old := before.mistakes(name, c.scope)
	for _, p := range after.mistakes(name, c.scope) {
		isOld := slices.ContainsFunc(old, func(o Problem) bool { return o.Message == p.Message })
		if !isOld || c.replaces && p.Origin.Scope == c.scope {
			return &p
		}
	}
	return nil
}

// mistakes lists what is wrong in a server's entries up to a scope. Those above
// could hide a mistake that other workspaces would meet.
func (l *loader) mistakes(name string, upTo Scope) []Problem {
	layers := l.layersUpTo(upTo, name)
	if layers == nil {
		return nil
	}
	var found []Problem
	for _, entry := range layers {
		found = append(found, entry.problems...)
	}
	s := l.merge(name, layers)
	if f := l.check(s, definer(layers).defines()); f != nil && !f.outside && (definer(layers).defines() || !definer(l.layers[name]).defines()) {
		found = append(found, f.problem(l.whereIs(f.field, s, layers), name))
	}
	return found
}

func (l *loader) layersUpTo(scope Scope, name string) (layers []*layer) {
	order := []Scope{ScopeUser, ScopeProject, ScopeLocal}
	for _, entry := range l.layers[name] {
		if slices.Index(order, entry.origin.Scope) <= slices.Index(order, scope) {
			layers = append(layers, entry)
		}
	}
	return layers
}

// draft is a file's text while it is edited, beside the settings it held before.
type draft struct {
	*loader
	text    []byte
	scope   Scope
	servers []string // the path of the scope's mcpServers
}

func (d *draft) entry(name string) *layer { return d.entryIn(d.scope, name) }

func (l *loader) entryIn(scope Scope, name string) *layer {
	for _, entry := range slices.Backward(l.layers[name]) {
		if entry.origin.Scope == scope {
			return entry
		}
	}
	return nil
}

func (d *draft) set(value []byte, name string, path ...string) (err error) {
	d.text, err = jsonc.Set(d.text, slices.Concat(d.servers, []string{name}, path), value)
	return err
}

func (d *draft) delete(name string, path ...string) (err error) {
	d.text, _, err = jsonc.Delete(d.text, slices.Concat(d.servers, []string{name}, path))
	return err
}

// prune deletes an object that has no member left, unless a comment is in it.
func (d *draft) prune(name string, path ...string) error {
	root, err := jsonc.Parse(d.text)
	if err != nil || string(root.Get(d.servers...).Get(name).Get(path...).Raw) != "{}" {
		return err
	}
	return d.delete(name, path...)
}

// update turns the value at path from old into wanted, member by member.
func (d *draft) update(old, wanted rawjson.Value, name string, path ...string) error {
	switch {
	case bytes.Equal(old, wanted):
		return nil
	case wanted == nil:
		return d.delete(name, path...)
	case !changesByMember(old, path):
		return d.set(wanted, name, path...)
	}
	for key, value := range rawjson.Members(wanted) {
		if err := d.update(rawjson.Get(old, string(key)), value, name, append(path, string(key))...); err != nil {
			return err
		}
	}
	for key := range rawjson.Members(old) {
		if rawjson.Get(wanted, string(key)) == nil {
			if err := d.delete(name, append(path, string(key))...); err != nil {
				return err
			}
		}
	}
	return nil
}
