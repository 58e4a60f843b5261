package tune

import (
	"runtime"
	"sync/atomic"
	"time"
)

const (
	// awakeFor is how long the process polls for the next message before it sleeps.
	awakeFor = 250 * time.Microsecond
	// rapid is the longest time between two calls of a run, which takes at least shortestRun of them.
	rapid       = 600 * time.Microsecond
	shortestRun = 12
)

// waker polls between the messages of a rapid run of single calls, as from a script in a loop.
// Being woken twice is then a third of each call. At an agent's pace, or with calls side by side, it does nothing.
type waker struct {
	epoch    time.Time
	inFlight atomic.Int32
	streak   atomic.Int64 // beginnings and ends in the present run
	began    atomic.Int64 // the latest request, in nanoseconds since epoch
	until    atomic.Int64
	polled   atomic.Bool   // since the tuner last looked
	start    chan struct{} // nil where it cannot poll
}

func newWaker() *waker {
	w := &waker{epoch: time.Now()}
	if runtime.NumCPU() > 1 {
		w.startPoller()
	}
	return w
}

func (w *waker) now() int64 { return int64(time.Since(w.epoch)) }

func (w *waker) note(change int32) {
	now, before := w.now(), w.began.Load()
	if change > 0 {
		w.began.Store(now)
	}
	if w.inFlight.Add(change) > 1 || now-before > int64(rapid) {
		w.streak.Store(0)
		w.until.Store(0)
		return
	}
	if w.streak.Add(1) < 2*shortestRun {
		return
	}
	w.until.Store(now + int64(awakeFor))
	select {
	case w.start <- struct{}{}:
		w.polled.Store(true)
	default:
	}
}
