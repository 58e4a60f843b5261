package control

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
	"github.com/toolpost/toolpost/internal/shellword"
)

// Operations for a client that draws forms and cannot import this module's packages.
const (
	// FormFields takes a JSON Schema.
	FormFields Op[rawjson.Value, []schema.Field] = "tools.form"
	// CheckForm fails unless the arguments answer a server's question, whose schema is given.
	CheckForm Op[FilledForm, None] = "tools.check"
	// ShellCommand writes a call as a line for a POSIX shell.
	ShellCommand Op[FilledForm, string] = "tools.command"
)

// FilledForm is a call, or an answer, that has not been sent.
type FilledForm struct {
	Name      string        `json:"name"`
	Schema    rawjson.Value `json:"schema"`
	Arguments rawjson.Value `json:"arguments"`
}

func handleForms(s *Server) {
	FormFields.Handle(s, func(_ context.Context, _ *Request, input rawjson.Value) ([]schema.Field, error) {
		return schema.Fields(input), nil
	})
	CheckForm.Handle(s, func(_ context.Context, _ *Request, form FilledForm) (None, error) {
		return None{}, schema.CheckForm(form.Schema, form.Arguments)
	})
	ShellCommand.Handle(s, func(_ context.Context, r *Request, form FilledForm) (string, error) {
		words := []string{"toolpost", "call", form.Name}
		if r.File != "" {
			words = append(words, "--config", r.File)
		}
		if r.Session != "" {
			words = append(words, "--session", r.Session)
		}
		return shellword.Join(append(words, form.words()...)), nil
	})
}

// words prefers KEY=VALUE, where that is plain text and gives the very same arguments.
func (f FilledForm) words() []string {
	arguments := f.Arguments.Clone()
	_ = arguments.Compact(rawjson.Lenient) // they were decoded, so they are valid or missing
	var pairs []string
	for name, value := range rawjson.Members(arguments) {
		switch value.Kind() {
		case '"':
			pairs = append(pairs, string(name)+"="+rawjson.Text(value))
		case '{', '[', 'n':
			pairs = append(pairs, string(name)+":="+string(value))
		default:
			pairs = append(pairs, string(name)+"="+string(value))
		}
	}
	awkward := slices.ContainsFunc(pairs, func(pair string) bool { return strings.HasPrefix(pair, "-") || inert.Line(pair) != pair })
	if typed, err := schema.FromPairs(f.Schema, nil, pairs); pairs == nil || err == nil && !awkward && bytes.Equal(typed, arguments) {
		return pairs
	}
	return []string{"--args", string(arguments)}
}
