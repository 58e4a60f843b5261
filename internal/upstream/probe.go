package upstream

import (
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/transport"
)

// pingPatience is how long a server has to show life after a call timed out.
const pingPatience = 2 * time.Second

// pingMethod is the lightest request of the connection's era.
func (c *connection) pingMethod() string {
	if c.modern {
		return protocol.Discover
	}
	return protocol.Ping
}

// Woke says that the machine has slept. The far end of a stream may have gone meanwhile
// without a word, and a call that found that out would have an unknown outcome.
func (i *Instance) Woke() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if c := i.conn; c != nil && (c.kind == config.SSE || c.kind == config.WebSocket) && i.pending == nil && !i.retired {
		i.probeLocked(c)
	}
}

// probeLocked checks on a server that is in doubt, and drops it if it is hung and has no
// other call. New requests wait meanwhile, or a stream of them would keep a hung server for ever.
func (i *Instance) probeLocked(c *connection) {
	ctx, a := i.beginLocked()
	i.work.Go(func() {
		defer close(a.done)
		defer a.cancel(nil)
		for {
			unused := i.unused(c)
			// Any answer shows life, an error too.
			if _, err := c.exchange(ctx, &Request{Method: c.pingMethod(), Timeout: pingPatience}); !errors.Is(err, errTimedOut) {
				break
			}
			if unused && i.unused(c) {
				hung := errors.New("it stopped answering")
				i.dropped(c, hung)
				c.Lost(hung)
				break
			}
		}
		i.mu.Lock()
		defer i.mu.Unlock()
		if i.pending == a {
			i.pending = nil
		}
	})
}

// unused leaves out the requests in line: they have no clock yet, and may be behind one that waits for the probe.
func (i *Instance) unused(c *connection) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return c.users == int(c.inLine.Load())
}

// outlived reports whether a request failed because the server no longer takes the handshake that
// was agreed. Over HTTP no connection breaks when another program, of another era, takes over a URL.
func (c *connection) outlived(method string, err error) bool {
	const codeServerError = -32000
	rpc, answered := errors.AsType[*jsonrpc.Error](err)
	status, refused := errors.AsType[*transport.StatusError](err)
	check := c.pingMethod()
	switch {
	case c.kind != config.HTTP:
		return false
	case answered && rpc.Code == jsonrpc.CodeInvalidRequest && !c.modern:
		check = protocol.Tools.Method // a ping is allowed before a handshake
	case answered && (rpc.Code == jsonrpc.CodeInvalidRequest || rpc.Code == jsonrpc.CodeInvalidParams):
	case answered && rpc.Code == codeServerError && blamesHandshake(rpc.Message): // a rate limit has that code too
	case refused && (status.Code == http.StatusBadRequest || status.Code == http.StatusNotFound):
	default:
		return false
	}
	// If a harmless request gets the very same refusal, it was not about this one.
	_, again := c.exchange(c.ctx, &Request{Method: check, Timeout: pingPatience})
	return again != nil && strings.ReplaceAll(again.Error(), check, "") == strings.ReplaceAll(err.Error(), method, "")
}

func blamesHandshake(message string) bool {
	message = strings.ToLower(message)
	return strings.Contains(message, "version") || strings.Contains(message, "session") || strings.Contains(message, "initializ")
}

// refusedVersion reports whether an HTTP server turned a request away for its protocol version.
func (c *connection) refusedVersion(err error) bool {
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && rpc.Code == protocol.CodeUnsupportedVersion && c.kind == config.HTTP
}
