package dialect

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

// MaxFileBytes is the size of the largest file that is read. It is above the limit for
// toolpost's own files, because Claude Code keeps its history beside its servers.
const MaxFileBytes = 64 << 20

// Options says what is known about the data to read.
type Options struct {
	Dialect string // "" to tell from the path and the content
	Path    string // absolute; "" for a pasted snippet
	Env     environ.Env
}

// ReadFile reads a file as [Read] does. It also warns of the rules about its
// servers that the program keeps in other files.
func ReadFile(path, dialect string, env environ.Env) (Found, error) {
	opened, err := os.Open(path)
	if err != nil {
		return Found{}, fault.New(fault.NotFound, "%w", err).WithHint("check the path, or run `toolpost import` to look for configs")
	}
	defer opened.Close()
	data, err := io.ReadAll(io.LimitReader(opened, MaxFileBytes+1))
	if err != nil {
		return Found{}, fault.New(fault.Usage, "%w", err).WithHint("name the file that lists the servers")
	}
	f, err := read(data, Options{Dialect: dialect, Path: path, Env: env})
	if err != nil {
		return Found{}, err
	}
	f.noteRulesBeside()
	return f.Found, nil
}

// ReadAll reads the files that [Discover] finds, of one dialect or, for "", of all.
// A file that cannot be read has only a warning.
func ReadAll(source config.Source, only string) (files []Found, err error) {
	if only != "" {
		d, err := lookup(only)
		if err != nil {
			return nil, err
		}
		only = d.name
	}
	for _, at := range Discover(source.Env, Workspace(source)) {
		if only != "" && at.Dialect != only {
			continue
		}
		found, err := ReadFile(at.Path, at.Dialect, source.Env)
		if err != nil {
			found = Found{Location: at, Warnings: []string{err.Error()}}
		}
		files = append(files, found)
	}
	return files, nil
}

// Read translates the servers in a config file, or in a snippet from a server's
// README. A file without servers is not an error.
func Read(data []byte, opts Options) (Found, error) {
	f, err := read(data, opts)
	if err != nil {
		return Found{}, err
	}
	return f.Found, nil
}

// file is a document that is being read.
type file struct {
	Found
	dialect *dialect
	format  tree.Format
	root    *tree.Node
}

// listed is one entry of a file, not yet read.
type listed struct {
	node    *tree.Node
	name    string
	under   []string // the path of its list
	project string
}

func read(data []byte, opts Options) (*file, error) {
	label := cmp.Or(opts.Path, "the snippet")
	if len(data) > MaxFileBytes {
		return nil, fault.New(fault.Limit, "%s is larger than %d MiB", label, MaxFileBytes>>20).
			WithHint("copy its list of servers into a file of its own")
	}
	text, err := tree.Decode(data)
	if err != nil {
		return nil, fault.New(fault.Config, "cannot read %s: %w", label, err).WithHint("save it as UTF-8 and import again")
	}
	// Text copied from a web page has no-break spaces.
	plain := strings.NewReplacer("\u00a0", " ", "\r\n", "\n", "\r", "\n").Replace(string(text))
	format, root, err := parse([]byte(plain), opts.Path)
	if err != nil {
		return nil, fault.New(fault.Config, "cannot read %s: %w", label, err).WithHint("correct it and import again")
	}
	d, err := lookup(cmp.Or(opts.Dialect, dialectOfPath(opts.Path, opts.Env), dialectOfContent(format, root)))
	if err != nil {
		return nil, err
	}
	f := &file{Found: Found{Location: Location{Dialect: d.name, Path: opts.Path}}, dialect: d, format: format, root: root}
	for _, item := range f.list() {
		f.readEntry(item)
	}
	f.noteRules()
	if len(f.Servers) > 0 && bytes.ContainsRune(text, '\u00a0') {
		f.warn("no-break spaces were read as spaces")
	}
	if other := dialectOfContent(format, root); len(f.Servers)+len(f.Skipped) == 0 && other != d.name && other != usualDialect {
		f.warn("no servers where %s keeps them; the file looks like %s's, so try --from %[2]s", d.name, other)
	}
	return f, nil
}

// list returns the file's entries, one for each name.
func (f *file) list() []listed {
	var all []listed
	for _, key := range f.dialect.keys {
		all = append(all, f.under(strings.Split(key, ".")...)...)
	}
	if f.dialect.entries != nil {
		all = append(all, f.dialect.entries(f)...)
	}
	if len(all) == 0 && (f.Path == "" || f.dialect.name == usualDialect) && holdsOnlyServers(f.root) {
		all = f.under()
	}
	if len(all) == 0 && f.Path == "" && looksLikeServer(f.root) {
		f.Skipped = append(f.Skipped, Skipped{Reason: `it has no name: write "NAME": in front of it`})
	}
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(all, func(item listed) bool {
		id := [2]string{item.project, item.name}
		repeated := seen[id]
		seen[id] = true
		if repeated {
			f.Skipped = append(f.Skipped, Skipped{item.name, "another entry has the same name"})
		}
		return repeated
	})
}

// under returns the entries of one map or list. Where a map repeats a key the
// last value counts, so that one comes first.
func (f *file) under(path ...string) []listed {
	list := f.root
	path = slices.Clone(path)
	for i, key := range path {
		if list = list.Get(key); list == nil {
			return nil
		}
		path[i] = list.Key // as the file spells it
	}
	if list.IsScalar() {
		f.warn("%s is not a list of servers", strings.Join(path, "."))
	}
	last := map[string]*tree.Node{}
	for _, node := range list.All() {
		last[node.Key] = node
	}
	var entries, replaced []listed
	for i, node := range list.All() {
		item := listed{node: node, name: node.Key, under: path}
		switch {
		case list.Is(tree.List):
			item.name = cmp.Or(node.Name(), node.Get("uses").Value(), fmt.Sprintf("server-%d", i+1))
		case last[node.Key] != node:
			replaced = append(replaced, item)
			continue
		}
		entries = append(entries, item)
	}
	return append(entries, replaced...)
}

func (f *file) warn(format string, args ...any) { addOnce(&f.Warnings, fmt.Sprintf(format, args...)) }

// folder is where the file's relative paths start.
func (f *file) folder() string { return filepath.Dir(f.Path) }

func addOnce[T comparable](list *[]T, items ...T) {
	for _, item := range items {
		if !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
}
