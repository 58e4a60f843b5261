package agent

import (
	"context"
	"sync"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/remote"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// host opens the agent when the first operation needs it.
type host struct {
	server *control.Server
	mu     sync.Mutex
	agent  *Agent
}

// Host makes a server answer the operations of package remote.
func Host(server *control.Server) {
	h := &host{server: server}
	server.OnClose(h.close)
	handle(h, remote.List, (*Agent).List)
	handle(h, remote.Get, (*Agent).Get)
	handle(h, remote.Attach, (*Agent).Attach)
	handle(h, remote.Detach, noOutput((*Agent).Detach))
	handle(h, remote.Delete, noOutput((*Agent).Delete))
	handle(h, remote.History, (*Agent).History)
	handle(h, remote.Events, (*Agent).Events)
	handle(h, remote.Submit, (*Agent).Submit)
	handle(h, remote.Clear, (*Agent).Clear)
	handle(h, remote.Await, (*Agent).Await)
	handle(h, remote.Cancel, noOutput((*Agent).Cancel))
	handle(h, remote.Answer, noOutput((*Agent).Answer))
	control.EndRuns.Handle(server, h.endRuns)

	inSession(h, remote.Overview, func(_ context.Context, s *engine.Session, _ remote.Target) (remote.Servers, error) {
		servers := control.ServerList{Servers: s.Servers(), Workspace: s.Config().Workspace, Project: s.Config().Project, Problems: s.Problems()}
		return remote.Servers{ServerList: servers, Prompts: s.KnownPrompts(), Model: s.Config().Model}, nil
	})
	inSession(h, remote.Tools, func(ctx context.Context, s *engine.Session, t remote.Target) ([]engine.Tool, error) {
		tools, _, err := s.Tools(ctx, engine.ToolQuery{Server: t.Server})
		return tools, err
	})
	inSession(h, remote.GetPrompt, func(ctx context.Context, s *engine.Session, t remote.Target) (rawjson.Value, error) {
		return s.Forward(ctx, engine.Request{Method: protocol.GetPrompt, Params: t.Prompt})
	})
	inSession(h, remote.Reconnect, func(ctx context.Context, s *engine.Session, t remote.Target) ([]engine.Check, error) {
		return s.Reconnect(ctx, t.Server)
	})
	inSession(h, remote.Toggle, func(_ context.Context, s *engine.Session, t remote.Target) (control.None, error) {
		defer s.Prefetch()
		return control.None{}, s.Toggle(t.Server, t.Enabled)
	})
	inSession(h, remote.Reload, func(_ context.Context, s *engine.Session, _ remote.Target) (control.None, error) {
		defer s.Prefetch()
		return control.None{}, s.Reload()
	})
}

func (h *host) open(ctx context.Context) (_ *Agent, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.server.Life().Err() != nil {
		return nil, fault.New(fault.Unavailable, "%w", errShutdown).WithHint("try again")
	}
	if h.agent == nil {
		h.agent, err = Open(ctx, h.server.Engine.Dirs(), h.openSession)
	}
	return h.agent, err
}

func (h *host) endRuns(ctx context.Context, _ *control.Request, owner control.Named) (control.None, error) {
	h.mu.Lock()
	a := h.agent
	h.mu.Unlock()
	if a == nil {
		return control.None{}, nil
	}
	return control.None{}, a.EndRuns(ctx, owner.Name)
}

func (h *host) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.agent != nil {
		_ = h.agent.Close() // every change is on the disk already
	}
}

type method[In, Out any] func(*Agent, context.Context, Caller, In) (Out, error)

func handle[In, Out any](h *host, op control.Op[In, Out], run method[In, Out]) {
	op.Handle(h.server, func(ctx context.Context, r *control.Request, in In) (out Out, err error) {
		a, err := h.open(ctx)
		if err != nil {
			return out, err
		}
		return run(a, ctx, Caller{Source: r.Source(), Owner: r.Token, Servers: r.Servers}, in)
	})
}

func noOutput[In any](run func(*Agent, context.Context, Caller, In) error) method[In, control.None] {
	return func(a *Agent, ctx context.Context, caller Caller, in In) (control.None, error) {
		return control.None{}, run(a, ctx, caller, in)
	}
}

func inSession[Out any](h *host, op control.Op[remote.Target, Out], run func(context.Context, *engine.Session, remote.Target) (Out, error)) {
	handle(h, op, func(a *Agent, ctx context.Context, caller Caller, target remote.Target) (out Out, err error) {
		err = a.useTools(ctx, caller, convo.Ref{SessionID: target.SessionID}, func(box Toolbox) (err error) {
			out, err = run(ctx, box.(*sessionBox).session, target) //nolint:forcetypeassert // openSession made it
			return err
		})
		return out, err
	})
}
