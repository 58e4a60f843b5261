package control

import (
	"context"
	"errors"
	"net"
	"slices"

	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

const (
	quit  Op[None, None] = "daemon.stop"
	drain Op[None, None] = "daemon.drain"
)

// RunDaemon makes the server this build's daemon, until it is stopped or idle, and then closes it.
// host takes each connection on which a command is handed over; see package handoff.
func RunDaemon(ctx context.Context, s *Server, host func(net.Conn)) error {
	dirs := s.Engine.Dirs()
	d, err := daemon.Claim(ctx, dirs)
	if err != nil {
		s.Close()
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.Socket = d.Socket
	quit.Handle(s, func(context.Context, *Request, None) (None, error) {
		stop()
		<-s.closed
		return None{}, nil
	})
	drain.Handle(s, func(context.Context, *Request, None) (None, error) {
		d.Drain()
		return None{}, nil
	})
	go askEach(ctx, slices.DeleteFunc(daemons(dirs), func(other daemon.Socket) bool { return other == s.Socket }), drain, None{})

	d.Serve(ctx, s, host, s.Busy)
	s.Close()
	d.Close()
	return nil
}

func daemons(dirs home.Dirs) []daemon.Socket {
	return slices.DeleteFunc(daemon.Engines(dirs), func(socket daemon.Socket) bool { return !socket.IsDaemon() })
}

// DescribeDaemon reports on this build's daemon. It is nil when that is not running.
func DescribeDaemon(ctx context.Context, dirs home.Dirs) (*EngineReport, error) {
	for _, r := range askEach(ctx, []daemon.Socket{daemon.Own(dirs)}, describeEngine, None{}) {
		return &r.out, r.err
	}
	return nil, nil
}

// StopDaemons stops the profile's daemons, of every build, and counts them. It returns
// when their servers have gone, except that a daemon that does not answer is killed.
func StopDaemons(ctx context.Context, dirs home.Dirs) (stopped int, err error) {
	replies := askEach(ctx, daemons(dirs), quit, None{})
	for _, r := range replies {
		if r.err == nil {
			continue
		}
		if failure := r.socket.Kill(ctx); failure != nil && !errors.Is(failure, daemon.ErrNotRunning) {
			err = fault.New(fault.Failed, "the daemon does not answer, and cannot be killed: %w", failure).
				WithHint("end the process `toolpost daemon run` yourself")
		}
	}
	return len(replies), err
}
