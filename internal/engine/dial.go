package engine

import (
	"context"
	"errors"
	"os"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/proc"
	"github.com/toolpost/toolpost/internal/shellword"
	"github.com/toolpost/toolpost/internal/transport"
	"github.com/toolpost/toolpost/internal/upstream"
)

// Prepare implements [upstream.Owner].
func (sl *slot) Prepare(ctx context.Context) (upstream.Dialer, error) {
	d := sl.definition.Load()
	if sl.engine.listensAt(d.server.URL) {
		return nil, fault.New(fault.Config, "%w", ErrOwnUpstream).WithHint("run: toolpost remove %s", shellword.Quote(d.server.Name))
	}
	if sl.key.borrowed {
		return sl.borrow, nil
	}
	endpoint, err := sl.engine.resolve(ctx, d)
	if err != nil {
		return nil, err
	}
	if endpoint.Type == config.Stdio {
		if info, err := os.Stat(endpoint.Dir); err == nil {
			sl.folder.Store(&folder{endpoint.Dir, info})
		}
		spec := proc.Spec{Command: endpoint.Command, Args: endpoint.Args, Dir: endpoint.Dir, Env: sl.withTrail(endpoint.Env, processMark(d.server))}
		return func(ctx context.Context, _ config.Transport, to transport.Receiver) (transport.Conn, error) {
			return transport.StartStdio(ctx, spec, to)
		}, nil
	}
	target, err := sl.engine.target(d, endpoint)
	if err != nil {
		return nil, err
	}
	remote := transport.Remote{URL: endpoint.URL, Headers: endpoint.Headers, Via: sl.via, Client: target.Client, Auth: sl.engine.Auth.Authorizer(target)}
	return func(ctx context.Context, kind config.Transport, to transport.Receiver) (transport.Conn, error) {
		switch kind {
		case config.SSE:
			return transport.DialSSE(ctx, remote, to)
		case config.WebSocket:
			return transport.DialWebSocket(ctx, remote, to)
		default:
			return transport.NewHTTP(remote, to), nil
		}
	}, nil
}

func (sl *slot) borrow(ctx context.Context, _ config.Transport, to transport.Receiver) (transport.Conn, error) {
	e := sl.engine
	source := sl.definition.Load().config.Source
	if e.hops != nil {
		source.Env = sl.withTrail(source.Env, "")
	}
	conn, err := e.options.Borrow(ctx, source, sl.name, to)
	if errors.Is(err, ErrNoLender) && !e.alone.Swap(true) {
		e.warn("shared servers run in this process: " + err.Error())
	}
	return conn, err
}

// resolve evaluates a server's expressions, and masks the credentials among them from now on.
func (e *Engine) resolve(ctx context.Context, d *definition) (*config.Endpoint, error) {
	endpoint, err := d.config.Resolve(ctx, d.server, e.Secrets.Get)
	_ = e.Secrets.Teach(e.Redactor) // only now, as Get may have unlocked the store; a locked one fails only the servers that need it
	if err == nil {
		d.config.TeachResolved(e.Redactor, d.server, endpoint)
	}
	return endpoint, err
}

func (e *Engine) target(d *definition, endpoint *config.Endpoint) (auth.Target, error) {
	client, err := transport.NewClient(endpoint.Env, endpoint.CAFile)
	return auth.Target{Endpoint: endpoint, Client: client, ProviderKey: func(ctx context.Context) (string, error) {
		return reloaded(d.config).ProviderKey(ctx, endpoint.Auth.Provider, e.Secrets.Get)
	}}, err
}
