package config

import (
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
)

// openForm returns what saves an edit of the entry as it is now.
func (w *world) openForm(name string) func(edit func(*Entry)) (Edit, error) {
	written, _, err := Written(w.Source, name, "")
	w.must(err)
	return func(edit func(*Entry)) (Edit, error) {
		edited := written.Withheld()
		edit(&edited)
		return Replace(w.Context(), w.Source, name, "", written.Withheld(), edited)
	}
}

func TestAFormKeepsWhatWasChangedMeanwhile(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"a": {"command": "x", "args": ["--token", "old-token"], "env": {"A": "old", "B": "b", "C": "c"}, "autoApprove": ["*"]}`))
	save := w.openForm("a")
	w.user(servers(`"a": {"command": "y", "args": ["--token", "new-token"], "env": {"A": "new", "C": "c", "D": "d"}, "permission": "deny"}`))
	w.edited(save(func(e *Entry) {
		e.Description, e.Permission, e.Env["E"] = "mine", Deny, "e"
		delete(e.Env, "C")
	}))
	w.equal(w.read(w.UserFile()),
		servers(`"a": {"command": "y", "args": ["--token", "new-token"], "env": {"A": "new", "D": "d", "E": "e"}, "permission": "deny", "description": "mine"}`))
}

func TestAFormThatClashesSavesNothing(t *testing.T) {
	for key, c := range map[string]struct {
		before, meanwhile string
		edit              func(*Entry)
	}{
		"args":         {`"command": "x"`, `"command": "x", "args": ["1"]`, func(e *Entry) { e.Args = []string{"2"} }},
		"env.A":        {`"command": "x", "env": {"A": "${A}"}`, `"command": "x", "env": {"A": "${B}"}`, func(e *Entry) { e.Env = nil }},
		"cwd":          {`"command": "x", "cwd": "a"`, `"command": "x"`, func(e *Entry) { e.Cwd = "b" }},
		"toolExposure": {`"command": "x"`, `"command": "x", "toolExposure": {"a*": "hidden"}`, func(e *Entry) { e.ToolExposure = ToolExposure{{"*", Direct}} }},
		"url":          {`"url": "https://a.example.com"`, `"url": "https://b.example.com"`, func(e *Entry) { e.Headers = map[string]string{"Authorization": "for a"} }},
	} {
		w := newWorld(t)
		w.user(servers(`"a": {` + c.before + `}`))
		save := w.openForm("a")
		w.user(servers(`"a": {` + c.meanwhile + `}`))
		w.fails(errorOf(save(c.edit)), fault.Failed, key+" has been changed")
		w.equal(w.read(w.UserFile()), servers(`"a": {`+c.meanwhile+`}`))
	}
}
