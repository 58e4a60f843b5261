package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/shellword"
)

// credentials lists the settings by which an entry signs in to its URL.
func (e *Entry) credentials() []field {
	fields := []field{{"auth.bearerEnv", e.Auth.BearerEnv}, {"auth.provider", e.Auth.Provider}, {"oauth.clientSecret", e.OAuth.ClientSecret}}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		if isCredential(name, e.Headers[name]) {
			fields = append(fields, field{"headers." + name, e.Headers[name]})
		}
	}
	return slices.DeleteFunc(fields, func(f field) bool { return f.text == "" })
}

func isCredential(name, value string) bool {
	return secret.IsCredentialName(name) || strings.Contains(value, "${"+kindSecret+":")
}

// protect keeps a server's credentials out of the project file and away from a
// new URL. The draft has the settings before the change and the text after it.
func (c change) protect(d *draft, after *loader, name string, v *vault) error {
	entry := after.entryIn(c.scope, name)
	if c.removes || entry == nil {
		return nil
	}
	var old Entry
	if previous := d.entry(name); previous != nil && !c.replaces {
		old = previous.Entry
	}
	if c.scope == ScopeProject {
		if err := d.update(rawjson.Encode(entry.Entry), rawjson.Encode(v.conceal(name, entry.Entry, old)), name); err != nil {
			return err
		}
	}
	oldURL, newURL := d.urlIn(c.scope, name), after.urlIn(c.scope, name)
	if oldURL == "" || newURL == "" || newURL == oldURL {
		return nil
	}
	for _, above := range after.overridesOf(name, entry) {
		if held := above.credentials(); len(held) > 0 {
			return fault.New(fault.Config, "server %q: %s, set at %s, would be sent to the new URL", name, held[0].key, above.origin).
				WithHint("remove it there first, or in that project run: toolpost unset %s %s --%s", shellword.Quote(name), shellword.Quote(held[0].key), above.origin.Scope)
		}
	}
	for _, f := range old.credentials() {
		if slices.Contains(entry.credentials(), f) {
			if err := d.delete(name, splitKey(f.key)...); err != nil {
				return err
			}
			v.withhold(name, f)
		}
	}
	return nil
}

// urlIn returns a server's URL as a scope and those beneath it have it.
func (l *loader) urlIn(scope Scope, name string) string {
	if layers := l.layersUpTo(scope, name); layers != nil {
		return definer(layers).URL
	}
	return ""
}

// overridesOf returns the overrides that apply on top of an entry. For the user's,
// those include the local ones of every other project.
func (l *loader) overridesOf(name string, entry *layer) []*layer {
	layers := l.layers[name]
	var overrides []*layer
	for _, above := range layers[slices.Index(layers, entry)+1:] {
		if above.defines() {
			break
		}
		if !above.section.untrusted {
			overrides = append(overrides, above)
		}
	}
	for _, project := range l.projects {
		if written := project.Get("mcpServers", name); written != nil && entry.origin.Scope == ScopeUser && !slices.Contains(l.locals, project) {
			if local := readLayer(name, written, section{origin: Origin{Scope: ScopeLocal, File: entry.origin.File}}); !local.defines() {
				overrides = append(overrides, local)
			}
		}
	}
	return overrides
}
