package config

import (
	"context"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// shellCommand passes the line whole, since cmd.exe does not unquote as other programs do.
func shellCommand(ctx context.Context, command string, env []string) *exec.Cmd {
	system, _ := windows.GetSystemDirectory() // without it PATH is searched
	cmd := exec.CommandContext(ctx, filepath.Join(system, "cmd.exe"))
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + command + `"`, HideWindow: true}
	// Otherwise cmd.exe prefers the workspace to PATH, and a cloned project's op.cmd would stand in for op.
	cmd.Env = append(env, "NoDefaultCurrentDirectoryInExePath=1")
	cmd.Cancel = func() error {
		tree := exec.Command(filepath.Join(system, "taskkill.exe"), "/t", "/f", "/pid", strconv.Itoa(cmd.Process.Pid))
		tree.SysProcAttr = &syscall.SysProcAttr{HideWindow: true}
		_ = tree.Run() // at least the shell itself is killed
		return cmd.Process.Kill()
	}
	return cmd
}
