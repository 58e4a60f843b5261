package tune

import (
	"time"
)

// Pollable returns the stream as it is.
func Pollable[Stream any](stream Stream) (_ Stream, restore func()) { return stream, func() {} }

func cpuTime() (used time.Duration, known bool) { return 0, false }
