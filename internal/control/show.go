package control

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
)

// Operations that describe servers from the config, the cache and the engines that answer promptly. They start nothing.
const (
	Overview   Op[None, ServerList]    = "servers.overview"
	ShowServer Op[Named, ServerDetail] = "servers.show"
	Glance     Op[None, StatusReport]  = "status.glance"
)

// overviewPatience is short, as an agent that its user has suspended never answers.
const overviewPatience = 2 * time.Second

// ServerDetail is a server with the settings in force. Variables, headers and secrets appear by name alone.
type ServerDetail struct {
	engine.Server
	// Settings has all scopes merged, and none of the keys that can hold a credential.
	Settings  config.Entry       `json:"settings"`
	Env       []string           `json:"env"`
	Headers   []string           `json:"headers"`
	Variables []string           `json:"variables"` // that its expressions read
	Secrets   []string           `json:"secrets"`
	Auth      *engine.Credential `json:"auth,omitzero"`
	ToolList  []engine.Tool      `json:"toolList"`
}

func (s *Server) glance(ctx context.Context, session *engine.Session, _ None) (StatusReport, error) {
	ctx, cancel := context.WithTimeout(ctx, overviewPatience)
	defer cancel()
	return s.status(ctx, session, None{})
}

func (s *Server) overview(ctx context.Context, session *engine.Session, _ None) (ServerList, error) {
	status, err := s.glance(ctx, session, None{})
	return status.ServerList, err
}

func (s *Server) show(ctx context.Context, session *engine.Session, named Named) (ServerDetail, error) {
	tools, _, err := session.Tools(ctx, engine.ToolQuery{Server: named.Name, Known: true, Denied: true})
	if err != nil {
		return ServerDetail{}, err
	}
	status, err := s.overview(ctx, session, None{})
	if err != nil {
		return ServerDetail{}, err
	}
	server, i := session.Config().Server(named.Name), slices.IndexFunc(status.Servers, func(server engine.Server) bool { return server.Name == named.Name })
	if server == nil || i < 0 {
		_, err := session.Server(named.Name)
		return ServerDetail{}, err
	}
	detail := ServerDetail{
		Server: status.Servers[i], Settings: settingsOf(server), ToolList: tools,
		Env: slices.Sorted(maps.Keys(server.Env)), Headers: slices.Sorted(maps.Keys(server.Headers)),
		Variables: server.Reads(config.UseVariable), Secrets: server.Reads(config.UseSecret),
	}
	if server.URL != "" && server.Problem == nil {
		detail.Auth = new(session.Credential(ctx, named.Name))
	}
	return detail, nil
}

func settingsOf(server *config.Server) config.Entry {
	e := server.Entry
	e.Command, e.Args, e.URL, e.Env, e.Headers, e.OAuth.ClientSecret = "", nil, "", nil, nil, ""
	e.Type, e.Enabled, e.Description = "", nil, "" // the server's description has these
	e.TimeoutMs, e.StartupTimeoutMs, e.CallTimeoutMs = 0, int(server.StartupTimeout.Milliseconds()), int(server.CallTimeout.Milliseconds())
	return e
}
