package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/secret"
)

// Teach makes r mask every credential that is known without reading or running anything.
// One server can read another's key from a file, so those of idle servers count too.
func (c *Config) Teach(r *secret.Redactor) {
	r.AddNamed(c.Source.Env)
	for _, s := range c.Servers {
		// A stranger's file must not choose what is hidden, nor crowd out the user's own keys.
		if s.Problem == nil || s.Problem.Code != fault.Untrusted {
			c.teach(r, s.Entry, c.known)
		}
	}
	for _, provider := range c.Providers {
		r.Add(c.known(provider.APIKey))
		r.AddURL(c.known(provider.BaseURL))
	}
	r.Add(c.known(c.Web.Search.APIKey))
	r.AddURL(c.known(c.Web.Search.URL))
}

// TeachResolved makes r mask the credentials in what [Config.Resolve] made of a server.
func (c *Config) TeachResolved(r *secret.Redactor, s *Server, e *Endpoint) {
	r.AddNamed(c.Source.Env)
	c.teach(r, Entry{Args: e.Args, Env: e.Env, URL: e.URL, Headers: e.Headers, Auth: e.Auth, OAuth: e.OAuth}, func(text string) string { return text })
	// A key in a URL's path has no name, and is known by being kept out of the config.
	written := c.known(s.URL)
	if _, rest, _ := strings.Cut(e.URL, "://"); e.URL != written {
		_, path, _ := strings.Cut(rest, "/")
		path, _, _ = strings.Cut(path, "?")
		for piece := range strings.FieldsFuncSeq(path, func(r rune) bool { return strings.ContainsRune("/&=#", r) }) {
			if secret.LooksGenerated(piece) && !strings.Contains(written, piece) {
				r.Add(piece)
			}
		}
	}
}

func (c *Config) teach(r *secret.Redactor, e Entry, evaluate func(string) string) {
	for name, value := range e.Env {
		r.AddAs(name, evaluate(value))
	}
	for name, value := range e.Headers {
		r.AddAs(name, evaluate(value))
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = evaluate(arg)
		if name, value := nameArgument(args, i); !isPath(value) && !isSetting(name, value) {
			r.AddAs(name, value)
		}
	}
	r.AddURL(evaluate(e.URL))
	r.Add(evaluate(e.OAuth.ClientSecret), c.Source.Env.Get(e.Auth.BearerEnv))
}

func isPath(text string) bool {
	isFile := slices.Contains([]string{".json", ".pem", ".key", ".p8", ".p12", ".txt", ".yaml", ".yml"}, filepath.Ext(text))
	return (isFile || strings.IndexAny(text, "/~.") == 0 || strings.Index(text, `:\`) == 1) && !secret.LooksGenerated(text)
}

// isSetting recognises plain words after a flag that need not take a credential, as in --auth service-account.
func isSetting(flag, value string) bool {
	flag = strings.ToLower(flag)
	surelyCredential := slices.ContainsFunc([]string{"pass", "pwd", "token", "secret", "api"}, func(word string) bool { return strings.Contains(flag, word) })
	return !surelyCredential && strings.ContainsAny(value, "-_") && strings.Trim(value, "abcdefghijklmnopqrstuvwxyz-_") == ""
}

// known evaluates text with [secret.Mask], which a Redactor never learns, for whatever is unset or has to be fetched.
func (c *Config) known(text string) string {
	text, _ = substitute(text, func(e expression) string {
		x := c.expander()
		if value := x.evaluate(e); x.flaw == nil && x.postponed == nil {
			return value
		}
		return secret.Mask
	})
	return text
}
