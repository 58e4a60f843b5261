//go:build unix

package tune

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Pollable returns a standard stream as a file that Go's scheduler waits on, if it is a pipe
// or a socket. A blocking one holds a thread, and each call pays for handing that over.
func Pollable[Stream any](stream Stream) (_ Stream, restore func()) {
	file, ok := any(stream).(*os.File)
	if !ok {
		return stream, func() {}
	}
	if info, err := file.Stat(); err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return stream, func() {}
	}
	fd := int(file.Fd())
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil || syscall.SetNonblock(own, true) != nil {
		return stream, func() {}
	}
	// The mode belongs to the pipe, which a script may hand to its next command.
	return any(os.NewFile(uintptr(own), file.Name())).(Stream), func() { _ = syscall.SetNonblock(fd, false) }
}

func cpuTime() (used time.Duration, known bool) {
	var usage syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err == nil
}
