//go:build !linux && !darwin

package daemon

func peerPID(uintptr) int { return 0 }
