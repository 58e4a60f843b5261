//go:build !linux

package secret

// findKeyring has nothing to check: macOS and Windows always have one.
func findKeyring() error { return nil }
