package gateway

import (
	"sync"
	"time"
)

// shiftLength is how long a crew's goroutines are kept for more work.
const shiftLength = time.Second

// crew runs each piece of work at once, on a goroutine that has done some before if one
// is idle. Growing a new one's stack would be a tenth of a call's cost. The zero value is ready.
type crew struct {
	mu    sync.Mutex
	shift chan func() // on which the idle ones wait; nil between shifts
}

func (c *crew) run(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shift == nil {
		c.shift = make(chan func())
		time.AfterFunc(shiftLength, c.dismiss)
	}
	select {
	case c.shift <- work:
	default:
		go serve(work, c.shift)
	}
}

func serve(work func(), shift <-chan func()) {
	for ; work != nil; work = <-shift {
		work()
	}
}

// dismiss ends each goroutine once it is idle.
func (c *crew) dismiss() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shift != nil {
		close(c.shift)
		c.shift = nil
	}
}
