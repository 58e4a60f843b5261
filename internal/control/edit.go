package control

import (
	"context"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Operations on the config files. None starts a server, and running sessions follow within a second.
const (
	AddServer    Op[EntryEdit, config.Edit] = "config.add"
	EnableServer Op[Switch, config.Edit]    = "config.enable"
	SetKey       Op[KeyEdit, config.Edit]   = "config.set"
	UnsetKey     Op[KeyEdit, config.Edit]   = "config.unset"

	// ReadEntry gives one scope's entry as it is written, but see [config.Entry.Withheld].
	ReadEntry Op[Target, WrittenEntry] = "config.read"
	// ReplaceEntry writes only what differs between the edit's Shown and its Entry.
	ReplaceEntry Op[EntryEdit, config.Edit] = "config.replace"

	// PlanRemoval says what RemoveServer would delete, so that a person can be asked.
	PlanRemoval  Op[Removal, Removed] = "config.planRemoval"
	RemoveServer Op[Removal, Removed] = "config.remove"

	ReviewProject Op[None, *config.ProjectReview] = "project.review"
	TrustProject  Op[Reviewed, None]              = "project.trust"
)

// Target names a server's entry. With no scope, see [config.Target].
type Target struct {
	Name  string       `json:"name"`
	Scope config.Scope `json:"scope,omitzero"`
}

// EntryEdit is a whole entry. Force lets [AddServer] replace one.
type EntryEdit struct {
	Target
	Entry config.Entry `json:"entry"`
	Force bool         `json:"force,omitzero"`
	Shown config.Entry `json:"shown,omitzero"` // for [ReplaceEntry], what [ReadEntry] gave
}

// UnmarshalJSON refuses a key that an entry does not have, which would be lost without a word.
func (e *EntryEdit) UnmarshalJSON(data []byte) error {
	for key := range rawjson.Members(rawjson.Get(data, "entry")) {
		if !slices.Contains(config.Keys(), string(key)) {
			return fault.New(fault.Usage, "a server has no key %q", key).WithHint("see `toolpost help config`").Suggest(string(key), config.Keys())
		}
	}
	type plain EntryEdit
	return rawjson.Decode(data, (*plain)(e))
}

// Switch turns a server on or off.
type Switch struct {
	Target
	Enabled bool `json:"enabled"`
}

// KeyEdit is one key, which may be dotted, and its value as a command line has it.
type KeyEdit struct {
	Target
	Key   string `json:"key"`
	Value string `json:"value,omitzero"`
}

// WrittenEntry is an entry and its place.
type WrittenEntry struct {
	Entry  config.Entry  `json:"entry"`
	Origin config.Origin `json:"origin"`
}

// Removal names an entry to delete; with no scope, the server's definition.
type Removal struct {
	Target
	KeepCredentials bool `json:"keepCredentials,omitzero"`
}

// Removed says where an entry was, and whether stored sign-ins and tokens go with it.
type Removed struct {
	config.Edit
	Credentials bool `json:"credentialsCleared"`

	account *config.Endpoint
}

// Reviewed carries the digest of the review that a person saw.
type Reviewed struct {
	Digest string `json:"digest"`
}

func handleEdits(s *Server) {
	AddServer.Handle(s, func(ctx context.Context, r *Request, in EntryEdit) (config.Edit, error) {
		return config.Add(ctx, r.Source(), in.Name, in.Entry, in.Scope, in.Force)
	})
	EnableServer.Handle(s, func(ctx context.Context, r *Request, in Switch) (config.Edit, error) {
		return config.SetEnabled(ctx, r.Source(), in.Name, in.Scope, in.Enabled)
	})
	SetKey.Handle(s, func(ctx context.Context, r *Request, in KeyEdit) (config.Edit, error) {
		return config.Set(ctx, r.Source(), in.Name, in.Scope, in.Key, in.Value)
	})
	UnsetKey.Handle(s, func(ctx context.Context, r *Request, in KeyEdit) (config.Edit, error) {
		return config.Unset(ctx, r.Source(), in.Name, in.Scope, in.Key)
	})
	ReadEntry.Handle(s, func(_ context.Context, r *Request, in Target) (WrittenEntry, error) {
		entry, origin, err := config.Written(r.Source(), in.Name, in.Scope)
		return WrittenEntry{entry.Withheld(), origin}, err
	})
	ReplaceEntry.Handle(s, func(ctx context.Context, r *Request, in EntryEdit) (config.Edit, error) {
		return config.Replace(ctx, r.Source(), in.Name, in.Scope, in.Shown, in.Entry)
	})
	PlanRemoval.Handle(s, s.planRemoval)
	RemoveServer.Handle(s, s.remove)
	ReviewProject.Handle(s, func(_ context.Context, r *Request, _ None) (*config.ProjectReview, error) {
		return config.Review(r.Source())
	})
	TrustProject.Handle(s, func(ctx context.Context, r *Request, in Reviewed) (None, error) {
		if r.Agent {
			return None{}, fault.New(fault.Denied, "only a person may trust a project").WithHint("ask the user to run `toolpost trust`")
		}
		return None{}, config.Trust(ctx, r.Source(), in.Digest)
	})
}

// planRemoval spares the credentials where the name lives on: a project's entry
// may come back with the next pull, and a local one may only cover another.
func (s *Server) planRemoval(ctx context.Context, r *Request, in Removal) (Removed, error) {
	source := r.Source()
	scope, err := config.TargetOfKey(source, in.Name, in.Scope, "type")
	if err != nil {
		return Removed{}, err
	}
	entry, origin, err := config.Written(source, in.Name, scope)
	if err != nil {
		return Removed{}, err
	}
	has := func(scope config.Scope) bool {
		_, _, err := config.Written(source, in.Name, scope)
		return err == nil
	}
	plan := Removed{Edit: config.Edit{File: origin.File, Scope: scope}}
	if in.KeepCredentials || scope == config.ScopeProject || scope == config.ScopeLocal && (has(config.ScopeUser) || has(config.ScopeProject)) {
		return plan, nil
	}
	if entry.URL == "" || config.SharesURL(source, in.Name, entry.URL) {
		return plan, nil
	}
	if stored, err := s.Engine.Auth.Accounts(in.Name); stored == 0 {
		return plan, err
	}
	var url string
	cfg, err := config.Load(source)
	if err == nil {
		url, err = cfg.Expand(ctx, entry.URL, s.Engine.Secrets.Get)
	}
	if err != nil { // a broken entry must still be removable
		plan.Warnings = []string{"its URL cannot be evaluated, so any credentials stay; see `toolpost logout --help`"}
		return plan, nil //nolint:nilerr // it is a warning
	}
	plan.account = &config.Endpoint{Name: in.Name, URL: strings.TrimSpace(url)}
	plan.Credentials, err = s.Engine.Auth.Holds(plan.account)
	return plan, err
}

func (s *Server) remove(ctx context.Context, r *Request, in Removal) (Removed, error) {
	removed, err := s.planRemoval(ctx, r, in)
	if err != nil {
		return removed, err
	}
	warnings := removed.Warnings
	removed.Edit, err = config.Remove(ctx, r.Source(), in.Name, removed.Scope)
	if removed.Warnings = append(removed.Warnings, warnings...); err != nil || !removed.Credentials {
		return removed, err
	}
	if _, err := s.Engine.Auth.Logout(ctx, removed.account); err != nil {
		removed.Credentials, removed.Warnings = false, append(removed.Warnings, "its credentials are still stored: "+err.Error())
	}
	return removed, nil
}
