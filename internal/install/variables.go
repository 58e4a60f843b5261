package install

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/glob"
)

// folderVariables select toolpost's files. They are written with their values,
// because a host started from the desktop never saw the user's shell.
func folderVariables() []string {
	return []string{"TOOLPOST_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"}
}

func folderValue(source config.Source, name string) string {
	value, profile := source.Env.Get(name), source.Env.Get("TOOLPOST_HOME")
	switch {
	case name == "TOOLPOST_HOME" && value != "":
		return source.Dirs.Config
	case profile != "" || !filepath.IsAbs(value):
		return ""
	}
	return value
}

// ambient lists what toolpost itself, and any server, may need of the environment.
func (t target) ambient(env environ.Env) []string {
	names := []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
		"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_*", "OTEL_*", "TOOLPOST_*",
	}
	names = slices.DeleteFunc(expandGlobs(names, env), func(name string) bool {
		ofThisShell := name == "TOOLPOST_AGENT" || name == "TOOLPOST_SESSION"
		// A host passes a reference to an unset variable as an empty one, which is not the same.
		return ofThisShell || name == "TOOLPOST_HOME" || t.variables != byName && (t.project || env.Get(name) == "")
	})
	if t.project && t.variables == byName {
		names = append(names, folderVariables()...)
	}
	return names
}

// wanted lists the variables that must be named in the host's entry for the servers to work.
func (t target) wanted(cfg *config.Config) []string {
	env := cfg.Source.Env
	var names []string
	for _, server := range cfg.Servers {
		if !server.Disabled {
			names = append(names, serverVariables(server.Entry, env)...)
		}
	}
	others := []string{cfg.Web.Search.APIKey, cfg.Web.Search.URL}
	for _, provider := range cfg.Providers {
		others = append(others, provider.APIKey, provider.BaseURL)
	}
	names = append(names, variablesIn(config.Entry{Args: others})...)
	slices.Sort(names)
	alwaysPassed := append(folderVariables(), "HOME", "PATH", "USER", "USERPROFILE")
	// Some hosts refuse, or pass on as text, a reference to a variable that is unset.
	mustBeSet := t.variables == byReference && !strings.Contains(t.reference, ":-")
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return name == "" || t.variables == inherited || slices.Contains(alwaysPassed, name) || mustBeSet && env.Get(name) == ""
	})
}

// missing returns those of names that an entry does not pass on.
func (t target) missing(entry *tree.Node, names []string) (absent []string) {
	passed := entry.At(namesKey).Values()
	for _, item := range slices.Concat(entry.At(namesKey).All(), entry.At(t.envField()).All()) {
		passed = append(passed, item.Name())
	}
	for _, name := range names {
		if !slices.Contains(passed, name) {
			absent, passed = append(absent, name), append(passed, name)
		}
	}
	return absent
}

func serverVariables(entry config.Entry, env environ.Env) []string {
	return slices.Concat(variablesIn(entry), []string{entry.Auth.BearerEnv, config.KeyVariable(entry.Auth.Provider)}, expandGlobs(entry.InheritEnv.Globs, env))
}

var shellVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`) })

// variablesIn names the variables that an entry's expressions read, and those that their commands seem to.
func variablesIn(entry config.Entry) []string {
	names := entry.Reads(config.UseVariable)
	for _, command := range entry.Reads(config.UseCommand) {
		for _, match := range shellVariable().FindAllStringSubmatch(command, -1) {
			names = append(names, match[1])
		}
	}
	return names
}

// expandGlobs keeps plain names, and replaces a glob with the variables that fit it now.
func expandGlobs(patterns []string, env environ.Env) (names []string) {
	set := slices.Sorted(maps.Keys(env))
	for _, pattern := range patterns {
		if !strings.ContainsAny(pattern, "*?") {
			names = append(names, pattern)
			continue
		}
		for _, name := range set {
			if glob.Match(pattern, name) {
				names = append(names, name)
			}
		}
	}
	return names
}
