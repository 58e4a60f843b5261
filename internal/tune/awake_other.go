//go:build !linux

package tune

func (*waker) startPoller() {}
