// Package install puts `toolpost serve` into other programs' config files, and takes it out.
//
// Start with [Install]. It changes one entry and keeps every other byte of the
// file. [Uninstall] undoes it, and [Check] finds entries that have gone stale.
// Each host is one row in clients.go.
package install

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect"
	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

// Options says what to install, or uninstall, where.
type Options struct {
	Client     string
	Source     config.Source
	Executable string // the absolute path of toolpost
	Project    bool   // use the workspace's file, not the user's
	File       string // use this file of the host's, wherever it is
	Move       bool   // import the host's servers and take them out of its file
}

// Report says what was done.
type Report struct {
	Client  string `json:"client"`
	File    string `json:"file"`
	Changed bool   `json:"changed"`
	Backup  string `json:"backup,omitzero"`
	// Import is what Move imported, with the host's rules that named those servers.
	Import   *dialect.Plan `json:"import,omitzero"`
	Moved    []string      `json:"moved"`
	Restored []string      `json:"restored"`
	Notes    []string      `json:"notes"` // what the user must still know or do
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

// target is one file of one host.
type target struct {
	client
	path    string
	project bool
	dirs    home.Dirs
	// newFolders counts those above the file that Install has just made.
	newFolders int
}

func findTarget(opts Options) (target, error) {
	c, err := lookup(opts.Client)
	if err != nil {
		return target{}, err
	}
	t := target{client: c, project: opts.Project, dirs: opts.Source.Dirs}
	if opts.File != "" {
		t.path = absolute(opts.Source.Dir, opts.File)
	} else if t.path = c.file(opts, dialect.Workspace(opts.Source)); t.path == "" && opts.Project {
		return target{}, fault.New(fault.Usage, "%s has no project file here", c.name).WithHint("leave out --project")
	} else if t.path == "" {
		return target{}, fault.New(fault.Usage, "cannot tell where %s keeps its config", c.name).WithHint("name the file with --file")
	}
	return t, nil
}

// open parses the file, and returns the target as this file's layout has it.
func (t target) open(data []byte) (target, *document, error) {
	doc, err := parseDocument(t.path, data)
	if err == nil {
		t.client = t.inFile(doc.format, doc.root)
	}
	return t, doc, err
}

// ownEntry returns toolpost's entry, or nil. It fails if another server has that name.
func (t target) ownEntry(doc *document) (*tree.Node, error) {
	entry := doc.root.At(t.entryPath()...)
	if entry != nil && !dialect.RunsGateway(entryName, t.words(entry)) {
		return nil, fault.New(fault.Config, "%s has a server named %s that does not run `toolpost serve`", t.path, entryName).
			WithHint("rename or remove that entry")
	}
	return entry, nil
}

// Install writes toolpost's entry into a host's file, or brings it up to date.
func Install(ctx context.Context, opts Options) (Report, error) {
	t, err := findTarget(opts)
	if err != nil {
		return Report{}, err
	}
	report := Report{Client: t.name, File: t.path}
	var moving []movedEntry
	if opts.Move {
		if moving, err = t.importServers(ctx, opts.Source, &report); err != nil {
			return report, err
		}
	}
	cfg, err := config.Load(opts.Source)
	if err != nil {
		return report, err
	}
	mode, folderMode := fs.FileMode(0o600), fs.FileMode(0o700)
	if t.project {
		mode, folderMode = 0o644, 0o755
	}
	for folder := filepath.Dir(t.path); !exists(folder) && folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		t.newFolders++
	}
	if err := os.MkdirAll(filepath.Dir(t.path), folderMode); err != nil {
		return report, err
	}
	err = t.dirs.Update(ctx, t.path, mode, func(old []byte) ([]byte, error) {
		return t.write(old, cfg, opts.Executable, moving, &report)
	})
	return report, err
}

func (t target) write(old []byte, cfg *config.Config, executable string, moving []movedEntry, report *Report) ([]byte, error) {
	start := old
	if len(bytes.TrimSpace(old)) == 0 && t.header != "" {
		start = []byte(t.header)
	}
	t, doc, err := t.open(start)
	if err != nil {
		return nil, err
	}
	installed, err := t.ownEntry(doc)
	if err != nil {
		return nil, err
	}
	entry := t.entry(installed, cfg, executable)
	if t.name == "codex" {
		t.approveWrappers(entry, report)
	}
	if err := doc.set(t.entryPath(), entry, t.listed); err != nil {
		return nil, err
	}
	moved, err := t.takeOut(doc, moving, report)
	if err != nil {
		return nil, err
	}
	t.advise(doc.root, entry, cfg, report)
	if report.Changed = !bytes.Equal(doc.data, old); report.Changed {
		report.Backup, err = t.remember(old, doc.data, installed != nil, moved)
	}
	return doc.data, err
}

// advise notes what the entry alone cannot arrange.
func (t target) advise(root, entry *tree.Node, cfg *config.Config, report *Report) {
	if lost := t.missing(entry, t.wanted(cfg)); len(lost) > 0 {
		report.note("%s cannot pass on %s: %s", t.name, strings.Join(lost, ", "), useSecretsHint)
	}
	for _, server := range cfg.Servers {
		if server.InheritEnv.All && !server.Disabled && t.variables != inherited {
			report.note("%s inherits every variable, but %s withholds some: list those it needs in inheritEnv and install again", server.Name, t.name)
		}
	}
	if t.project {
		report.note("the file is shared, so the entry runs toolpost from PATH")
	} else if strings.Contains(t.words(entry)[0], "go-build") {
		report.note("`go run` does not keep this program: run `go install ./cmd/toolpost`, then install again with that one")
	}
	if t.name == "gemini" {
		allowed := root.At("mcp", "allowed").Values()
		if len(allowed) > 0 && !slices.Contains(allowed, entryName) {
			report.note("add %s to mcp.allowed in %s, or Gemini will not start it", entryName, t.path)
		}
		if slices.Contains(root.At("mcp", "excluded").Values(), entryName) {
			report.note("take %s out of mcp.excluded in %s, or Gemini will not start it", entryName, t.path)
		}
	}
}

const useSecretsHint = "store each with `toolpost secret set NAME`, and write ${secret:NAME} in its place"

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}
