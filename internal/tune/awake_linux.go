package tune

import (
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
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
	start    chan struct{}
}

// StayAwake returns a function to call as each tool call begins (1) and ends (-1). It may be nil.
func StayAwake() func(change int32) {
	if runtime.NumCPU() < 2 {
		return nil
	}
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil
	}
	bell, err := os.NewFile(uintptr(fd), "bell").SyscallConn()
	if err != nil {
		return nil
	}
	w := &waker{epoch: time.Now(), start: make(chan struct{}, 1)}
	go w.poll(bell)
	return w.note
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
	default:
	}
}

// poll rings a bell and waits for it. The scheduler finds it rung only when it looks at
// every other descriptor too, which it does only when no other goroutine can run.
func (w *waker) poll(bell syscall.RawConn) {
	ring := func(fd uintptr) (done bool) {
		if w.now() > w.until.Load() {
			return true
		}
		one := uint64(1)
		_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) // the server may be waiting for this core
		_, _, _ = syscall.RawSyscall(syscall.SYS_WRITE, fd, uintptr(unsafe.Pointer(&one)), unsafe.Sizeof(one))
		return false
	}
	for range w.start {
		_ = bell.Read(ring) // the bell is never closed
	}
}
