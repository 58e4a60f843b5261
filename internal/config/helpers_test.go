package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// world is a user with a fresh profile, at work in a git repository.
type world struct {
	testing.TB
	Source
	root string
}

func newWorld(t testing.TB) *world {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	user := filepath.Join(root, "home")
	w := &world{TB: t, root: root, Source: Source{
		Dirs: home.Dirs{Config: filepath.Join(user, "profile"), State: filepath.Join(user, "profile", "state")},
		Env:  environ.Env{"HOME": user, "USERPROFILE": user, "PATH": os.Getenv("PATH")},
	}}
	return w.in("shop")
}

// in returns the same user in another repository.
func (w world) in(repository string) *world {
	w.Dir = filepath.Join(w.root, repository)
	w.write(filepath.Join(w.Dir, ".git", "HEAD"), "")
	return &w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) edited(edit Edit, err error) string {
	w.Helper()
	w.must(err)
	return strings.Join(edit.Warnings, "\n")
}

func (w *world) write(path, text string) {
	w.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(text), 0o600))
}

func (w *world) read(path string) string {
	w.Helper()
	data, err := os.ReadFile(path)
	w.must(err)
	return string(data)
}

func (w *world) projectFile() string { return filepath.Join(w.Dir, ProjectFileName) }

// user writes the user's file, in which "HERE" stands for the repository.
func (w *world) user(text string) {
	w.write(w.UserFile(), strings.ReplaceAll(text, `"HERE"`, string(rawjson.String(w.Dir))))
}

func (w *world) project(text string) { w.write(w.projectFile(), text) }

func (w *world) trust() {
	w.Helper()
	review, err := Review(w.Source)
	w.must(err)
	w.must(Trust(w.Context(), w.Source, review.Digest))
}

func (w *world) load() *Config {
	w.Helper()
	c, err := Load(w.Source)
	w.must(err)
	return c
}

func (w *world) server(name string) *Server {
	w.Helper()
	s := w.load().Server(name)
	if s == nil {
		w.Fatalf("there is no server %q", name)
	}
	return s
}

func (w *world) resolve(name string, secrets Secrets) (*Endpoint, error) {
	w.Helper()
	return w.load().Resolve(w.Context(), w.server(name), secrets)
}

func (w *world) endpoint(name string) *Endpoint {
	w.Helper()
	e, err := w.resolve(name, nil)
	w.must(err)
	return e
}

// equal compares as JSON, so that a nil list is like an empty one.
func (w *world) equal(got, want any) {
	w.Helper()
	if got, want := rawjson.Encode(got), rawjson.Encode(want); string(got) != string(want) {
		w.Errorf("got  %s\nwant %s", got, want)
	}
}

func (w *world) contains(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q is not in %q", part, text)
		}
	}
}

// fails checks an error's code, and that its message and hint hold the parts.
func (w *world) fails(err error, code fault.Code, parts ...string) {
	w.Helper()
	if !fault.Is(err, code) {
		w.Fatalf("got %v; want an error with the code %s", err, code)
	}
	w.contains(err.Error()+"\n"+fault.From(err).Hint, parts...)
}

func errorOf[T any](_ T, err error) error { return err }

func servers(members string) string { return `{"mcpServers": {` + members + `}}` }

func list(values ...any) []any { return values }
