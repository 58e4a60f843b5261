package config

import (
	"context"
	"os/exec"
	"syscall"
)

// shellCommand passes the line whole, since cmd.exe does not unquote as other programs do.
func shellCommand(ctx context.Context, command string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + command + `"`, HideWindow: true}
	return cmd
}
