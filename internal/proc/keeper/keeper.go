//go:build unix

package keeper

import (
	"syscall"

	"github.com/toolpost/toolpost/internal/pages"
)

const (
	controlFD = 3 + iota
	reportFD
	stdinFD
	stdoutFD
	stderrFD
)

// The stages of stopping, in milliseconds. Together they stay under five seconds.
const (
	closeGrace     = 1000 // for the server to notice that its stdin has ended
	terminateGrace = 2000 // for a wrapper such as docker run to clean up
	killGrace      = 1000 // for the kernel; what is left cannot be killed by this user
	pollInterval   = 20
)

// settleTime leaves the processor to the server while that starts.
const settleTime = 200

func init() {
	if value, _ := syscall.Getenv(markerName); value == markerValue {
		keep()
		syscall.Exit(0)
	}
}

func keep() {
	server, err := start(decodeCommand(readControl))
	if err != nil {
		errno, _ := err.(syscall.Errno) //nolint:errorlint // ForkExec returns a bare Errno
		report(Failed, int(errno))
		return
	}
	// Only now, because a child inherits ignored signals.
	ignoreSignals()
	report(Started, server)

	stop := make(chan struct{}, 2)
	go func() {
		pause(settleTime)
		pages.Release()
	}()
	go func() {
		read(controlFD, make([]byte, 1))
		pause(closeGrace)
		stop <- struct{}{}
	}()
	go func() {
		<-stop
		sweep(server)
		syscall.Exit(1)
	}()
	reap(server, stop)
	awaitGroup(server)
}

func start(c Command) (pid int, err error) {
	for fd := controlFD; fd <= stderrFD; fd++ {
		syscall.CloseOnExec(fd)
	}
	files := []uintptr{stdinFD, stdoutFD, stderrFD}
	pid, err = syscall.ForkExec(c.Path, c.Argv, &syscall.ProcAttr{Env: c.Env, Files: files, Sys: prepare()})
	for _, fd := range files {
		_ = syscall.Close(int(fd))
	}
	return pid, err
}

// reap collects children until there are none.
func reap(server int, stop chan<- struct{}) {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, 0, nil)
		if err != nil && !interrupted(err) {
			return
		}
		if pid == server {
			report(Exited, int(status))
			stop <- struct{}{}
		}
	}
}

// sweep is cut short by the keeper's exit as soon as nothing is left.
func sweep(server int) {
	signalAll(server, syscall.SIGTERM)
	pause(terminateGrace)
	for range killGrace / pollInterval {
		signalAll(server, syscall.SIGKILL)
		pause(pollInterval)
	}
}

// report ignores failure: an owner that has died reads nothing.
func report(event Event, value int) { _, _ = syscall.Write(reportFD, Report{event, value}.encode()) }

// readControl exits if the owner went away before it named a command.
func readControl(n int) []byte {
	data := make([]byte, n)
	if read(controlFD, data) < n {
		syscall.Exit(1)
	}
	return data
}

// read fills data, unless the file ends first.
func read(fd int, data []byte) (filled int) {
	for filled < len(data) {
		n, err := syscall.Read(fd, data[filled:])
		if n <= 0 && !interrupted(err) {
			break
		}
		filled += max(n, 0)
	}
	return filled
}

func interrupted(err error) bool {
	return err == syscall.EINTR //nolint:errorlint // system calls return a bare Errno
}
