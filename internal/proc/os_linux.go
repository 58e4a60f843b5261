package proc

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/toolpost/toolpost/internal/proc/keeper"
)

// executable names this very binary, even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// enlarge lets a large result cross in fewer turns. The size is moderate because
// a user's pipes share a quota, 64 MiB by default, past which new pipes shrink.
func enlarge(pipe *os.File) {
	_, _ = unix.FcntlInt(pipe.Fd(), unix.F_SETPIPE_SZ, 256<<10)
}

// Memory returns the resident bytes of a process and its descendants, or 0 when unknown.
func Memory(pid int) (resident int64) {
	if pid <= 0 {
		return 0
	}
	for _, member := range append(keeper.Descendants(pid), pid) {
		var size, pages int64
		statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", member))
		_, _ = fmt.Sscan(string(statm), &size, &pages)
		resident += pages * int64(os.Getpagesize())
	}
	return resident
}
