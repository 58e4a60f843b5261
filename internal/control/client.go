package control

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// answerPatience is how long an engine has to show that it heard a request.
const answerPatience = 10 * time.Second

// Client calls operations for one caller. It is safe for concurrent use.
type Client struct {
	Caller Caller

	local *Server
	dial  func(context.Context) (net.Conn, error)
	spare atomic.Pointer[net.Conn] // from the dial that showed the engine to be there
	// watcher, if set, checks on the engine while an answer is slow. It starts no daemon.
	watcher *Client
}

// Local returns a client of a server in this process.
func Local(server *Server, caller Caller) *Client { return &Client{Caller: caller, local: server} }

// At returns a client of the engine on a socket. When none is there, its errors wrap [daemon.ErrNotRunning].
func At(socket daemon.Socket, caller Caller) *Client {
	return &Client{Caller: caller, dial: socket.Dial}
}

// Connect returns a client of the daemon, which it starts if need be; see [daemon.ErrCannotStart].
func Connect(ctx context.Context, dirs home.Dirs, caller Caller) (*Client, error) {
	caller.ConfigDir = dirs.Config
	c := &Client{Caller: caller, dial: func(ctx context.Context) (net.Conn, error) { return daemon.Connect(ctx, dirs, caller.Env) }}
	c.watcher = At(daemon.Own(dirs), Caller{})
	conn, err := c.dial(ctx)
	if err != nil {
		return nil, Unreachable(err)
	}
	c.spare.Store(&conn)
	return c, nil
}

// Unreachable is the failure of a request that the daemon did not take.
func Unreachable(err error) *fault.Error {
	if errors.Is(err, daemon.ErrCannotStart) {
		return fault.New(fault.Unavailable, "%w", err).WithHint("pass --no-daemon, or see `toolpost doctor`")
	}
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("it is running but does not answer")
	}
	return fault.New(fault.Unavailable, "cannot reach the daemon: %w", err).WithHint("try `toolpost daemon stop`, or pass --no-daemon")
}

// Do runs an operation by name, on JSON.
func (c *Client) Do(ctx context.Context, op string, input rawjson.Value) (rawjson.Value, error) {
	if c.local != nil {
		return c.local.Do(ctx, c.Caller, op, input)
	}
	conn, output, err := c.post(ctx, op, input)
	if err == nil {
		_ = conn.Close()
	}
	return output, err
}

// bufferedConn is a connection of which some may have been read ahead.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// post sends one request on a connection of its own, and reads the answer.
func (c *Client) post(ctx context.Context, op string, input rawjson.Value) (net.Conn, rawjson.Value, error) {
	conn, body, err := c.begin(ctx, op, input)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, daemon.ErrCannotStart) && ctx.Err() == nil {
		conn, body, err = c.begin(ctx, op, input) // an idle daemon may just have left
	}
	if err != nil {
		return nil, nil, Unreachable(cmp.Or(ctx.Err(), err))
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	line, err := body.ReadBytes('\n')
	var a answer
	switch stop(); {
	case ctx.Err() != nil:
		err = fault.From(ctx.Err())
	case errors.Is(err, ErrFrozen): // which says it all
	case err != nil || rawjson.Decode(line, &a) != nil:
		err = fault.New(fault.ConnectionLost, "the daemon went away before it answered").WithHint("check whether it took effect, then try again")
	case a.Error != nil:
		err = a.Error
	default:
		return conn, a.Output, nil
	}
	_ = conn.Close()
	return nil, nil, err
}

// begin returns once the engine has taken the request. After an error it has done nothing.
func (c *Client) begin(ctx context.Context, op string, input rawjson.Value) (_ net.Conn, body *bufio.Reader, err error) {
	var conn net.Conn
	if spare := c.spare.Swap(nil); spare != nil {
		conn = *spare
	} else if conn, err = c.dial(ctx); err != nil {
		return nil, nil, err
	}
	if c.watcher != nil {
		conn = c.watcher.watched(conn)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(answerPatience))

	request := rawjson.Encode(envelope{c.Caller, input})
	reader := bufio.NewReader(conn)
	var response *http.Response
	if _, err = fmt.Fprintf(conn, "POST /v1/%s HTTP/1.1\r\nHost: toolpost\r\nContent-Length: %d\r\n\r\n%s", op, len(request), []byte(request)); err == nil {
		response, err = http.ReadResponse(reader, nil) //nolint:bodyclose // the connection is closed instead
	}
	if err != nil {
		_ = conn.Close()
		return nil, nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	if response.StatusCode == http.StatusSwitchingProtocols {
		return bufferedConn{conn, reader}, reader, nil
	}
	return conn, bufio.NewReader(response.Body), nil
}
