// Package dashboard serves the local web page on which a person manages servers,
// tries tools and answers approvals.
//
// Start with [Host], which adds the [Start] operation to an engine's server. The page
// is static and decides nothing: it posts to the control operations listed in api.go,
// and calls tools over MCP like any client. guard.go says who may do either.
package dashboard

import (
	"context"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
)

// Start serves a dashboard for the caller's environment and workspace, on a port of its own.
const Start control.Op[Options, Link] = "dashboard.start"

// Options configures a dashboard.
type Options struct {
	// Lasting keeps it until the engine ends. Otherwise it ends some time after its last page is closed.
	Lasting bool `json:"lasting,omitzero"`
}

// Link opens a dashboard, once.
type Link struct {
	URL string `json:"url"`
}

// Host makes a server answer [Start].
func Host(server *control.Server) {
	Start.Handle(server, func(ctx context.Context, r *control.Request, options Options) (Link, error) {
		if r.Agent {
			return Link{}, fault.New(fault.Denied, "the dashboard is for a person").WithHint("ask the user to run `toolpost dashboard`")
		}
		caller := r.Caller
		caller.Route = policy.Dashboard
		return serve(ctx, server, caller, options)
	})
}
