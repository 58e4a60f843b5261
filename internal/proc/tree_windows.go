package proc

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// closeGrace is the server's time to notice that its stdin has ended. Windows has
// no gentler signal to send after it.
const closeGrace = 2 * time.Second

// tree is a server and its descendants in a job object. The system kills them
// when the job's only handle closes, which the owner's death does too.
type tree struct {
	pid    int
	server *exec.Cmd
	job    windows.Handle
	swept  chan struct{}
}

func startTree(_ context.Context, path string, spec Spec, stdin, stdout, stderr *os.File) (*tree, error) {
	cmd, err := command(path, spec)
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, fmt.Errorf("create its job object: %w", err)
	}
	if err := cmd.Start(); err != nil {
		_ = windows.CloseHandle(job)
		return nil, err
	}
	t := &tree{pid: cmd.Process.Pid, server: cmd, job: job, swept: make(chan struct{})}
	if err := t.confineAndResume(); err != nil {
		_ = cmd.Process.Kill()
		_ = t.wait()
		return nil, fmt.Errorf("put it in a job object: %w", err)
	}
	return t, nil
}

// command starts suspended, so that no child is born outside the job.
func command(path string, spec Spec) (*exec.Cmd, error) {
	attributes := &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NO_WINDOW}
	cmd := &exec.Cmd{Path: path, Args: append([]string{path}, spec.Args...), Dir: spec.Dir, Env: spec.Env.List(), SysProcAttr: attributes}
	if !isBatch(path) {
		return cmd, nil
	}
	system, err := windows.GetSystemDirectory()
	if err != nil {
		return nil, err
	}
	cmd.Path = filepath.Join(system, "cmd.exe")
	attributes.CmdLine, err = batchCommandLine(path, spec.Args)
	return cmd, err
}

func (t *tree) confineAndResume() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(t.pid))
	if err != nil {
		return err
	}
	defer windows.CloseHandle(process)
	if err := windows.AssignProcessToJobObject(t.job, process); err != nil {
		return err
	}
	// os/exec does not hand out the thread that ResumeThread would need.
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(process)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// wait returns when the server has ended, and kills what it left.
func (t *tree) wait() *ExitError {
	_ = t.server.Wait()
	_ = windows.CloseHandle(t.job)
	close(t.swept)
	return &ExitError{Code: t.server.ProcessState.ExitCode()}
}

func (t *tree) stop() {
	stubborn := time.AfterFunc(closeGrace, func() { _ = t.server.Process.Kill() })
	defer stubborn.Stop()
	<-t.swept
}

// enlarge does nothing: a pipe's size is fixed when it is made.
func enlarge(*os.File) {}

// Memory returns 0, for unknown.
func Memory(int) int64 { return 0 }
