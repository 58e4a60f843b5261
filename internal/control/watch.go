package control

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
)

// ping does nothing: that it is taken shows that an engine is alive.
const ping Op[None, None] = "engine.ping"

// pingInterval is how long an answer is waited for between two pings.
const pingInterval = 5 * time.Second

// ErrFrozen ends the wait for an engine that took a request, and then stopped taking any.
var ErrFrozen = errors.New("the daemon stopped answering")

// Watch calls frozen if the engine stops taking requests before stop is called. A call's
// timeout is kept by the engine, so without this its caller would wait for ever.
func (c *Client) Watch(frozen func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	first := time.AfterFunc(pingInterval, func() {
		for ctx.Err() == nil {
			conn, _, err := c.begin(ctx, string(ping), nil)
			if err == nil {
				_ = conn.Close()
			} else if errors.Is(err, os.ErrDeadlineExceeded) {
				frozen()
				return
			}
			select {
			case <-time.After(pingInterval):
			case <-ctx.Done():
			}
		}
	})
	return func() {
		first.Stop()
		cancel()
	}
}

// watchedConn is a connection that breaks, with [ErrFrozen], when its engine freezes.
type watchedConn struct {
	net.Conn
	frozen atomic.Bool
	stop   func()
}

func (c *Client) watched(conn net.Conn) net.Conn {
	w := &watchedConn{Conn: conn}
	w.stop = c.Watch(func() {
		w.frozen.Store(true)
		_ = conn.Close()
	})
	return w
}

func (w *watchedConn) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if err != nil && w.frozen.Load() {
		err = fault.New(fault.ConnectionLost, "%w", ErrFrozen).WithHint("run `toolpost daemon stop`, check whether it took effect, then try again")
	}
	return n, err
}

func (w *watchedConn) Close() error {
	w.stop()
	return w.Conn.Close()
}
