package config

import (
	"maps"
	"runtime"
	"strings"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/glob"
)

// childEnv is a server's whole environment: what it may inherit, then its own.
func childEnv(caller environ.Env, inherit InheritEnv, own environ.Env) environ.Env {
	inherited := maps.Clone(caller)
	maps.DeleteFunc(inherited, func(name, _ string) bool { return !isBasic(name) && !isRouting(name) && !inherit.names(name) })
	env := make(environ.Env, len(inherited)+len(own))
	maps.Copy(env, mergeNames(inherited, own, foldVariable))
	return env
}

func (i InheritEnv) names(variable string) bool {
	for _, pattern := range i.Globs {
		if glob.Match(foldVariable(pattern), foldVariable(variable)) {
			return true
		}
	}
	return i.All
}

func foldVariable(name string) string {
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

// isBasic reports whether every program may need a variable in order to run.
func isBasic(name string) bool {
	switch name = foldVariable(name); name {
	case "PATH", "HOME", "TERM", "USER", "LOGNAME", "SHELL", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TEMP", "TMP",
		"DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "XDG_RUNTIME_DIR":
		return true
	case "PATHEXT", "COMSPEC", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "USERNAME", "USERDOMAIN", "USERPROFILE",
		"HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "PROGRAMDATA", "PROGRAMFILES", "PROGRAMFILES(X86)",
		"PROGRAMW6432", "PROCESSOR_ARCHITECTURE":
		return runtime.GOOS == "windows"
	default:
		return strings.HasPrefix(name, "LC_")
	}
}

// isRouting reports whether a variable decides whom a server reaches or believes.
func isRouting(name string) bool {
	switch name = foldVariable(name); name {
	case "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy", "NODE_USE_ENV_PROXY",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE":
		return true
	default:
		return strings.HasPrefix(name, "DOCKER_")
	}
}

// isVolatile reports whether a variable differs between one person's shells, and
// so must not keep them from sharing a running server.
func isVolatile(name string) bool {
	switch name = foldVariable(name); name {
	case "_", "PWD", "OLDPWD", "SHLVL", "PATH", "COLUMNS", "LINES", "COLORTERM", "WINDOWID", "TMUX_PANE", "GPG_TTY",
		"SSH_TTY", "SSH_CLIENT", "SSH_CONNECTION", "TERM", "ITERM_SESSION_ID", "WT_SESSION", "TOOLPOST_SESSION", "TOOLPOST_AGENT",
		"TOOLPOST_STARTED_BY":
		return true
	default:
		return strings.HasPrefix(name, "TERM_")
	}
}
