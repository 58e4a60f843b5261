package install

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect"
	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/shellword"
)

// Problem is something stale in a host's entry for toolpost.
type Problem struct {
	Client  string `json:"client"`
	File    string `json:"file"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

// Check looks at every host that has toolpost's entry. It says nothing of a file
// that does not parse, which is its owner's to report.
func Check(source config.Source, executable string) (problems []Problem) {
	cfg, err := config.Load(source)
	if err != nil {
		cfg = &config.Config{Source: source}
	}
	for _, t := range targets(source) {
		data, _ := os.ReadFile(t.path)
		t, doc, err := t.open(data)
		if err != nil {
			continue
		}
		if entry, _ := t.ownEntry(doc); entry != nil {
			problems = append(problems, t.check(entry, cfg, executable)...)
		}
	}
	return problems
}

// targets lists the hosts' usual files, and the user's files that Install was pointed at.
func targets(source config.Source) (all []target) {
	add := func(c client, path string, project bool) {
		if exists(path) && !slices.ContainsFunc(all, func(t target) bool { return t.path == path }) {
			all = append(all, target{client: c, path: path, project: project, dirs: source.Dirs})
		}
	}
	workspace := dialect.Workspace(source)
	for _, c := range clients() {
		add(c, c.file(Options{Source: source}, ""), false)
		add(c, c.file(Options{Source: source, Project: true}, workspace), true)
	}
	records, _ := fs.Glob(os.DirFS(source.Dirs.State), "installs/*/record.json")
	for _, path := range records {
		if r, _ := loadRecord(source.Dirs.In(path)); r != nil && !r.Project {
			if c, err := lookup(r.Client); err == nil {
				add(c, r.File, false)
			}
		}
	}
	return all
}

func (t target) check(entry *tree.Node, cfg *config.Config, executable string) (problems []Problem) {
	again := "run `toolpost install " + t.name
	if t.project {
		again += " --project"
	} else if t.path != t.file(Options{Source: cfg.Source}, "") {
		again += " --file " + shellword.Quote(t.path)
	}
	again += "`"
	report := func(hint, format string, args ...any) {
		problems = append(problems, Problem{Client: t.name, File: t.path, Message: t.name + " " + fmt.Sprintf(format, args...), Hint: hint})
	}
	switch command := t.words(entry)[0]; {
	case !filepath.IsAbs(command):
	case !exists(command):
		report(again, "runs %s, which no longer exists", command)
	case !sameFile(command, executable):
		report(again, "runs %s, which is not this toolpost (%s)", command, executable)
	}
	if theirs := t.folders(entry, cfg.Source.Env); !t.project && theirs != cfg.Source.Dirs {
		report(again, "starts toolpost with the settings in %s and the state in %s, unlike this shell", theirs.Config, theirs.State)
	}
	if lost := t.missing(entry, t.wanted(cfg)); len(lost) > 0 {
		if t.variables == never {
			again = useSecretsHint
		}
		report(again, "does not pass on %s", strings.Join(lost, ", "))
	}
	return problems
}

// folders returns the ones that toolpost finds when the host starts it from the desktop.
func (t target) folders(entry *tree.Node, shell environ.Env) home.Dirs {
	env := environ.Env{}
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"} {
		env[name] = shell.Get(name)
	}
	for _, name := range folderVariables() {
		if env[name] = entry.At(t.envField(), name).Value(); slices.Contains(entry.At(namesKey).Values(), name) {
			env[name] = cmp.Or(env[name], shell.Get(name))
		}
	}
	dirs, _ := home.Find(env) // without a home folder they are empty, and differ
	return dirs
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
