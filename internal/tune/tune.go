// Package tune fits the process of a gateway or daemon to its job, which is to pass small
// messages on with little delay and to sit in little memory. The library leaves a process as it is.
package tune

import (
	"context"
	"math/bits"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/pages"
)

const (
	lookInterval = 250 * time.Millisecond
	// Shares of one core. Above saturated the process takes all cores, and below relaxed it goes back to one.
	saturated, relaxed, idle = 0.85, 0.5, 0.02
	// spareHeap is how much the heap may have grown before an idle process gives it back.
	spareHeap = 32 << 20
)

// Process follows the process's load until ctx ends. It returns a function for a gateway to
// call as each tool call begins (1) and ends (-1), or nil where the process cannot poll.
//
// It runs Go code on one core for as long as that is enough, unless GOMAXPROCS is set: a call is
// handed from goroutine to goroutine, and with an idle core each hand-over wakes a thread.
func Process(ctx context.Context, env environ.Env) (inFlight func(change int32)) {
	pages.Release()
	w := newWaker()
	if w.start != nil {
		inFlight = w.note
	}
	used, known := cpuTime()
	if !known {
		return inFlight
	}
	t := tuner{used: used, looked: time.Now(), choosesCores: env.Get("GOMAXPROCS") == ""}
	t.chooseCores(0)
	go func() {
		ticker := time.NewTicker(lookInterval)
		defer ticker.Stop()
		for looks := uint(1); ; looks++ {
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
			share := t.share()
			if !w.polled.Swap(false) { // polling fills a core, and needs no second
				t.chooseCores(share)
			}
			if share < idle {
				t.shrinkHeap()
			}
			if bits.OnesCount(looks) == 1 { // ever less often, as the handshake and first lists fall behind
				pages.Release()
			}
		}
	}()
	return inFlight
}

type tuner struct {
	choosesCores bool
	used         time.Duration
	looked       time.Time
	settledHeap  uint64
}

// share returns how much of one core the process has used since the last look.
func (t *tuner) share() float64 {
	before, since := t.used, t.looked
	t.used, _ = cpuTime()
	t.looked = time.Now()
	return float64(t.used-before) / float64(t.looked.Sub(since))
}

func (t *tuner) chooseCores(share float64) {
	switch {
	case !t.choosesCores:
	case share > saturated && runtime.GOMAXPROCS(0) == 1:
		runtime.SetDefaultGOMAXPROCS()
	case share < relaxed && runtime.GOMAXPROCS(0) > 1:
		runtime.GOMAXPROCS(1)
	}
}

// shrinkHeap gives back what a large result took, which Go would keep for minutes.
func (t *tuner) shrinkHeap() {
	held := heldHeap()
	if t.settledHeap = min(t.settledHeap, held); held > t.settledHeap+spareHeap {
		runtime.GC() // pooled buffers outlive one collection
		debug.FreeOSMemory()
		t.settledHeap = heldHeap()
	}
}

func heldHeap() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64() + samples[1].Value.Uint64()
}

// ballast is never touched, so it takes no memory itself.
var ballast []byte //nolint:unused // the collector counts it

// CollectLessOften lets about 12 MiB more garbage gather between collections, for a process
// that serves many clients. Unlike a higher GOGC, that does not grow with a large result.
func CollectLessOften() { ballast = make([]byte, 12<<20) }
