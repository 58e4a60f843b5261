package daemon

import (
	"context"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/handoff"
	"github.com/toolpost/toolpost/internal/home"
)

const (
	// idlePatience is how long a daemon stays with no caller and nothing running.
	idlePatience = 2 * time.Minute
	lookInterval = 500 * time.Millisecond
	// claimPatience covers the time that an earlier daemon takes to notice that its socket is gone.
	claimPatience = 4 * lookInterval
	// leaving is a count of callers that stays negative however many come and go.
	leaving = math.MinInt32 / 2
)

// Daemon is this process's claim to be the daemon of its profile and build.
type Daemon struct {
	Socket Socket

	listener *net.UnixListener
	file     os.FileInfo // of the socket, when it was made
	unlock   func()
	server   *http.Server

	callers  atomic.Int32
	called   atomic.Bool // since the last look
	draining atomic.Bool
}

// Claim takes the daemon's socket, or fails because another process has it.
func Claim(ctx context.Context, dirs home.Dirs) (*Daemon, error) {
	if err := makeFolder(dirs); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, claimPatience)
	defer cancel()
	unlock, err := dirs.Lock(ctx, daemonPrefix+build())
	if err != nil {
		return nil, fault.New(fault.Failed, "a daemon seems to be running already: %w", err).WithHint("see `toolpost daemon status`")
	}
	d := &Daemon{Socket: Own(dirs), unlock: unlock}
	if d.listener, err = d.Socket.listen(); err != nil {
		unlock()
		return nil, err
	}
	d.file, _ = os.Lstat(string(d.Socket)) // without it the daemon leaves at its first look
	return d, nil
}

// displaced reports whether the socket was deleted. Another daemon may have put its own there since.
func (d *Daemon) displaced() bool {
	now, err := os.Lstat(string(d.Socket))
	return err != nil || !os.SameFile(now, d.file)
}

// leave gives up the socket. Whoever has connected but not been heard is cut off, and so tries the next daemon.
func (d *Daemon) leave() {
	d.callers.Store(leaving)
	d.giveUp(d.listener)
	d.unlock()
}

func (d *Daemon) giveUp(listener *net.UnixListener) {
	listener.SetUnlinkOnClose(!d.displaced())
	_ = listener.Close()
}

// Drain makes the daemon end as soon as it has no caller, whatever it keeps warm.
func (d *Daemon) Drain() { d.draining.Store(true) }

// Serve answers requests until ctx ends, the daemon has been idle for long, or its
// socket is deleted. Then it gives up the socket; requests in progress go on until Close.
func (d *Daemon) Serve(ctx context.Context, handler http.Handler, host func(net.Conn), busy func() bool) {
	d.server = newServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer d.exit()
		if !d.enter() {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	go func() { _ = d.server.Serve(d.listener) }() // it returns when the listener is closed
	defer d.leave()
	defer d.takeCommands(host)()
	d.stay(ctx, busy)
}

// stay returns when the daemon has no more reason to.
func (d *Daemon) stay(ctx context.Context, busy func() bool) {
	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()
	for lastBusy := time.Now(); ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if d.called.Swap(false) || busy() {
			lastBusy = time.Now()
		}
		if d.displaced() || (d.draining.Load() || time.Since(lastBusy) > idlePatience) && d.callers.CompareAndSwap(0, leaving) {
			return
		}
	}
}

// enter counts a caller in until exit, and reports whether the daemon still takes callers.
func (d *Daemon) enter() bool { return d.callers.Add(1) > 0 }

func (d *Daemon) exit() {
	d.called.Store(true)
	d.callers.Add(-1)
}

// takeCommands listens for commands that are handed over. Without that they only start slower.
func (d *Daemon) takeCommands(host func(net.Conn)) (stop func()) {
	name := handoff.SocketName()
	if name == "" {
		return func() {}
	}
	listener, err := Socket(filepath.Join(filepath.Dir(string(d.Socket)), name)).listen()
	if err != nil {
		return func() {}
	}
	stop = sync.OnceFunc(func() { d.giveUp(listener) })
	go func() {
		defer stop()
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer func() { _ = conn.Close() }()
				defer d.exit()
				if d.enter() {
					host(conn)
				}
			}()
		}
	}()
	return stop
}

// Close lets the last answers leave.
func (d *Daemon) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = d.server.Shutdown(ctx) // the process is ending anyway
}
