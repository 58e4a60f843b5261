//go:build unix

package daemon

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
)

const errRefused = syscall.ECONNREFUSED

// shortFolder does not follow TMPDIR, which a host may scrub from a gateway's environment.
func shortFolder(profile string) string {
	return fmt.Sprintf("/tmp/toolpost-%d-%s", os.Getuid(), profile)
}

func canBePrivate(string) bool { return true }

func checkPrivate(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Getuid() || !info.IsDir() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is not a folder that only this user can enter", dir)
	}
	return nil
}

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// withholdInherited keeps from the daemon the extra descriptors that a shell gave this
// process. Whoever reads such a pipe, or wants such a lock, would wait for the daemon to end.
func withholdInherited() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
