// Package handoff lets a warm `toolpost call` skip the start-up of the program.
//
// Initialising every library that is linked in takes several times as long as the call.
// So on Linux this package's init function, which runs before theirs, hands the command
// line to the daemon, and the daemon runs the very same command on its behalf. This process
// still does all reading and printing. A command that is not done within a moment goes on
// in [Resume], once signals can be caught. With no daemon, the program starts as usual.
//
// The package must import nothing but syscall and what that imports: Go initialises ready
// packages in import-path order, so it then runs before every library that needs os or fmt.
package handoff

import "errors"

// Kind is the first byte of a frame. Four bytes of length follow, and then the payload.
type Kind byte

// Frames from the command to the daemon.
const (
	Command   Kind = 'c' // an encoded [Request]
	Input     Kind = 'i' // the answer to WantInput; empty at the end of the input
	Interrupt Kind = '!'
)

// Frames from the daemon to the command.
const (
	Taken     Kind = 't' // until this is sent, the daemon has done nothing
	Returned  Kind = 'b' // the command needs a process of its own after all
	Output    Kind = '1'
	Errors    Kind = '2'
	WantInput Kind = 'r'
	Exit      Kind = 'x' // one byte, the status
)

// HeaderSize is the length of a frame without its payload.
const HeaderSize = 5

// AppendFrame appends one frame to frames.
func AppendFrame(frames []byte, kind Kind, payload []byte) []byte {
	return append(AppendHeader(frames, kind, len(payload)), payload...)
}

// AppendHeader appends the part of a frame that comes before its payload.
func AppendHeader(frames []byte, kind Kind, size int) []byte {
	return append(frames, byte(kind), byte(size>>24), byte(size>>16), byte(size>>8), byte(size))
}

// ParseHeader reads the first [HeaderSize] bytes of a frame.
func ParseHeader(header []byte) (kind Kind, size int) {
	return Kind(header[0]), int(header[1])<<24 | int(header[2])<<16 | int(header[3])<<8 | int(header[4])
}

// Request is a command line and its surroundings.
type Request struct {
	Dir       string
	Args, Env []string
	Terminals [3]bool // of standard input, output and error
}

// Encode writes each part as a frame of its own.
func (r Request) Encode() []byte {
	data := AppendFrame(make([]byte, 0, 8<<10), 'd', []byte(r.Dir))
	for _, arg := range r.Args {
		data = AppendFrame(data, 'a', []byte(arg))
	}
	for _, variable := range r.Env {
		data = AppendFrame(data, 'e', []byte(variable))
	}
	for stream, terminal := range r.Terminals {
		if terminal {
			data = AppendFrame(data, '0'+Kind(stream), nil)
		}
	}
	return data
}

// DecodeRequest undoes [Request.Encode].
func DecodeRequest(data []byte) (r Request, ok bool) {
	for len(data) >= HeaderSize {
		kind, size := ParseHeader(data)
		if data = data[HeaderSize:]; size < 0 || size > len(data) {
			return r, false
		}
		switch text := string(data[:size]); kind {
		case 'd':
			r.Dir = text
		case 'a':
			r.Args = append(r.Args, text)
		case 'e':
			r.Env = append(r.Env, text)
		case '0', '1', '2':
			r.Terminals[kind-'0'] = true
		}
		data = data[size:]
	}
	return r, len(data) == 0
}

// The errors of [Resume].
var (
	ErrNotTaken = errors.New("the daemon is not running this command")
	ErrNoAnswer = errors.New("the daemon does not answer")
	ErrLost     = errors.New("the daemon closed the connection")
	ErrOutput   = errors.New("the output cannot be written")
)
