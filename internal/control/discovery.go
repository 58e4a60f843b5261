package control

import (
	"context"
	"slices"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Operations that say what there is. Only those on tools, resources and prompts may start a server.
const (
	ListTools     Op[engine.ToolQuery, ToolList]  = "tools.list"
	GetTool       Op[Named, engine.Tool]          = "tools.get"
	ListResources Op[ResourceQuery, ResourceList] = "resources.list"
	ListPrompts   Op[Named, []engine.Prompt]      = "prompts.list"
	KnownPrompts  Op[None, []engine.Prompt]       = "prompts.known" // starts no server
	Explain       Op[Named, engine.Explanation]   = "policy.explain"
)

// ServerList is the caller's servers and the config that they come from.
type ServerList struct {
	Servers   []engine.Server  `json:"servers"`
	Workspace string           `json:"workspace"`
	Project   config.Project   `json:"project"`
	Problems  []config.Problem `json:"problems"`
}

// ToolList is some tools, and the servers that they were sought in.
type ToolList struct {
	Tools   []engine.Tool   `json:"tools"`
	Total   int             `json:"total"` // before any limit
	Servers []engine.Server `json:"servers"`
}

// ResourceQuery selects resources or their templates.
type ResourceQuery struct {
	Server    string `json:"server,omitzero"`
	Templates bool   `json:"templates,omitzero"`
}

// ResourceList holds definitions as their servers gave them, each with a member "server".
type ResourceList struct {
	Items  rawjson.Value          `json:"items"`
	Errors []engine.ServerFailure `json:"errors"`
}

func handleDiscovery(s *Server) {
	ListTools.InSession(s, func(ctx context.Context, session *engine.Session, query engine.ToolQuery) (ToolList, error) {
		tools, total, err := session.Tools(ctx, query)
		servers := slices.DeleteFunc(session.Servers(), func(server engine.Server) bool { return query.Server != "" && server.Name != query.Server })
		return ToolList{tools, total, servers}, err
	})
	GetTool.InSession(s, func(ctx context.Context, session *engine.Session, tool Named) (engine.Tool, error) {
		return session.Tool(ctx, tool.Name)
	})
	ListResources.InSession(s, func(ctx context.Context, session *engine.Session, query ResourceQuery) (ResourceList, error) {
		listing := protocol.Resources
		if query.Templates {
			listing = protocol.Templates
		}
		listed, err := session.Resources(ctx, listing, query.Server)
		return ResourceList{listed.Labelled(), listed.Errors}, err
	})
	FillCatalogs.InSession(s, fillCatalogs)
	ListPrompts.InSession(s, func(ctx context.Context, session *engine.Session, server Named) ([]engine.Prompt, error) {
		return session.Prompts(ctx, server.Name)
	})
	KnownPrompts.InSession(s, func(_ context.Context, session *engine.Session, _ None) ([]engine.Prompt, error) {
		return session.KnownPrompts(), nil
	})
	Explain.InSession(s, func(ctx context.Context, session *engine.Session, tool Named) (engine.Explanation, error) {
		return session.Explain(ctx, tool.Name)
	})
}

func listServers(session *engine.Session) ServerList {
	cfg := session.Config()
	return ServerList{Servers: session.Servers(), Workspace: cfg.Workspace, Project: cfg.Project, Problems: session.Problems()}
}
