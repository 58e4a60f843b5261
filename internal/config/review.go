package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonc"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/secret"
)

// ProjectReview is what trusting a project file would allow. Its text comes from
// the file, unexpanded, and must be made inert before a terminal shows it.
type ProjectReview struct {
	File     string    `json:"file"`
	Digest   string    `json:"digest"` // of the content that Uses describes, for [Trust]
	Trusted  bool      `json:"trusted"`
	Uses     []Use     `json:"uses"` // by server, then the policy's
	Problems []Problem `json:"problems"`
}

// Use is one thing that a project file runs, contacts, reads or grants.
type Use struct {
	Server string  `json:"server,omitzero"` // "" for the policy
	Kind   UseKind `json:"kind"`
	Value  string  `json:"value"`
}

// UseKind says what a [Use] is.
type UseKind string

// The kinds of use.
const (
	UseCommand  UseKind = "command"
	UseURL      UseKind = "url"
	UseVariable UseKind = "variable"
	UseSecret   UseKind = "secret"
	UseFile     UseKind = "file"
	UseSetting  UseKind = "setting" // any other key that could widen what a server gets or does
)

// Review lists what the workspace's project file uses. It evaluates nothing.
func Review(src Source) (*ProjectReview, error) { return newLoader(src).review() }

func (l *loader) review() (*ProjectReview, error) {
	data, err := l.readProjectFile()
	if isMissing(err) {
		return nil, fault.New(fault.NotFound, "no %s is read here", ProjectFileName).
			WithHint("go to the project's folder, or create one with: toolpost add --project")
	}
	origin := Origin{Scope: ScopeProject, File: l.place.projectFile()}
	if l.readFile(section{origin: origin}, data, err); len(l.fatal) > 0 {
		return nil, l.fatal[0].Err()
	}
	r := &ProjectReview{File: origin.File, Digest: digest(data), Trusted: l.trusts(data), Problems: l.Problems}
	for _, name := range l.names() {
		entry := l.layers[name][0]
		u := uses{server: name, seen: map[Use]bool{}}
		u.addEntry(entry)
		r.Uses, r.Problems = append(r.Uses, u.list...), append(r.Problems, entry.problems...)
	}
	for _, rule := range l.Policy.Allow {
		r.Uses = append(r.Uses, Use{Kind: UseSetting, Value: "policy.allow: " + rule.Pattern})
	}
	return r, nil
}

// Reads returns the variables, secrets or files that an entry's expressions name.
func (e *Entry) Reads(kind UseKind) []string {
	u := uses{seen: map[Use]bool{}}
	for _, field := range e.expandable() {
		u.addExpressions(field.text)
	}
	var names []string
	for _, use := range u.list {
		if use.Kind == kind {
			names = append(names, use.Value)
		}
	}
	return names
}

// uses collects one server's uses, each once.
type uses struct {
	server string
	list   []Use
	seen   map[Use]bool
}

func (u *uses) add(kind UseKind, values ...string) {
	for _, value := range values {
		if use := (Use{u.server, kind, value}); value != "" && !u.seen[use] {
			u.list, u.seen[use] = append(u.list, use), true
		}
	}
}

func (u *uses) addEntry(l *layer) {
	if l.Command != "" {
		u.add(UseCommand, commandLine(append([]string{l.Command}, l.Args...)))
	}
	u.add(UseURL, l.URL)
	u.add(UseFile, l.CAFile)
	u.add(UseVariable, l.Auth.BearerEnv)
	u.add(UseVariable, l.InheritEnv.Globs...)
	if l.InheritEnv.All {
		u.add(UseVariable, "* (every variable)")
	}
	for _, field := range l.expandable() {
		u.addExpressions(field.text)
	}
	for _, member := range l.written.Items {
		switch member.Name {
		case "args":
			if l.Command == "" {
				u.addSetting("", member)
			}
		case "env", "headers", "oauth", "auth":
			for _, inner := range member.Items {
				u.addSetting(member.Name+".", inner)
			}
		case "cwd", "allowInsecure", "enabled", "permission", "autoApprove", "elicitation", "exposure", "toolExposure", "share":
			u.addSetting("", member)
		}
	}
}

// addSetting shows values too, as env.NODE_OPTIONS runs code as surely as a command.
// Headers and credentials run nothing, so a literal one is not repeated.
func (u *uses) addSetting(prefix string, v jsonc.Value) {
	value := v.Raw.Clone()
	_ = value.Compact() // it has been parsed
	text := cmp.Or(rawjson.Text(value), string(value))
	if (prefix == "headers." || prefix != "" && prefix != "auth." && secret.IsCredentialName(v.Name)) && !strings.Contains(text, "${") {
		text = "(a literal value)"
	}
	u.add(UseSetting, prefix+v.Name+": "+text)
}

// addExpressions includes fallbacks, whether or not they would be needed today.
func (u *uses) addExpressions(text string) {
	_, _ = substitute(text, func(e expression) string { // a malformed one fails its server at load
		switch e.kind {
		case kindVariable:
			u.add(UseVariable, e.argument)
		case kindSecret:
			u.add(UseSecret, e.argument)
		case kindCommand:
			u.add(UseCommand, e.argument)
		case kindFile:
			u.add(UseFile, e.argument)
			u.addExpressions(e.argument)
		}
		u.addExpressions(e.fallback)
		return ""
	})
}

func commandLine(words []string) string {
	for i, word := range words {
		if word == "" || strings.ContainsAny(word, " \t\r\n\"'") {
			words[i] = strconv.Quote(word)
		}
	}
	return strings.Join(words, " ")
}

// field is a value under its dotted key.
type field struct{ key, text string }

// expandable lists the values in which expressions work.
func (e *Entry) expandable() []field {
	fields := []field{{"command", e.Command}, {"cwd", e.Cwd}, {"url", e.URL}, {"caFile", e.CAFile}, {"oauth.clientSecret", e.OAuth.ClientSecret}}
	for _, arg := range e.Args {
		fields = append(fields, field{"args", arg})
	}
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		fields = append(fields, field{"env." + name, e.Env[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		fields = append(fields, field{"headers." + name, e.Headers[name]})
	}
	return fields
}
