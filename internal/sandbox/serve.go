package sandbox

import (
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

// childProcs is one for the work and one to watch it.
const childProcs = 2

// Serve does nothing unless this process was started in role. Then it runs
// work and exits.
func Serve(role Role, work func(*Link)) {
	if len(os.Args) != 1 || os.Args[0] != string(role) {
		return
	}
	runtime.GOMAXPROCS(childProcs)
	signal.Ignore(os.Interrupt) // Ctrl-C reaches the whole group, and is the parent's to act on
	go func() {
		_, _ = os.Stderr.Read(make([]byte, 1))
		syscall.Exit(1)
	}()
	work(newLink(os.Stdin, os.Stdout))
	syscall.Exit(0)
}

// LimitCPU ends the child with [ErrCPU] once it has used that much more CPU
// time, unless lift is called first.
func LimitCPU(limit time.Duration) (lift func()) {
	end, lifted := cpuTime()+limit, make(chan struct{})
	go func() {
		for left := limit; left > 0; left = end - cpuTime() {
			select {
			case <-lifted:
				return
			case <-time.After(max(left/childProcs, 10*time.Millisecond)):
			}
		}
		syscall.Exit(exitCPU)
	}()
	return func() { close(lifted) }
}

// LimitHeap ends the child with [ErrMemory] once the Go runtime holds more than limit bytes.
func LimitHeap(limit int64) {
	debug.SetMemoryLimit(limit * 3 / 4) // so that garbage is collected before it counts
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	go func() {
		for range time.Tick(2 * time.Millisecond) {
			if metrics.Read(samples); samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(limit) {
				syscall.Exit(exitMemory)
			}
		}
	}()
}
