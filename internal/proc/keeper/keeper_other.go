//go:build unix && !linux

package keeper

import (
	"os/signal"
	"syscall"
	"time"
)

// prepare gives the server a process group. Without subreapers that group is all
// the keeper can follow, so a descendant that leaves it escapes.
func prepare() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func ignoreSignals() { signal.Ignore(syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM) }

func pause(milliseconds int64) { time.Sleep(time.Duration(milliseconds) * time.Millisecond) }

// signalAll is safe from reused ids: a group's id stays taken while it has members,
// and the keeper exits once it has none.
func signalAll(server int, signal syscall.Signal) { _ = syscall.Kill(-server, signal) }

func awaitGroup(server int) {
	for syscall.Kill(-server, 0) == nil {
		pause(pollInterval)
	}
}
