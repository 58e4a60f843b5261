package dialect

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonc"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// shelf is one mcpServers of toolpost's own files.
type shelf struct {
	scope   config.Scope
	project string // for the local scope
}

func (i *Item) shelf() shelf { return shelf{i.Scope, i.Project} }

func (s shelf) file(cfg *config.Config) string {
	if s.scope == config.ScopeProject {
		return filepath.Join(cfg.Workspace, config.ProjectFileName)
	}
	return cfg.Source.UserFile()
}

func (s shelf) path() []string {
	if s.scope == config.ScopeLocal {
		return []string{"projects", s.project, "mcpServers"}
	}
	return []string{"mcpServers"}
}

// canWriteProjectFile refuses a link, with which a project could aim its servers at the user's own file.
func canWriteProjectFile(cfg *config.Config) bool {
	info, err := os.Lstat(shelf{scope: config.ScopeProject}.file(cfg))
	return cfg.Source.File == "" && (errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular())
}

// shelves holds the saved servers as they are written, and those that a plan adds.
type shelves struct {
	cfg     *config.Config
	entries map[shelf][]shelved
}

type shelved struct {
	name       string
	entry      config.Entry
	from       Location // of one that is only planned
	connection string
}

func (s *shelves) on(where shelf) []shelved {
	entries, loaded := s.entries[where]
	if loaded || where.scope == config.ScopeProject && !canWriteProjectFile(s.cfg) {
		return entries
	}
	// A missing file holds nothing, and Apply reports a broken one.
	data, _ := os.ReadFile(where.file(s.cfg))
	root, _ := jsonc.Parse(data)
	if servers := root.Get(where.path()...); servers != nil {
		for _, saved := range servers.Items {
			var entry config.Entry
			_ = json.Unmarshal(saved.Raw, &entry, json.MatchCaseInsensitiveNames(true)) // a broken entry still owns its name
			entries = append(entries, shelved{name: saved.Name, entry: entry, connection: connectionOf(entry)})
		}
	}
	s.entries[where] = entries
	return entries
}

func encode(value any) []byte {
	data, _ := json.Marshal(value, json.Deterministic(true)) // plain values of valid UTF-8 cannot fail
	return data
}

// canonical spells an entry in one way, as ${env:X} and ${X} are the same.
func canonical(entry config.Entry) rawjson.Value {
	return bytes.ReplaceAll(encode(entry), []byte("${env:"), []byte("${"))
}

// connectionOf is equal for two entries that reach the same server.
func connectionOf(e config.Entry) string {
	return string(canonical(config.Entry{
		Command: e.Command, Args: append([]string{}, e.Args...), Cwd: e.Cwd, URL: e.URL, Auth: config.Auth{BearerEnv: e.Auth.BearerEnv},
		Env: nilIfEmpty(e.Env), Headers: nilIfEmpty(e.Headers),
	}))
}

func nilIfEmpty(values map[string]string) map[string]string {
	if len(values) == 0 {
		return nil
	}
	return values
}

// differences names the settings of incoming that saved does not share.
func differences(saved, incoming config.Entry) (keys []string) {
	if isEnabled(saved) != isEnabled(incoming) {
		keys = append(keys, "enabled")
	}
	incoming.Type, incoming.Enabled, incoming.Description = "", nil, ""
	have := canonical(saved)
	for key, value := range rawjson.Members(canonical(incoming)) {
		if !bytes.Equal(rawjson.Get(have, string(key)), value) {
			keys = append(keys, string(key))
		}
	}
	return keys
}

func isRestriction(key string) bool {
	return slices.Contains([]string{"enabled", "permission", "enabledTools", "disabledTools", "exposure", "toolExposure"}, key)
}

// Apply saves the servers that the plan adds, with one write to each file.
//
// It does not use config.AddAll, which takes an edit of the project file for the
// user's own and trusts it, and refuses all entries if one cannot start yet.
func (p *Plan) Apply(ctx context.Context) error {
	if p.cfg.Source.Data != nil {
		return fault.New(fault.Usage, "a config in memory cannot be edited").WithHint("use a config file")
	}
	var order []shelf
	additions := map[shelf][]config.Addition{}
	for _, item := range p.Items {
		if item.Action == Add {
			addOnce(&order, item.shelf())
			additions[item.shelf()] = append(additions[item.shelf()], config.Addition{Name: item.Name, Entry: item.Entry})
		}
	}
	shared := shelf{scope: config.ScopeProject}
	concealed, saveCredentials := config.Conceal(p.cfg.Source, additions[shared]...)
	if err := saveCredentials(ctx); err != nil {
		return err
	}
	additions[shared] = concealed
	// The project's file goes first, as only that one may turn out not to parse.
	for _, target := range []struct {
		shelf
		mode fs.FileMode
	}{{shared, 0o644}, {shelf{scope: config.ScopeUser}, 0o600}} {
		file := target.file(p.cfg)
		inFile := slices.DeleteFunc(slices.Clone(order), func(s shelf) bool { return s.file(p.cfg) != file })
		if len(inFile) == 0 {
			continue
		}
		err := p.cfg.Source.Dirs.Update(ctx, file, target.mode, func(text []byte) (_ []byte, err error) {
			for _, s := range inFile {
				if text, err = addNew(text, s.path(), additions[s]); err != nil {
					return nil, fault.New(fault.Config, "cannot add to %s: %w", file, err).WithHint("check the file, and import again")
				}
			}
			return text, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func addNew(text []byte, path []string, additions []config.Addition) ([]byte, error) {
	root, err := jsonc.Parse(text)
	if err != nil {
		return nil, err
	}
	if version := root.Get("version"); version != nil && string(version.Raw) != "1" {
		return nil, errors.New("its version is not one that this toolpost writes")
	}
	servers := root.Get(path...)
	var members []jsonc.Member
	for _, a := range additions {
		if servers.Get(a.Name) != nil {
			return nil, errors.New("it has changed since the import was planned")
		}
		members = append(members, jsonc.Member{Name: a.Name, Value: encode(a.Entry)})
	}
	return jsonc.SetAll(text, path, members)
}
