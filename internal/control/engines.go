package control

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/upstream"
	"github.com/toolpost/toolpost/internal/version"
)

// Operations that reach every running engine of the profile. An empty name means all servers.
const (
	Status Op[None, StatusReport]    = "status"
	Stop   Op[Named, Stopped]        = "servers.stop"
	Reload Op[Named, []engine.Check] = "servers.reload"
	// Probe shakes hands with a fresh copy, and leaves running ones alone.
	Probe Op[Named, []engine.Check] = "servers.probe"
)

// Operations on the one engine that is asked.
const (
	describeEngine Op[None, EngineReport]       = "engine.describe"
	stopInEngine   Op[engine.Selector, Stopped] = "engine.stop"
	restart        Op[engine.Selector, None]    = "engine.restart"
)

// LiveHeap collects the engine's garbage and returns the bytes that are left. Unlike
// resident memory, that tells a leak from a heap that is only growing to its working size.
const LiveHeap Op[None, uint64] = "engine.liveHeap"

// EndRuns stops the chat agent's work for the owner of that name. The agent's host answers it.
const EndRuns Op[Named, None] = "engine.endRuns"

// EndRunsEverywhere runs [EndRuns] in every engine of a profile.
func EndRunsEverywhere(ctx context.Context, dirs home.Dirs, owner string) (err error) {
	for _, reply := range askEach(ctx, daemon.Engines(dirs), EndRuns, Named{owner}) {
		err = cmp.Or(err, reply.err)
	}
	return err
}

// enginePatience bounds the wait for another engine, which must not hold up the rest.
const enginePatience = 6 * time.Second

// The kinds of engine.
const (
	kindDaemon = "daemon"
	kindServe  = "serve"
)

// StatusReport is a [ServerList] with the state that each server has across engines.
type StatusReport struct {
	ServerList
	engine.Cost
	Engines []EngineReport `json:"engines"`
}

// EngineReport describes a daemon or a gateway.
type EngineReport struct {
	Kind       string            `json:"kind"` // daemon or serve
	PID        int               `json:"pid"`
	Version    string            `json:"version"`
	Instances  []engine.Instance `json:"instances"`
	Goroutines int               `json:"goroutines"`
	Error      string            `json:"error,omitzero"` // why it did not answer
}

// Stopped counts the instances that were running.
type Stopped struct {
	Instances int `json:"stopped"`
}

func handleEngines(s *Server) {
	ping.Handle(s, func(context.Context, *Request, None) (None, error) { return None{}, nil })
	describeEngine.Handle(s, func(context.Context, *Request, None) (EngineReport, error) {
		return EngineReport{PID: os.Getpid(), Version: version.Number, Instances: s.Engine.Instances(), Goroutines: runtime.NumGoroutine()}, nil
	})
	LiveHeap.Handle(s, func(context.Context, *Request, None) (uint64, error) {
		runtime.GC() // pooled buffers outlive one collection
		runtime.GC()
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		return live[0].Value.Uint64(), nil
	})
	stopInEngine.Handle(s, func(_ context.Context, _ *Request, sel engine.Selector) (Stopped, error) {
		return Stopped{s.Engine.Stop(sel)}, nil
	})
	restart.Handle(s, func(_ context.Context, _ *Request, sel engine.Selector) (None, error) {
		s.Engine.Restart(sel, nil)
		return None{}, nil
	})

	Status.InSession(s, s.status)
	Probe.InSession(s, func(ctx context.Context, session *engine.Session, server Named) ([]engine.Check, error) {
		return session.Probe(ctx, server.Name)
	})
	Stop.InSession(s, func(ctx context.Context, session *engine.Session, server Named) (Stopped, error) {
		if _, err := session.Server(server.Name); err != nil && server.Name != "" {
			return Stopped{}, err
		}
		return s.StopEverywhere(ctx, engine.Selector{Server: server.Name, Workspace: session.Config().Workspace})
	})
	Reload.InSession(s, func(ctx context.Context, session *engine.Session, server Named) ([]engine.Check, error) {
		checks, err := session.Reconnect(ctx, server.Name)
		if err != nil {
			return nil, err
		}
		sel := engine.Selector{Server: server.Name, Workspace: session.Config().Workspace}
		s.Engine.Restart(sel, session)
		for _, reply := range askOthers(ctx, s, restart, sel) {
			err = cmp.Or(err, reply.err)
		}
		return checks, err
	})
}

// StopEverywhere ends the selected instances in every engine.
func (s *Server) StopEverywhere(ctx context.Context, sel engine.Selector) (total Stopped, err error) {
	total.Instances = s.Engine.Stop(sel)
	for _, reply := range askOthers(ctx, s, stopInEngine, sel) {
		total.Instances, err = total.Instances+reply.out.Instances, cmp.Or(err, reply.err)
	}
	return total, err
}

type reply[Out any] struct {
	socket daemon.Socket
	out    Out
	err    error
}

// askOthers runs an operation on the profile's other engines, side by side.
func askOthers[In, Out any](ctx context.Context, s *Server, op Op[In, Out], in In) []reply[Out] {
	return askEach(ctx, s.others(), op, in)
}

func (s *Server) others() []daemon.Socket {
	return slices.DeleteFunc(daemon.Engines(s.Engine.Dirs()), func(socket daemon.Socket) bool { return socket == s.Socket })
}

// describeOthers waits for no engine that is known to be silent.
func (s *Server) describeOthers(ctx context.Context) (replies []reply[EngineReport]) {
	var awake []daemon.Socket
	for _, socket := range s.others() {
		if s.silent.has(socket) {
			replies = append(replies, reply[EngineReport]{socket: socket, err: Unreachable(context.DeadlineExceeded)})
		} else {
			awake = append(awake, socket)
		}
	}
	for _, r := range askEach(ctx, awake, describeEngine, None{}) {
		if replies = append(replies, r); r.err != nil {
			s.silent.add(s.life, r.socket)
		}
	}
	return replies
}

func askEach[In, Out any](ctx context.Context, sockets []daemon.Socket, op Op[In, Out], in In) []reply[Out] {
	ctx, cancel := context.WithTimeout(ctx, enginePatience)
	defer cancel()
	replies := make([]reply[Out], len(sockets))
	var asking sync.WaitGroup
	for i, socket := range sockets {
		asking.Go(func() {
			out, err := op.Call(ctx, At(socket, Caller{}), in)
			replies[i] = reply[Out]{socket, out, err}
		})
	}
	asking.Wait()
	return slices.DeleteFunc(replies, func(r reply[Out]) bool { return errors.Is(r.err, daemon.ErrNotRunning) })
}

// engines describes the profile's running engines, and this one if it has anything to show.
func (s *Server) engines(ctx context.Context) []EngineReport {
	replies := s.describeOthers(ctx)
	if own, err := describeEngine.Call(ctx, Local(s, Caller{}), None{}); s.Socket != "" || len(own.Instances) > 0 {
		replies = append(replies, reply[EngineReport]{s.Socket, own, err})
	}
	reports := []EngineReport{}
	for _, r := range replies {
		if r.out.Kind = kindServe; r.socket.IsDaemon() {
			r.out.Kind = kindDaemon
		}
		if r.err != nil {
			r.out.Error = r.err.Error()
		}
		reports = append(reports, r.out)
	}
	return reports
}

func (s *Server) status(ctx context.Context, session *engine.Session, _ None) (StatusReport, error) {
	report := StatusReport{ServerList: listServers(session), Cost: session.Cost(), Engines: s.engines(ctx)}
	for i := range report.Servers {
		server := &report.Servers[i]
		sel := engine.Selector{Server: server.Name, Workspace: report.Workspace}
		for _, e := range report.Engines {
			for _, instance := range e.Instances {
				if instance.Scope == server.Source && sel.Covers(instance.Server, instance.Scope, instance.Workspace) {
					server.Instances = append(server.Instances, instance)
				}
			}
		}
		adoptState(server)
	}
	return report, nil
}

// adoptState gives a server the state of its liveliest instance.
func adoptState(server *engine.Server) {
	if len(server.Instances) == 0 || !server.Enabled {
		return
	}
	order := []upstream.State{upstream.Ready, upstream.Connecting, upstream.Reconnecting, upstream.NeedsSignIn, upstream.Failed}
	best := slices.MinFunc(server.Instances, func(a, b engine.Instance) int { return slices.Index(order, a.State) - slices.Index(order, b.State) })
	server.State, server.Stale, server.Error, server.Hint = best.State, best.Stale, "", ""
	if best.State != upstream.Ready && best.LastError != nil {
		server.Error, server.Hint = best.LastError.Message, best.LastError.Hint
	}
}
