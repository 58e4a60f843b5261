package upstream

import (
	"errors"
	"time"

	"github.com/toolpost/toolpost/internal/protocol"
)

// pingPatience is how long a server has to show life after a call timed out.
const pingPatience = 2 * time.Second

// probeLocked checks on a server that let a call time out, and drops it if it is hung and has no
// other call. New requests wait meanwhile, or a stream of them would keep a hung server for ever.
func (i *Instance) probeLocked(c *connection) {
	ctx, a := i.beginLocked()
	i.work.Go(func() {
		defer close(a.done)
		defer a.cancel(nil)
		method := protocol.Ping
		if c.modern {
			method = protocol.Discover
		}
		for {
			i.mu.Lock()
			unused := c.users == 0
			i.mu.Unlock()
			// Any answer shows life, an error too.
			if _, err := c.exchange(ctx, &Request{Method: method, Timeout: pingPatience}); !errors.Is(err, errTimedOut) {
				break
			}
			if unused {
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
