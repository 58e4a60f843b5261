package daemon

import "golang.org/x/sys/unix"

// peerPID returns the process at a socket's other end, or 0 if it is in another container.
func peerPID(fd uintptr) int {
	peer, err := unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0
	}
	return int(peer.Pid)
}
