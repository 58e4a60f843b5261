package daemon

import "golang.org/x/sys/unix"

func peerPID(fd uintptr) int {
	pid, _ := unix.GetsockoptInt(int(fd), unix.SOL_LOCAL, unix.LOCAL_PEERPID) // 0 when unknown
	return pid
}
