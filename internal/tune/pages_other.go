//go:build !linux

package tune

// ReleaseStartupPages does nothing here.
func ReleaseStartupPages() {}
