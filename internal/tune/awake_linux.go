package tune

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (w *waker) startPoller() {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return
	}
	if bell, err := os.NewFile(uintptr(fd), "bell").SyscallConn(); err == nil {
		w.start = make(chan struct{}, 1)
		go w.poll(bell)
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
