package dialect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
)

// Action is what an import does with a server.
type Action string

// The actions. Only the first writes anything.
const (
	Add       Action = "add"
	Duplicate Action = "duplicate" // toolpost has this server already
	Clash     Action = "clash"     // toolpost has another server of that name
)

// Plan is an import that has not been made yet.
//
// A server from a project's files never runs as a result of it, whatever the user
// confirmed: it goes into the project file, which then needs `toolpost trust`, or
// else it is saved disabled.
type Plan struct {
	Items    []Item `json:"servers"`
	Skipped  []Note `json:"skipped"`
	Warnings []Note `json:"warnings"`
	// NeedsTrust says that the project file changes, so that none of it runs until `toolpost trust`.
	NeedsTrust bool `json:"needsTrust"`

	cfg *config.Config
}

// Item is one server of a [Plan].
type Item struct {
	Server
	From     Location     `json:"from"`
	Endpoint string       `json:"endpoint"` // its URL or command line, with credentials masked
	Action   Action       `json:"action"`
	Reason   string       `json:"reason,omitzero"` // why it is not added
	Scope    config.Scope `json:"scope"`
	Enabled  bool         `json:"enabled"`
	// Provided says that after the import toolpost offers the server as its host did,
	// with no restriction lost, so that the host's own entry can go.
	Provided bool `json:"-"`
}

// Note is a remark about a file, or about one of its entries.
type Note struct {
	From    Location `json:"from"`
	Name    string   `json:"name,omitzero"`
	Message string   `json:"message"`
}

// NewPlan decides what importing would do, and changes nothing. With an empty
// scope the user's servers stay the user's and a project's stay the project's.
// Servers that are private to a project always keep that.
func NewPlan(source config.Source, files []Found, scope config.Scope) (*Plan, error) {
	cfg, err := loadOrNew(source)
	if err != nil {
		return nil, err
	}
	if scope != "" && scope != config.ScopeUser && cfg.Workspace == "" {
		return nil, fault.New(fault.Usage, "the %s scope needs a workspace, and there is none here", scope).WithHint("go to the project's folder")
	}
	plan := &Plan{cfg: cfg}
	known := &shelves{cfg: cfg, entries: map[shelf][]shelved{}}
	for _, file := range files {
		for _, skipped := range file.Skipped {
			plan.Skipped = append(plan.Skipped, Note{file.Location, skipped.Name, skipped.Reason})
		}
		for _, warning := range file.Warnings {
			plan.Warnings = append(plan.Warnings, Note{From: file.Location, Message: warning})
		}
		foreign := ofProject(file.Path, source.Env)
		for _, server := range file.Servers {
			item := Item{Server: server, From: file.Location, Endpoint: endpoint(server.Entry)}
			item.Warnings = slices.Clone(item.Warnings)
			plan.place(&item, scope, foreign)
			known.compare(&item, foreign)
			plan.finish(item, server, foreign)
		}
	}
	return plan, nil
}

// loadOrNew takes a --config file that does not exist for an empty one, which the import will create.
func loadOrNew(source config.Source) (*config.Config, error) {
	if _, err := os.Stat(source.File); source.File == "" || !errors.Is(err, fs.ErrNotExist) {
		return config.Load(source)
	}
	source.Data = []byte("{}")
	cfg, err := config.Load(source)
	if err == nil {
		cfg.Source.Data = nil
	}
	return cfg, err
}

// Adds counts the servers that [Plan.Apply] saves.
func (p *Plan) Adds() (count int) {
	for _, item := range p.Items {
		if item.Action == Add {
			count++
		}
	}
	return count
}

// place chooses the item's scope.
func (p *Plan) place(item *Item, asked config.Scope, foreign bool) {
	if asked == "" && foreign {
		asked = config.ScopeProject
	}
	switch item.Scope = cmp.Or(asked, config.ScopeUser); {
	case item.Project != "":
		item.Scope = config.ScopeLocal
	case p.cfg.Workspace == "":
		item.Scope = config.ScopeUser
	case item.Scope != config.ScopeProject:
	case holdsUnnamedCredential(item.Entry) || item.Entry.Auth.Provider != "":
		item.Scope = config.ScopeLocal
		item.warn("it seems to hold a credential, so it is saved in the local scope, not in the shared project file")
	case !canWriteProjectFile(p.cfg):
		item.Scope = config.ScopeLocal
	}
	if item.Scope == config.ScopeLocal {
		item.Project = cmp.Or(item.Project, p.cfg.LocalKey)
	}
}

func (p *Plan) finish(item Item, read Server, foreign bool) {
	problem := p.problemOf(item)
	if item.Action == Add {
		if foreign && item.Scope != config.ScopeProject && isEnabled(item.Entry) {
			item.Entry.Enabled = new(false)
			item.warn("it comes from a project's file, so it is saved disabled: read `toolpost show`, then `toolpost enable` it")
		}
		if problem != nil {
			item.warn("it cannot start yet: %s (%s)", problem.Message, problem.Hint)
		}
		if _, credentials := item.Entry.WithoutCredentials(mask); credentials > 0 && item.Scope == config.ScopeProject {
			item.warn("its credentials go into the secret store, and the shared project file only names them")
		}
		p.NeedsTrust = p.NeedsTrust || item.Scope == config.ScopeProject
	} else {
		item.Secrets = nil
	}
	item.Enabled = isEnabled(item.Entry)
	works := problem == nil && !read.heldBack
	item.Provided = item.Provided && works && !foreign && item.Project == read.Project && item.Scope != config.ScopeProject
	p.Items = append(p.Items, item)
}

// problemOf loads the entry alone, to see whether toolpost can use it as it is.
func (p *Plan) problemOf(item Item) *config.Problem {
	source := p.cfg.Source
	source.File, source.Data = "", encode(struct {
		Servers   map[string]config.Entry    `json:"mcpServers"`
		Providers map[string]config.Provider `json:"providers"`
	}{map[string]config.Entry{item.Name: item.Entry}, p.cfg.Providers})
	alone, err := config.Load(source)
	if err != nil {
		return &config.Problem{Message: err.Error(), Hint: fault.From(err).Hint}
	}
	for _, problem := range alone.Problems {
		if problem.Server == item.Name && !problem.Warning {
			return &problem
		}
	}
	return nil
}

func isEnabled(entry config.Entry) bool { return entry.Enabled == nil || *entry.Enabled }

func (i *Item) warn(format string, args ...any) { addOnce(&i.Warnings, fmt.Sprintf(format, args...)) }

// compare decides the item's action by what is saved, or planned, where it would go.
func (s *shelves) compare(item *Item, foreign bool) {
	own := item.shelf()
	others := s.on(own)
	concealed, connection := item.Entry, connectionOf(item.Entry)
	if item.Scope == config.ScopeProject { // an earlier import has left references to its credentials
		additions, _ := config.Conceal(s.cfg.Source, config.Addition{Name: item.Name, Entry: item.Entry})
		concealed = additions[0].Entry
	}
	if foreign || item.Scope == config.ScopeProject {
		// A project's server would replace, or be hidden by, one of its name in another scope.
		others = slices.Concat(others, s.on(shelf{scope: config.ScopeUser}), s.on(shelf{scope: config.ScopeProject}),
			s.on(shelf{config.ScopeLocal, s.cfg.LocalKey}))
	}
	i := slices.IndexFunc(others, func(other shelved) bool { return other.name == item.Name })
	if i < 0 {
		// Two like entries in one file are two instances on purpose.
		i = slices.IndexFunc(others, func(other shelved) bool {
			return other.from != item.From && other.connection == connection && len(differences(other.entry, item.Entry)) == 0
		})
	}
	incoming := item.Entry
	if i >= 0 && others[i].connection == connectionOf(concealed) {
		incoming = concealed
	}
	switch {
	case i < 0:
		item.Action, item.Provided = Add, true
		s.entries[own] = append(s.on(own), shelved{item.Name, item.Entry, item.From, connection})
	case others[i].connection != connectionOf(incoming):
		item.Action, item.Reason = Clash, "another server has that name: "+endpoint(others[i].entry)
		if endpoint(others[i].entry) == item.Endpoint {
			item.Reason = "another server has that name, with other variables, headers or folder"
		}
	default:
		item.Action, item.Reason = Duplicate, "toolpost has it as "+others[i].name
		differing := differences(others[i].entry, incoming)
		if len(differing) > 0 {
			item.warn("toolpost's entry was kept, and differs in %s", strings.Join(differing, ", "))
		}
		item.Provided = !slices.ContainsFunc(differing, isRestriction)
	}
}
