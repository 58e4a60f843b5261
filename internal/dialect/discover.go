package dialect

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
)

// Location is another program's config file.
type Location struct {
	Dialect string `json:"dialect"`
	Path    string `json:"path"` // "" for a pasted snippet
}

// Discover finds the config files of the user, then those of the workspace, which may be "".
func Discover(env environ.Env, workspace string) []Location {
	var found []Location
	add := func(d dialect, paths []string) {
		for _, path := range paths {
			known := slices.ContainsFunc(found, func(l Location) bool { return sameFile(l.Path, path) })
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !known {
				found = append(found, Location{Dialect: d.name, Path: path})
			}
		}
	}
	for _, d := range dialects() {
		add(d, UserFiles(d.name, env))
	}
	for _, d := range dialects() {
		add(d, ProjectFiles(d.name, workspace))
	}
	return found
}

// Workspace finds the source's workspace, even while its settings are broken. It may be "".
func Workspace(source config.Source) string {
	source.Data = []byte("{}")
	cfg, err := config.Load(source)
	if err != nil {
		return ""
	}
	return cfg.Workspace
}

// UserFiles returns where a program may keep the user's servers, best first.
func UserFiles(dialect string, env environ.Env) []string {
	var paths []string
	if d, err := lookup(dialect); err == nil {
		for _, spelt := range d.userFiles {
			paths = append(paths, expandPath(spelt, env)...)
		}
	}
	return paths
}

// ProjectFiles returns where a program may keep a workspace's servers, best first.
func ProjectFiles(dialect, workspace string) []string {
	var paths []string
	if d, err := lookup(dialect); err == nil {
		for _, spelt := range d.projectFiles {
			paths = append(paths, inFolder(workspace, spelt)...)
		}
	}
	return paths
}

// expandPath resolves a path that starts with ~, with $VARIABLE, or with <app>, the
// system's folder for settings. It gives nothing when that start is not set.
func expandPath(spelt string, env environ.Env) []string {
	first, rest, _ := strings.Cut(spelt, "/")
	switch {
	case first == "~":
		return inFolder(env.Home(), rest)
	case strings.HasSuffix(first, "APPDATA") && runtime.GOOS != "windows":
		return nil // WSL may pass it on
	case first != "<app>":
		return inFolder(env.Get(first[1:]), rest)
	case runtime.GOOS == "windows":
		return inFolder(cmp.Or(env.Get("APPDATA"), filepath.Join(env.Home(), "AppData", "Roaming")), rest)
	case runtime.GOOS == "darwin":
		return inFolder(env.Home(), "Library/Application Support/"+rest)
	default:
		return inFolder(cmp.Or(env.Get("XDG_CONFIG_HOME"), filepath.Join(env.Home(), ".config")), rest)
	}
}

// inFolder joins a folder and a relative path. One with a * gives the files that exist.
func inFolder(folder, relative string) []string {
	if !filepath.IsAbs(folder) {
		return nil
	}
	paths := []string{relative}
	if strings.Contains(relative, "*") {
		paths, _ = fs.Glob(os.DirFS(folder), relative) // fails only for a malformed pattern
	}
	for i := range paths {
		paths[i] = filepath.Join(folder, filepath.FromSlash(paths[i]))
	}
	return paths
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// dialectOfPath recognises a file by its place, which may be in a copy of someone's home folder.
func dialectOfPath(file string, env environ.Env) string {
	for _, d := range dialects() {
		if slices.Contains(UserFiles(d.name, env), file) {
			return d.name
		}
	}
	for _, d := range dialects() {
		for _, spelt := range d.userFiles {
			if _, rest, _ := strings.Cut(spelt, "/"); rest != "config.toml" && endsWith(file, rest) {
				return d.name
			}
		}
		if d.isProjectFile(file) {
			return d.name
		}
	}
	switch filepath.Base(file) {
	case "claude_desktop_config.json":
		return "claude-desktop"
	case "cline_mcp_settings.json":
		return "cline"
	case "mcporter.json", "mcporter.jsonc":
		return "mcporter"
	}
	return ""
}

func (d *dialect) isProjectFile(file string) bool {
	return slices.ContainsFunc(d.projectFiles, func(spelt string) bool { return endsWith(file, spelt) })
}

// endsWith reports whether the last elements of file fit a pattern with slashes.
func endsWith(file, pattern string) bool {
	elements := strings.Split(filepath.ToSlash(file), "/")
	tail := elements[max(0, len(elements)-strings.Count(pattern, "/")-1):]
	fits, _ := path.Match(pattern, strings.Join(tail, "/"))
	return fits && pattern != ""
}

// ofProject reports whether a file came with a project, so that somebody else may
// have written it: it is where a program looks in projects, and is not the user's own.
func ofProject(file string, env environ.Env) bool {
	projects := false
	for _, d := range dialects() {
		if slices.Contains(UserFiles(d.name, env), file) {
			return false
		}
		projects = projects || d.isProjectFile(file)
	}
	return projects
}
