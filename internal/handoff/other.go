//go:build !linux

package handoff

// SocketName is "" where commands are not handed over.
func SocketName() string { return "" }

// Resume reports [ErrNotTaken].
func Resume(<-chan struct{}) (status int, err error) { return 0, ErrNotTaken }
