package assistant

import (
	"context"

	"github.com/toolpost/toolpost/internal/agent/remote"
	"github.com/toolpost/toolpost/internal/cli"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/gateway"
)

// Open returns the tools of serve --assistant for a token and the servers in its
// reach or, with no token, for the user.
func Open(ctx context.Context, app *cli.App, token string, servers []string) (gateway.ToolSet, error) {
	cfg, err := config.Load(app.Source())
	if err != nil {
		return nil, err
	}
	if cfg.AssistantProblem != nil {
		return nil, cfg.AssistantProblem
	}
	client, err := app.Client(ctx)
	if err != nil {
		return nil, err
	}
	client.Caller.Token, client.Caller.Servers = token, servers
	return New(remote.Client{Control: client}, cfg.Assistant.Scopes), nil
}
