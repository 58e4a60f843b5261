package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/environ"
)

// expander evaluates expressions. It keeps the flaw that matters most and
// carries on, leaving as written what it cannot evaluate.
type expander struct {
	env       environ.Env
	workspace string
	// fetch reads a secret, a file or a command's output. When it is nil those
	// are postponed.
	fetch     func(kind, argument string) (string, *flaw)
	postponed []expression

	field []string
	flaw  *flaw
}

func (c *Config) expander() *expander { return &expander{env: c.Source.Env, workspace: c.Workspace} }

// base is where relative paths start and commands run.
func (x *expander) base() string { return cmp.Or(x.workspace, x.env.Home()) }

func (x *expander) fail(f *flaw) {
	if f != nil && (x.flaw == nil || x.flaw.outside && !f.outside) {
		x.flaw = f.at(x.field...)
	}
}

// in names the field that is expanded next.
func (x *expander) in(field ...string) *expander {
	x.field = field
	return x
}

func (x *expander) text(written string) string {
	text, f := substitute(written, x.evaluate)
	x.fail(f)
	return text
}

// path is text with a leading ~ as well.
func (x *expander) path(written string) string {
	if rest, ok := environ.CutTilde(written); ok {
		written = "${" + kindHome + "}" + rest
	}
	return x.text(written)
}

func (x *expander) evaluate(e expression) string {
	var value, missing, hint string
	switch e.kind {
	case kindVariable:
		value, missing = x.env.Get(e.argument), "the variable "+e.argument+" is unset or empty"
		hint = "set " + e.argument + " where toolpost is started, or give it a default: ${" + e.argument + ":-VALUE}"
	case kindWorkspace:
		value, missing, hint = x.workspace, "${workspaceFolder} is unset, as there is no workspace", "start toolpost in a project's folder"
	case kindHome:
		value, missing, hint = x.env.Home(), "the home folder is unknown", "set HOME"
	default:
		return x.late(e)
	}
	switch {
	case value != "":
		return value
	case e.hasFallback:
		return x.path(e.fallback)
	default:
		x.fail(&flaw{text: missing, hint: hint, outside: true})
		return e.written
	}
}

// late evaluates an expression that is read only on connecting.
func (x *expander) late(e expression) string {
	if e.kind == kindFile {
		e.argument = absolute(x.base(), x.path(e.argument))
	}
	if x.fetch == nil || x.flaw != nil {
		x.postponed = append(x.postponed, e)
		return e.written
	}
	value, f := x.fetch(e.kind, e.argument)
	x.fail(f)
	return value
}

// endpoint expands the fields that a server's transport uses. Env holds only the
// entry's own variables, and Dir only its own cwd.
func (x *expander) endpoint(s *Server) *Endpoint {
	e := &Endpoint{Name: s.Name}
	if s.URL == "" {
		x.program(s, e)
	} else {
		x.remote(s, e)
	}
	e.Type = cmp.Or(s.Type, s.inferType(e.URL))
	return e
}

func (x *expander) program(s *Server, e *Endpoint) {
	e.Command = x.in("command").path(strings.TrimSpace(s.Command))
	for _, arg := range s.Args {
		e.Args = append(e.Args, x.in("args").path(arg))
	}
	e.Env = make(environ.Env, len(s.Env))
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		e.Env[name] = x.in("env", name).path(s.Env[name])
	}
	if dir := x.in("cwd").path(s.Cwd); dir != "" {
		e.Dir = absolute(x.base(), dir)
	}
}

func (x *expander) remote(s *Server, e *Endpoint) {
	e.URL = strings.TrimSpace(x.in("url").text(s.URL))
	e.Headers = make(map[string]string, len(s.Headers))
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		if value := strings.TrimSpace(x.in("headers", name).text(s.Headers[name])); value != "" {
			e.Headers[name] = value
		}
	}
	if file := x.in("caFile").path(s.CAFile); file != "" {
		e.CAFile = absolute(x.base(), file)
	}
	e.AllowInsecure, e.Auth, e.OAuth = s.AllowInsecure, s.Auth, s.OAuth
	e.OAuth.ClientSecret = x.in("oauth", "clientSecret").text(s.OAuth.ClientSecret)
}
