package tune

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// ReleaseStartupPages unmaps the program's code and constants, most of which only the
// libraries' initialisers have touched. What is needed again comes back from the page cache.
func ReleaseStartupPages() {
	program, err := os.Readlink("/proc/self/exe")
	maps, mapsErr := os.ReadFile("/proc/self/smaps")
	if err != nil || mapsErr != nil {
		return
	}
	var start, end uintptr
	for line := range strings.Lines(string(maps)) {
		if strings.HasSuffix(line, " "+program+"\n") {
			var mode string
			if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil || strings.Contains(mode, "w") {
				start, end = 0, 0
			}
		}
		// A mapping with pages of its own, from relocation or a debugger, would lose them.
		if written, ok := strings.CutPrefix(line, "Anonymous:"); ok {
			if end > start && strings.TrimSpace(written) == "0 kB" {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			}
			start, end = 0, 0
		}
	}
}
