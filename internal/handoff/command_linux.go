package handoff

import (
	"errors"
	"sync"
	"syscall"
	"unsafe"
)

// answerSeconds is how long the daemon has to take a command.
const answerSeconds = 10

// command is this process's end of a command that the daemon runs.
type command struct {
	socket  int
	sending sync.Mutex
	buffer  []byte

	taken, wantsInput bool
	status            int
	err               error
}

// Resume sees to its end a command that was handed over, and returns its exit status.
// The command is cancelled when interrupt is closed.
func Resume(interrupt <-chan struct{}) (status int, err error) {
	c := pending
	if pending = nil; c == nil {
		return 0, ErrNotTaken
	}
	defer func() { _ = syscall.Shutdown(c.socket, syscall.SHUT_RDWR) }()
	go func() {
		<-interrupt
		_ = c.send(Interrupt, nil)
	}()
	if c.err == nil && !c.taken && !c.readable(answerSeconds*1000) {
		// From here on the daemon cannot say that it takes the command, and so will not run it.
		_ = syscall.Shutdown(c.socket, syscall.SHUT_RD)
		if c.step(); !c.taken {
			return 0, ErrNoAnswer
		}
	}
	for c.err == nil {
		if c.wantsInput {
			c.wantsInput = false
			go c.passInput()
		}
		if c.step() {
			return c.status, nil
		}
	}
	return 0, c.err
}

// step acts on the next frame, and reports whether that was the command's exit.
func (c *command) step() (exited bool) {
	var header [HeaderSize]byte
	if !c.fill(header[:]) {
		return false
	}
	kind, size := ParseHeader(header[:])
	if size > len(c.buffer) {
		c.buffer = make([]byte, size)
	}
	payload := c.buffer[:size]
	if !c.fill(payload) {
		return false
	}
	switch kind {
	case Taken:
		c.taken = true
	case Returned:
		c.err = ErrNotTaken
	case Output:
		c.print(payload)
	case Errors:
		_ = writeAll(2, payload)
	case WantInput:
		c.wantsInput = true
	case Exit:
		c.status = int(payload[0])
	}
	return kind == Exit
}

func (c *command) print(output []byte) {
	switch err := writeAll(1, output); {
	case err == nil:
	case errors.Is(err, syscall.EPIPE):
		syscall.Exit(128 + int(syscall.SIGPIPE)) // as any program whose reader has left
	default:
		c.err = outputError{err}
	}
}

func (c *command) fill(data []byte) bool {
	for len(data) > 0 {
		n, _ := read(c.socket, data)
		if n <= 0 {
			if c.err = ErrNotTaken; c.taken {
				c.err = ErrLost
			}
			return false
		}
		data = data[n:]
	}
	return true
}

func (c *command) passInput() {
	piece := make([]byte, 256<<10)
	n, _ := read(0, piece)
	_ = c.send(Input, piece[:max(n, 0)]) // the next step learns of a lost connection
}

func (c *command) send(kind Kind, payload []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return writeAll(c.socket, AppendFrame(nil, kind, payload))
}

func (c *command) readable(ms int64) bool { return await(c.socket, pollIn, ms) }

const pollIn, pollOut = 1, 4

// await waits for a descriptor to be ready, for ever if ms is negative.
func await(fd int, events int16, ms int64) bool {
	watched := struct {
		fd              int32
		events, revents int16
	}{fd: int32(fd), events: events}
	var left *syscall.Timespec // the kernel counts it down across interruptions
	if ms >= 0 {
		timeout := syscall.NsecToTimespec(ms * 1e6)
		left = &timeout
	}
	for {
		n, _, errno := syscall.Syscall6(syscall.SYS_PPOLL, uintptr(unsafe.Pointer(&watched)), 1, uintptr(unsafe.Pointer(left)), 0, 0, 0)
		if errno != syscall.EINTR {
			return n > 0
		}
	}
}

// read and writeAll also wait on a standard stream that another program made non-blocking.
func read(fd int, data []byte) (int, error) {
	for {
		n, err := syscall.Read(fd, data)
		if !again(err, fd, pollIn) {
			return n, err
		}
	}
}

func writeAll(fd int, data []byte) error {
	for len(data) > 0 {
		n, err := syscall.Write(fd, data)
		if err != nil && !again(err, fd, pollOut) {
			return err
		}
		data = data[max(n, 0):]
	}
	return nil
}

func again(err error, fd int, events int16) bool {
	return err == syscall.EINTR || err == syscall.EAGAIN && fd <= 2 && await(fd, events, -1) //nolint:errorlint // system calls return a bare Errno
}

// outputError is [ErrOutput] in the words of its cause, such as a full disk.
type outputError struct{ error }

func (outputError) Is(target error) bool { return target == ErrOutput }
