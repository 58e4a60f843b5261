// Package proc runs a server's process so that nothing of it outlives its owner.
//
// Start with [Start]. On Unix a keeper process watches the owner and sweeps the
// server's descendants (see package keeper); on Windows a job object does.
// What is said over the pipes belongs to package transport.
package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

// stderrGrace bounds the wait for a server's last words, since a descendant may
// keep the pipe open.
const stderrGrace = 100 * time.Millisecond

// Spec says what to run.
type Spec struct {
	Command string
	Args    []string
	Dir     string
	Env     environ.Env // the server's whole environment
	Stderr  io.Writer   // may be nil; not written to after Stop returns
}

// Process is a running server. Its methods may overlap. Call Stop even after it
// has exited, to release the pipes.
type Process struct {
	Stdin, Stdout *os.File

	tree    *tree
	stderr  *os.File
	tail    tail
	drained chan struct{}
	done    chan struct{}
	err     error
	stop    sync.Once
}

// ExitError says how a server ended. It is used for status 0 too, since a server
// is meant to keep running.
type ExitError struct {
	Code   int    // -1 when there is none
	Signal string // such as "killed"; empty unless a signal ended it
	Stderr string // the last of what it wrote there
}

func (e *ExitError) Error() string {
	text := fmt.Sprintf("the process exited with code %d", e.Code)
	if e.Signal != "" {
		text = fmt.Sprintf("the process was ended by a signal (%s)", e.Signal)
	}
	if e.Stderr != "" {
		text += "; its stderr ended with: " + e.Stderr
	}
	return text
}

// Start finds the command and runs it. ctx bounds starting only.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	path, env, err := resolve(ctx, spec)
	if err != nil {
		return nil, err
	}
	spec.Env = env
	p, err := launch(ctx, path, spec)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot start %s: %w", path, err).
			WithHint("%s", startHint(err))
	}
	return p, nil
}

func startHint(err error) string {
	switch {
	case errors.Is(err, errLineBreak), errors.Is(err, syscall.E2BIG):
		return "put that value in a file, and give the server its path"
	case errors.Is(err, syscall.EINVAL):
		return `look for a NUL character in the server's "args" and "env"`
	}
	return "check that it is a program for this machine, and that the interpreter on its first line exists"
}

func launch(ctx context.Context, path string, spec Spec) (*Process, error) {
	pipes, err := openPipes(3)
	if err != nil {
		return nil, err
	}
	in, out, errs := pipes[0], pipes[1], pipes[2]
	defer closeAll(in.r, out.w, errs.w)
	enlarge(out.w)
	tree, err := startTree(ctx, path, spec, in.r, out.w, errs.w)
	if err != nil {
		closeAll(in.w, out.r, errs.r)
		return nil, err
	}
	p := &Process{Stdin: in.w, Stdout: out.r, stderr: errs.r, tree: tree, drained: make(chan struct{}), done: make(chan struct{})}
	go p.drain(spec.Stderr)
	go p.watch()
	return p, nil
}

// drain goes on when copy fails, because a full pipe would stall the server.
func (p *Process) drain(copyTo io.Writer) {
	defer close(p.drained)
	piece := make([]byte, tailSize)
	for {
		n, err := p.stderr.Read(piece)
		if err != nil {
			return
		}
		p.tail.add(piece[:n])
		if copyTo != nil {
			_, _ = copyTo.Write(piece[:n])
		}
	}
}

func (p *Process) awaitStderr() {
	select {
	case <-p.drained:
	case <-time.After(stderrGrace):
	}
}

func (p *Process) watch() {
	exit := p.tree.wait()
	p.awaitStderr()
	exit.Stderr = p.tail.String()
	p.err = exit
	close(p.done)
}

// PID is the id of the server's own process.
func (p *Process) PID() int { return p.tree.pid }

// Done is closed when the server's own process has ended. Its descendants are then swept.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err is nil until Done is closed, and then an [*ExitError].
func (p *Process) Err() error {
	select {
	case <-p.done:
		return p.err
	default:
		return nil
	}
}

// Stop closes stdin, then terminates, then kills the server and its descendants.
// It returns as soon as all are gone, within five seconds.
func (p *Process) Stop() {
	p.stop.Do(func() {
		closeAll(p.Stdin)
		p.tree.stop()
		<-p.done
		p.awaitStderr()
		closeAll(p.Stdout, p.stderr)
		<-p.drained
	})
}

type pipe struct{ r, w *os.File }

func openPipes(n int) ([]pipe, error) {
	pipes := make([]pipe, n)
	for i := range pipes {
		r, w, err := os.Pipe()
		if err != nil {
			for _, opened := range pipes[:i] {
				closeAll(opened.r, opened.w)
			}
			return nil, err
		}
		pipes[i] = pipe{r, w}
	}
	return pipes, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
