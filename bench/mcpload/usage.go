//go:build linux

package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// treeUsage returns the proportional set size of a process and its descendants, in MiB,
// leaving out the fixtures among them, and the number of those fixtures. Linux only.
func treeUsage(pid int) (mib float64, fixtures int) {
	cmdline, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if argv := bytes.Split(cmdline, []byte{0}); len(argv) > 1 && string(argv[1]) == "fixture" {
		return 0, 1
	}
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	_, pss, _ := strings.Cut(string(rollup), "\nPss:")
	_, _ = fmt.Sscan(pss, &mib)
	mib /= 1024

	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		if pid != 0 && len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			childMiB, childFixtures := treeUsage(child)
			mib, fixtures = mib+childMiB, fixtures+childFixtures
		}
	}
	return mib, fixtures
}
