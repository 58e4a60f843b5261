package tune

// Pollable returns the stream as it is.
func Pollable[Stream any](stream Stream) (_ Stream, restore func()) { return stream, func() {} }
