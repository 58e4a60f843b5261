package config

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonc"
)

const defaultDirectBudget = 10_000

// Load reads and merges the settings of one caller. It runs nothing and reads
// no secret. It fails only where carrying on could be unsafe: a file that does
// not parse, or a mistake in policy or defaults.
func Load(src Source) (*Config, error) {
	l := readAll(src, nil)
	if len(l.fatal) > 0 {
		return nil, l.fatal[0].Err()
	}
	l.LocalKey = l.serversPath(ScopeLocal, "")[1]
	for _, name := range l.names() {
		server, problems := l.build(name, l.layers[name])
		l.Servers = append(l.Servers, server)
		l.Problems = append(l.Problems, problems...)
	}
	return l.Config, nil
}

// Server returns the server called name, or nil.
func (c *Config) Server(name string) *Server {
	i, found := slices.BinarySearchFunc(c.Servers, name, func(s *Server, name string) int { return cmp.Compare(s.Name, name) })
	if !found {
		return nil
	}
	return c.Servers[i]
}

// UserFile is the file that holds the user and local scopes, or "" for a config in memory.
func (s Source) UserFile() string {
	switch {
	case s.Data != nil:
		return ""
	case s.File != "":
		return absolute(s.Dir, s.File)
	default:
		return s.Dirs.ConfigFile()
	}
}

// alone reports whether the source rules out a project file.
func (s Source) alone() bool { return s.Data != nil || s.File != "" }

// loader is a Config under construction.
type loader struct {
	*Config
	layers   map[string][]*layer // by server, the lowest first
	projects []*jsonc.Value      // every member of projects
	locals   []*jsonc.Value      // those that apply here
	fatal    []Problem
	// unreadable says, by file, why nothing was taken from it.
	unreadable map[string]error

	// drafts stands in for files, to show what an edit would come to.
	drafts map[string][]byte
}

func newLoader(src Source) *loader {
	p := locate(src.Dir)
	workspace := p.workspace
	if src.Exact && workspace != "" {
		workspace = resolveLinks(src.Dir)
	}
	return &loader{
		Config: &Config{
			Source: src, Workspace: workspace, DirectBudgetTokens: defaultDirectBudget, Providers: map[string]Provider{},
			place: p, brokenProviders: map[string]Problem{}, inherited: inheritedDigest(src.Env),
		},
		layers: map[string][]*layer{}, unreadable: map[string]error{},
	}
}

func (l *loader) names() []string { return slices.Sorted(maps.Keys(l.layers)) }

// readAll reads every scope, and merges nothing yet.
func readAll(src Source, drafts map[string][]byte) *loader {
	l := newLoader(src)
	l.drafts = drafts
	user := section{origin: Origin{Scope: ScopeUser, File: cmp.Or(l.Source.UserFile(), "config")}}
	data, err := l.Source.Data, error(nil)
	if data == nil {
		data, err = l.content(user.origin.File, readLimited)
	}
	if isMissing(err) && l.Source.File == "" {
		err = nil
	}
	l.readFile(user, data, err)
	if !l.Source.alone() && l.Workspace != "" && (l.place.hasFile || l.drafts[l.place.projectFile()] != nil) {
		l.readProject()
	}
	for _, local := range l.locals {
		l.readSection(local, section{origin: Origin{ScopeLocal, user.origin.File, local.Line}, path: []string{"projects", local.Name}})
	}
	return l
}

func (l *loader) content(path string, read reader) ([]byte, error) {
	if draft, ok := l.drafts[path]; ok {
		return draft, nil
	}
	return l.read(path, read)
}

func (l *loader) readFile(in section, data []byte, err error) {
	if root, problem := parseFile(in.origin, data, err); problem != nil {
		l.stop(in, *problem)
		l.unreadable[in.origin.File] = problem.Err()
	} else {
		l.readSection(root, in)
	}
}

func (l *loader) readProject() {
	origin := Origin{Scope: ScopeProject, File: l.place.projectFile()}
	data, err := l.content(origin.File, readRegular)
	// An edit is checked as it will apply once it is trusted.
	l.Project = Project{File: origin.File, Trusted: l.drafts[origin.File] != nil || err == nil && l.trusts(data)}
	l.readFile(section{origin: origin, untrusted: !l.Project.Trusted}, data, err)
	if !l.Project.Trusted {
		p := newProblem(origin, "", "not trusted: only what it disables, hides or denies applies", trustHint)
		p.code = fault.Untrusted
		l.warn(p)
	}
}

// noteProject notes a member of projects, as local if it names this repository or workspace.
func (l *loader) noteProject(project *jsonc.Value) {
	l.projects = append(l.projects, project)
	switch path := l.projectFolder(project); {
	case !filepath.IsAbs(path):
		if !strings.HasPrefix(path, "/") && !strings.Contains(path, ":") { // not another system's, in a file that several share
			origin := Origin{ScopeLocal, l.Source.UserFile(), project.Line}
			l.warn(newProblem(origin, "", "projects."+project.Name+": applies nowhere, as it is not a folder's full path", "write the whole path, which may begin with ~"))
		}
	case l.Workspace == "":
	case sameFile(path, l.place.repository):
		l.locals = slices.Insert(l.locals, 0, project)
	case l.place.workspace != l.place.repository && sameFile(path, l.place.workspace):
		l.locals = append(l.locals, project)
	}
}

func (l *loader) projectFolder(project *jsonc.Value) string {
	if rest, ok := environ.CutTilde(project.Name); ok {
		return l.Source.Env.Home() + rest
	}
	return project.Name
}

func (l *loader) warn(problems ...Problem) {
	for _, p := range problems {
		p.Warning = true
		l.Problems = append(l.Problems, p)
	}
}

// stop records mistakes that fail the load, unless a stranger may have made them.
func (l *loader) stop(in section, problems ...Problem) {
	if in.untrusted {
		l.warn(problems...)
	} else {
		l.fatal = append(l.fatal, problems...)
	}
}
