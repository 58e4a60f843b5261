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

// The stages of stopping. Windows has no gentler signal to send between them.
const (
	closeGrace = 2 * time.Second // for the server to notice that its stdin has ended
	killGrace  = 2 * time.Second // for the system
)

// The wrappers in package windows take an address as a number, which is wrong once the stack has moved.
var (
	setJob   = windows.NewLazySystemDLL("kernel32.dll").NewProc("SetInformationJobObject")
	queryJob = windows.NewLazySystemDLL("kernel32.dll").NewProc("QueryInformationJobObject")
)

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
	if ok, _, err := setJob.Call(uintptr(t.job), windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), unsafe.Sizeof(limits)); ok == 0 {
		return err
	}
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(t.pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(process) }()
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
	_ = windows.TerminateJobObject(t.job, 1)
	// Killing only begins there. Until it is over, a process keeps its port, files and folder.
	for deadline := time.Now().Add(killGrace); t.members() > 0 && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	_ = windows.CloseHandle(t.job)
	close(t.swept)
	return &ExitError{Code: t.server.ProcessState.ExitCode()}
}

// members counts the job's running processes, or returns 0 when that is unknown.
func (t *tree) members() uint32 {
	var account struct { // JOBOBJECT_BASIC_ACCOUNTING_INFORMATION
		times                            [4]int64
		pageFaults, total, active, ended uint32
	}
	_, _, _ = queryJob.Call(uintptr(t.job), windows.JobObjectBasicAccountingInformation, uintptr(unsafe.Pointer(&account)), unsafe.Sizeof(account), 0)
	return account.active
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
