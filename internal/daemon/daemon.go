package daemon

import (
	"context"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

const (
	// idlePatience is how long a daemon stays with no caller and nothing running.
	idlePatience = 2 * time.Minute
	lookInterval = 500 * time.Millisecond
	// claimPatience covers the moment in which an earlier daemon has closed its socket but not its lock.
	claimPatience = 500 * time.Millisecond
)

// Daemon is this process's claim to be the daemon of its profile and build.
type Daemon struct {
	socket   Socket
	listener net.Listener
	unlock   func()
	server   *http.Server

	callers  atomic.Int32
	lastCall atomic.Int64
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
	d := &Daemon{socket: Own(dirs), unlock: unlock}
	if d.listener, err = d.socket.listen(); err != nil {
		unlock()
		return nil, err
	}
	return d, nil
}

// Drain makes the daemon end as soon as it has no caller, whatever it keeps warm.
func (d *Daemon) Drain() { d.draining.Store(true) }

// Serve answers requests until ctx ends, the daemon has been idle for long, or its
// socket is deleted. Then it gives up the socket; requests in progress go on until Close.
func (d *Daemon) Serve(ctx context.Context, handler http.Handler, busy func() bool) {
	d.server = newServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.callers.Add(1)
		defer d.callers.Add(-1)
		defer func() { d.lastCall.Store(time.Now().UnixNano()) }()
		handler.ServeHTTP(w, r)
	}))
	go func() { _ = d.server.Serve(d.listener) }() // it returns when the listener is closed
	defer d.unlock()
	defer func() { _ = d.listener.Close() }()

	ticker := time.NewTicker(lookInterval)
	defer ticker.Stop()
	for lastBusy := time.Now(); ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		if _, err := os.Lstat(string(d.socket)); err != nil {
			return
		}
		switch idle := min(time.Since(lastBusy), time.Since(time.Unix(0, d.lastCall.Load()))); {
		case d.callers.Load() > 0:
		case d.draining.Load():
			return
		case busy():
			lastBusy = time.Now()
		case idle > idlePatience:
			return
		}
	}
}

// Close lets the last answers leave.
func (d *Daemon) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = d.server.Shutdown(ctx) // the process is ending anyway
}
