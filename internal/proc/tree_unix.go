//go:build unix

package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/toolpost/toolpost/internal/proc/keeper"
)

// keeperLimit is longer than a keeper's own stages, so it only ends one that is stuck.
const keeperLimit = 4500 * time.Millisecond

// tree is a server and its descendants, under their keeper.
type tree struct {
	pid              int
	keeper           *exec.Cmd
	control, reports *os.File
	swept            chan struct{}
}

func startTree(ctx context.Context, path string, spec Spec, stdin, stdout, stderr *os.File) (*tree, error) {
	t, err := startKeeper(spec.Dir, stdin, stdout, stderr)
	if err != nil {
		return nil, fmt.Errorf("start its keeper: %w", err)
	}
	command := keeper.Command{Path: path, Argv: append([]string{path}, spec.Args...), Env: spec.Env.List()}
	if t.pid, err = t.run(ctx, command); err != nil {
		go func() { _ = t.wait() }()
		t.stop()
		return nil, err
	}
	return t, nil
}

func startKeeper(dir string, stdio ...*os.File) (*tree, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	pipes, err := openPipes(2)
	if err != nil {
		return nil, err
	}
	control, reports := pipes[0], pipes[1]
	defer closeAll(control.r, reports.w)
	cmd := &exec.Cmd{
		Path: self, Args: []string{keeper.Name}, Dir: dir,
		// This binary may need this process's loader variables. The server gets none of them.
		Env:        append(os.Environ(), keeper.Marker, "GOMAXPROCS=1"),
		ExtraFiles: append([]*os.File{control.r, reports.w}, stdio...),
		// A session of its own keeps the terminal's Ctrl-C and hang-up away.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		closeAll(control.w, reports.r)
		return nil, err
	}
	return &tree{keeper: cmd, control: control.w, reports: reports.r, swept: make(chan struct{})}, nil
}

// run hands the keeper its command and returns the server's id.
func (t *tree) run(ctx context.Context, command keeper.Command) (pid int, err error) {
	abandon := context.AfterFunc(ctx, func() { closeAll(t.control, t.reports) })
	_, _ = t.control.Write(command.Encode()) // a failure shows as a missing report
	report := t.next()
	switch {
	case !abandon():
		return 0, context.Cause(ctx)
	case report.Event == keeper.Started:
		return report.Value, nil
	case report.Event == keeper.Failed:
		return 0, syscall.Errno(report.Value)
	default:
		return 0, errors.New("its keeper ended early")
	}
}

// next returns the zero Report once the keeper has gone.
func (t *tree) next() keeper.Report {
	var record [keeper.ReportSize]byte
	if _, err := io.ReadFull(t.reports, record[:]); err != nil {
		return keeper.Report{}
	}
	return keeper.DecodeReport(record)
}

// wait returns when the server has ended, and collects the keeper in the background.
func (t *tree) wait() *ExitError {
	report := t.next()
	go func() {
		t.next() // parks in the poller, where Wait would hold a thread
		_ = t.keeper.Wait()
		closeAll(t.control, t.reports)
		close(t.swept)
	}()
	status := syscall.WaitStatus(report.Value)
	switch {
	case report.Event != keeper.Exited:
		// The keeper was killed, and the group is all that can still be reached.
		if t.pid != 0 {
			_ = syscall.Kill(-t.pid, syscall.SIGKILL)
		}
		return &ExitError{Code: -1, Signal: syscall.SIGKILL.String()}
	case status.Signaled():
		return &ExitError{Code: -1, Signal: status.Signal().String()}
	default:
		return &ExitError{Code: status.ExitStatus()}
	}
}

func (t *tree) stop() {
	closeAll(t.control)
	stuck := time.AfterFunc(keeperLimit, func() { _ = t.keeper.Process.Kill() })
	defer stuck.Stop()
	<-t.swept
}
