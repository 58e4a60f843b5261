//go:build unix && !linux

package proc

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
)

func executable() (string, error) { return os.Executable() }

// enlarge does nothing: these systems size pipes by themselves.
func enlarge(*os.File) {}

// Memory returns the resident bytes of a process and of the group that it leads,
// or 0 when unknown.
func Memory(pid int) (resident int64) {
	table, _ := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "pgid=", "-o", "rss=").Output()
	for row := range strings.Lines(string(table)) {
		var member, group int
		var kibibytes int64
		if _, err := fmt.Sscan(row, &member, &group, &kibibytes); err == nil && pid > 0 && (member == pid || group == pid) {
			resident += kibibytes << 10
		}
	}
	return resident
}
