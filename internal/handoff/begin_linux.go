package handoff

import (
	"syscall"
	"unsafe"
)

// quickMs is how long the daemon is waited for before the program starts up anyway.
const quickMs = 15

// pending is the command that the daemon may still be running when main begins.
var pending *command

func init() {
	c := begin()
	if c == nil {
		return
	}
	for c.err == nil && !c.wantsInput && c.readable(quickMs) {
		if c.step() {
			syscall.Exit(c.status)
		}
	}
	pending = c
}

func begin() *command {
	args := arguments()
	if len(args) == 0 || args[0] != "call" {
		return nil
	}
	dir, err := syscall.Getwd()
	if err != nil {
		return nil
	}
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	patience := syscall.Timeval{Sec: answerSeconds}
	_ = syscall.SetsockoptTimeval(socket, syscall.SOL_SOCKET, syscall.SO_SNDTIMEO, &patience)
	c := &command{socket: socket}
	request := Request{Dir: dir, Args: args, Env: syscall.Environ(), Terminals: [3]bool{isTerminal(0), isTerminal(1), isTerminal(2)}}
	address := &syscall.SockaddrUnix{Name: likelyFolder() + "/" + SocketName()}
	if syscall.Connect(socket, address) != nil || !sameUser(socket) || c.send(Command, request.Encode()) != nil {
		_ = syscall.Close(socket)
		return nil
	}
	return c
}

// SocketName names the socket on which this build's daemon takes commands, or is "".
func SocketName() string {
	var program syscall.Stat_t
	if syscall.Stat("/proc/self/exe", &program) != nil {
		return ""
	}
	name := []byte("call-")
	for identity := uint64(program.Mtim.Nano()) ^ uint64(program.Size)<<32; identity > 0; identity >>= 4 {
		name = append(name, "0123456789abcdef"[identity&15])
	}
	return string(name)
}

// likelyFolder is where a profile's sockets usually are. A wrong guess only costs
// the shortcut, since the daemon checks that the profile is its own.
func likelyFolder() string {
	if profile, _ := syscall.Getenv("TOOLPOST_HOME"); profile != "" {
		return profile + "/state/run"
	}
	if state, _ := syscall.Getenv("XDG_STATE_HOME"); state != "" {
		return state + "/toolpost/run"
	}
	home, _ := syscall.Getenv("HOME")
	return home + "/.local/state/toolpost/run"
}

func sameUser(socket int) bool {
	peer, err := syscall.GetsockoptUcred(socket, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	return err == nil && int(peer.Uid) == syscall.Geteuid()
}

func isTerminal(fd uintptr) bool {
	var settings syscall.Termios
	_, _, errno := syscall.Syscall(syscall.SYS_IOCTL, fd, syscall.TCGETS, uintptr(unsafe.Pointer(&settings)))
	return errno == 0
}

// arguments returns what os.Args will hold after the program's name, or nil.
func arguments() (args []string) {
	file, err := syscall.Open("/proc/self/cmdline", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = syscall.Close(file) }()
	var line []byte
	for piece := make([]byte, 4<<10); ; {
		n, err := read(file, piece)
		if err != nil {
			return nil
		}
		if line = append(line, piece[:n]...); n == 0 {
			break
		}
	}
	start := 0
	for i, b := range line {
		if b == 0 {
			args, start = append(args, string(line[start:i])), i+1
		}
	}
	return args[min(1, len(args)):]
}
