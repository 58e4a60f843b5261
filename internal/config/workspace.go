package config

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// ProjectFileName is the name of a workspace's own config file.
const ProjectFileName = ".toolpost.json"

// place is what a folder belongs to. Every path is "" where there is no workspace.
type place struct {
	workspace  string
	hasFile    bool   // the workspace holds a project file
	repository string // the main checkout, else the workspace; it owns the local scope
	project    string // the workspace as the main checkout has it; it owns trust
}

func resolveLinks(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil && dir != "" {
		return resolved
	}
	return dir
}

func locate(dir string) place {
	if dir = resolveLinks(dir); dir == "" || isRoot(dir) || isSystem(dir) {
		return place{}
	}
	withFile, checkout := nearest(dir, ProjectFileName), nearest(dir, ".git")
	p := place{workspace: cmp.Or(withFile, checkout, dir), hasFile: withFile != ""}
	p.repository, p.project = p.workspace, p.workspace
	if checkout != "" {
		p.repository = mainCheckout(checkout)
		if inside, ok := strings.CutPrefix(p.workspace, checkout); ok {
			p.project = filepath.Join(p.repository, inside)
		}
	}
	return p
}

func (p place) projectFile() string { return filepath.Join(p.workspace, ProjectFileName) }

func isRoot(dir string) bool { return filepath.Dir(dir) == filepath.Clean(dir) }

// isSystem recognises where Windows starts a program that was given no folder.
func isSystem(dir string) bool { return strings.HasSuffix(strings.ToLower(dir), `:\windows\system32`) }

// nearest returns the first folder from dir upwards that holds name, or "".
func nearest(dir, name string) string {
	for ; !isRoot(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return dir
		}
	}
	return ""
}

// mainCheckout follows a linked git worktree to its repository, as laid out in
// gitrepository-layout(5). The repository must point back, or any downloaded
// folder could claim its trust.
func mainCheckout(checkout string) string {
	link := filepath.Join(checkout, ".git")
	private := readPointer(link, "gitdir: ")
	if private == "" || !sameFile(readPointer(filepath.Join(private, "gitdir"), ""), link) {
		return checkout
	}
	common, err := filepath.EvalSymlinks(filepath.Dir(filepath.Dir(private)))
	if err != nil || !sameFile(readPointer(filepath.Join(private, "commondir"), ""), common) {
		return checkout
	}
	if filepath.Base(common) == ".git" {
		return filepath.Dir(common)
	}
	return common // a bare repository
}

// readPointer returns the path that one of git's one-line files names, or "".
func readPointer(file, prefix string) string {
	data, err := readRegular(file, 4096)
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if err != nil || !ok {
		return ""
	}
	return absolute(filepath.Dir(file), target)
}

func sameFile(a, b string) bool {
	if a == b {
		return true
	}
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}

func absolute(base, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(base, path)
}
