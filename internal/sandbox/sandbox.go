// Package sandbox runs work that may never end, or may eat all memory, in a
// child process that can be killed.
//
// The child is this same binary under another name, taken over during package
// initialization, so a program that embeds toolpost needs nothing installed.
// Call [Serve] from an init function and [Start] in the parent; the two talk
// over a [Link]. The child has an empty environment and dies with its parent.
// It is not confined by the system: the interpreter in it must offer no I/O.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
)

// Role is the name that a child runs under, as ps shows it.
type Role string

// Why a child ended, as [Child.Stop] reports it.
var (
	ErrCPU    = errors.New("CPU time limit reached")
	ErrMemory = errors.New("memory limit reached")
)

const (
	exitCPU = 70 + iota
	exitMemory
)

// Child is the parent's end of a running child.
type Child struct {
	*Link
	// Stop kills the child if it still runs, and says why it ended. It may be
	// called again, and while another goroutine uses the link.
	Stop func() error
}

// Start starts a child in a role that [Serve] has been called for.
func Start(role Role) (*Child, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	// The child reads its stderr, which ends when this process does. Unlike a
	// fourth descriptor or a death signal, that works on every system.
	lifeline, held, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer lifeline.Close()
	cmd := &exec.Cmd{Path: path, Args: []string{string(role)}, Env: []string{}, Stderr: lifeline}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err = errors.Join(inErr, outErr); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		held.Close()
		return nil, fmt.Errorf("start %s: %w", role, err)
	}
	return &Child{Link: newLink(out, in), Stop: sync.OnceValue(func() error {
		defer held.Close()
		_ = cmd.Process.Kill() // it may have ended by itself
		_ = cmd.Wait()
		switch cmd.ProcessState.ExitCode() {
		case exitCPU:
			return ErrCPU
		case exitMemory:
			return ErrMemory
		}
		return fmt.Errorf("%s ended: %s", role, cmd.ProcessState)
	})}, nil
}

func executable() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // right even after an upgrade has replaced the file
	}
	return os.Executable()
}
