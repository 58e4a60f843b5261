package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonc"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/shellword"
)

// formatVersion is the newest format of config and trust files that this build knows.
const formatVersion = 1

// section is the part of a file that holds one scope's servers and policy.
type section struct {
	origin    Origin
	path      []string // from the top of the file
	untrusted bool
}

// layer is one entry, as one section has it.
type layer struct {
	Entry
	section  section
	origin   Origin
	written  *jsonc.Value
	problems []Problem
}

// has reports whether the entry spells out a key.
func (l *layer) has(path ...string) bool {
	v := l.written.Get(path...)
	return v != nil && v.Raw.Kind() != 'n'
}

// defines reports whether the entry is a whole server rather than a partial override.
func (l *layer) defines() bool { return l.has("command") || l.has("url") || l.has("type") }

func readLayer(name string, v *jsonc.Value, in section) *layer {
	l := &layer{section: in, origin: in.origin, written: v}
	l.origin.Line = v.Line
	d := decoder{origin: in.origin, server: name}
	d.decode(v, &l.Entry)
	if in.origin.Scope == ScopeProject && l.Auth.Provider != "" {
		d.fail(v.Get("auth", "provider"), "auth.provider: only the user's own file may hand out a provider's key",
			"move it there: toolpost set "+shellword.Quote(name)+" auth.provider NAME --local")
	}
	l.problems = d.problems
	return l
}

// parseFile returns a file's top object, or why the whole file is unusable.
func parseFile(origin Origin, data []byte, err error) (*jsonc.Value, *Problem) {
	var root *jsonc.Value
	if err == nil && len(data) > maxFileBytes {
		err = errTooLarge
	}
	if err == nil {
		root, err = jsonc.Parse(data)
	}
	p := Problem{Origin: origin, Hint: "fix the file there; it is JSON, with comments and trailing commas allowed"}
	syntax, isSyntax := errors.AsType[*jsonc.SyntaxError](err)
	switch {
	case isSyntax:
		p.Origin.Line, p.Message, p.Hint = syntax.Line, syntax.Err.Error(), cmp.Or(syntax.Fix, p.Hint)
		if errors.Is(err, jsonc.ErrTooDeep) {
			p.code = fault.Limit
		}
	case errors.Is(err, errTooLarge):
		p.code, p.Message, p.Hint = fault.Limit, "larger than the limit of 8 MiB", "check that this is the config file, and shorten it"
	case err != nil:
		p.Message, p.Hint = "cannot be read: "+err.Error(), "check the path and its permissions"
	case root.Raw.Kind() != '{':
		p.Origin.Line, p.Message, p.Hint = root.Line, "must be an object", `begin with {"mcpServers": {}}`
	case root.Get("version") != nil && isNewer(root.Get("version")):
		p.Origin.Line, p.Message, p.Hint = root.Get("version").Line, "version: written by a newer toolpost", "upgrade toolpost"
	default:
		return root, nil
	}
	return nil, &p
}

func isNewer(version *jsonc.Value) bool { return new(decoder).number(version) > formatVersion }

func userKeys() []string {
	return []string{"mcpServers", "policy", "projects", "defaults", "directBudgetTokens", "providers", "model", "web", "assistant"}
}

// readSection takes in one scope. The user's may hold further settings.
func (l *loader) readSection(object *jsonc.Value, in section) {
	// Without its policy or defaults a scope would be looser than its author meant.
	vital, other := decoder{origin: in.origin}, decoder{origin: in.origin}
	vital.members(object, func(member *jsonc.Value) {
		other.path = []string{member.Name}
		switch key := member.Name; {
		case key == "$schema" || key == "version":
		case key == "mcpServers":
			l.readServers(member, in, &vital)
		case key == "policy":
			l.readPolicy(member, in, &vital)
		case key == "deny" || key == "ask":
			vital.fail(member, "has no effect here", `move it into "policy"`)
		case !slices.Contains(userKeys(), key):
			d := &other
			if likely := likelyKey(key, userKeys()); likely == "policy" || likely == "defaults" {
				d = &vital
			}
			d.fail(member, "unknown key", unknownKeyHint(key, userKeys()))
		case in.origin.Scope != ScopeUser:
			other.fail(member, "has no effect here", "move it to the top level of the user's config file")
		case key == "defaults":
			l.readDefaults(member, in, &vital)
		default:
			l.readSetting(member, in)
		}
	})
	l.warn(other.problems...)
	l.stop(in, vital.problems...)
}

func (l *loader) readServers(servers *jsonc.Value, in section, d *decoder) {
	if servers.Raw.Kind() != '{' {
		d.fail(servers, "must be an object", `write it as {"NAME": {"command": "…"}}`)
		return
	}
	for i := range servers.Items {
		written := &servers.Items[i]
		if rawjson.IsNull(written.Raw) {
			continue
		}
		name := written.Name
		entry := readLayer(name, written, in)
		if name == "policy" && (entry.has("deny") || entry.has("ask")) {
			d.fail(written, "holds the policy, which has no effect there", `close "mcpServers" before "policy"`)
			continue
		}
		if stack := l.layers[name]; len(stack) > 0 {
			if last := stack[len(stack)-1]; last.section.origin == in.origin {
				last.problems = append(last.problems, newProblem(entry.origin, name, "written twice", "rename one, or merge it with the one at "+last.origin.String()))
				continue
			}
		}
		l.layers[name] = append(l.layers[name], entry)
	}
}

func (l *loader) readPolicy(v *jsonc.Value, in section, d *decoder) {
	var written struct {
		Allow []Rule `json:"allow"`
		Ask   []Rule `json:"ask"`
		Deny  []Rule `json:"deny"`
	}
	d.decode(v, &written)
	l.Policy.Ask = joinRules(l.Policy.Ask, written.Ask)
	l.Policy.Deny = joinRules(l.Policy.Deny, written.Deny)
	if !in.untrusted {
		l.Policy.Allow = joinRules(l.Policy.Allow, written.Allow)
	}
}

// joinRules spares the first scope's rules a copy.
func joinRules(beneath, above []Rule) []Rule {
	if beneath == nil {
		return above
	}
	return append(beneath, above...)
}

func (l *loader) readDefaults(v *jsonc.Value, in section, d *decoder) {
	l.defaults = &layer{section: in, origin: in.origin, written: new(*v)} // v would keep the whole file's values alive
	d.decode(v, &l.defaults.Entry)
	if l.defaults.defines() {
		d.fail(v, "command, url and type cannot have a default", "move the key to a server")
	}
}

func (l *loader) readSetting(v *jsonc.Value, in section) {
	d := decoder{origin: in.origin, path: []string{v.Name}}
	switch v.Name {
	case "projects":
		d.members(v, func(project *jsonc.Value) { l.noteProject(project) })
		l.stop(in, d.problems...)
		return
	case "providers":
		d.members(v, func(member *jsonc.Value) {
			provider := Provider{API: "openai"} // which most model servers speak
			if member.Name == "anthropic" {
				provider.API = "anthropic"
			}
			before := len(d.problems)
			d.decode(member, &provider)
			if len(d.problems) > before {
				l.brokenProviders[member.Name] = d.problems[before]
			}
			l.Providers[member.Name] = provider
		})
	case "directBudgetTokens":
		if budget := d.number(v); d.problems == nil {
			l.DirectBudgetTokens = budget
		}
	case "model":
		d.decode(v, &l.Model)
	case "web":
		d.decode(v, &l.Web)
	case "assistant":
		d.decode(v, &l.Assistant)
		for _, scope := range l.Assistant.Scopes {
			if scope != "conversations" && scope != "messaging" {
				d.fail(v, fmt.Sprintf("%.40q is not a scope", scope), "use conversations, messaging or both")
			}
		}
		if d.problems != nil {
			l.Assistant.Scopes = []string{} // a mistake must not grant every scope
			l.AssistantProblem = d.problems[0].Err()
		}
	}
	l.Problems = append(l.Problems, d.problems...)
}
