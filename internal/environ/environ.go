// Package environ holds a caller's environment variables.
//
// An engine serves callers from other processes, so code below the CLI reads an
// [Env] that it was given and never the variables of its own process.
package environ

import (
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
)

// Env maps variable names to values. It is not changed once it is shared.
type Env map[string]string

// Current returns this process's variables.
func Current() Env { return Parse(os.Environ()) }

// Parse reads NAME=VALUE pairs; a later one wins.
func Parse(pairs []string) Env {
	env := make(Env, len(pairs))
	for _, pair := range pairs {
		if name, value, ok := strings.Cut(pair, "="); ok && name != "" {
			if runtime.GOOS == "windows" { // where PATH replaces Path
				maps.DeleteFunc(env, func(other, _ string) bool { return strings.EqualFold(other, name) })
			}
			env[name] = value
		}
	}
	return env
}

// Lookup finds a variable, ignoring letter case on Windows.
func (e Env) Lookup(name string) (string, bool) {
	value, ok := e[name]
	if ok || runtime.GOOS != "windows" {
		return value, ok
	}
	for other, value := range e {
		if strings.EqualFold(other, name) {
			return value, true
		}
	}
	return "", false
}

// Get returns a variable, or "" when it is unset.
func (e Env) Get(name string) string {
	value, _ := e.Lookup(name)
	return value
}

// Home returns the user's home folder.
func (e Env) Home() string {
	if runtime.GOOS == "windows" {
		return e.Get("USERPROFILE")
	}
	return e.Get("HOME")
}

// CutTilde returns what follows a leading ~ that stands for the home folder.
func CutTilde(path string) (string, bool) {
	rest, ok := strings.CutPrefix(path, "~")
	return rest, ok && (rest == "" || os.IsPathSeparator(rest[0]))
}

// ExpandTilde does what a shell leaves undone, as in --file=~/x, @~/x and a value in quotes.
func (e Env) ExpandTilde(path string) string {
	if rest, ok := CutTilde(path); ok && e.Home() != "" {
		return e.Home() + rest
	}
	return path
}

// List returns sorted NAME=VALUE pairs. It is never nil, because a nil list
// makes a child process inherit everything.
func (e Env) List() []string {
	pairs := make([]string, 0, len(e))
	for name, value := range e {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return pairs
}
