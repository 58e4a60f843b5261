package upstream

import (
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// flight is one request in flight, and its clock.
type flight struct {
	caller     Caller
	onProgress func()
	started    time.Time
	timeout    time.Duration

	mu     sync.Mutex
	clock  *time.Timer // nil without a timeout, and once the request has ended
	paused int
	landed bool
	over   chan struct{} // made for the few flights that are asked about
}

func (f *flight) progressed(params rawjson.Value) {
	f.adjust(0)
	if f.onProgress != nil {
		f.onProgress()
	}
	if f.caller != nil {
		f.caller.Notify(protocol.Progress, params)
	}
}

func (f *flight) pause()  { f.adjust(1) }
func (f *flight) resume() { f.adjust(-1) }

// adjust changes the number of pauses, and restarts the clock if none is left.
func (f *flight) adjust(pauses int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.paused += pauses
	switch {
	case f.clock == nil:
	case f.paused > 0:
		f.clock.Stop()
	default:
		f.clock.Reset(f.timeout)
	}
}

// startClock calls expire once the timeout has passed with no progress and no pause.
func (f *flight) startClock(expire func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.timeout > 0 {
		f.clock = time.AfterFunc(f.timeout, expire)
	}
	if f.paused > 0 && f.clock != nil {
		f.clock.Stop()
	}
}

func (f *flight) land() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.clock != nil {
		f.clock.Stop()
		f.clock = nil
	}
	if f.landed = true; f.over != nil {
		close(f.over)
	}
}

// done is closed once the request has ended.
func (f *flight) done() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.over == nil {
		if f.over = make(chan struct{}); f.landed {
			close(f.over)
		}
	}
	return f.over
}
