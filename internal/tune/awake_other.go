//go:build !linux

package tune

// StayAwake returns nil here.
func StayAwake() func(change int32) { return nil }
