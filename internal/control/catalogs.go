package control

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/protocol"
)

// FillCatalogs starts each enabled server that has no catalogue, and waits as long as it may
// take to start: many agents list once, and wait only seconds. It returns the enabled servers.
const FillCatalogs Op[None, []engine.Server] = "servers.fillCatalogs"

func fillCatalogs(ctx context.Context, session *engine.Session, _ None) ([]engine.Server, error) {
	servers := slices.DeleteFunc(session.Servers(), func(server engine.Server) bool { return !server.Enabled })
	var filling sync.WaitGroup
	for i, server := range servers {
		if !server.Known {
			filling.Go(func() {
				fillCatalog(ctx, session, server.Name)
				if now, err := session.Server(server.Name); err == nil {
					servers[i] = now
				}
			})
		}
	}
	filling.Wait()
	return servers, ctx.Err()
}

// fillCatalog leaves a failure to connect in the server's state. It lists resources too,
// since an agent that asks for them at its start would otherwise start the server again.
func fillCatalog(ctx context.Context, session *engine.Session, server string) {
	if checks, err := session.Reconnect(ctx, server); err == nil && checks[0].Error == nil {
		const patience = 10 * time.Second
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_, _ = session.Resources(ctx, protocol.Resources, server)
		_, _ = session.Resources(ctx, protocol.Templates, server)
	}
}
