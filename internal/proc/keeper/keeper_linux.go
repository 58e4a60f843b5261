package keeper

import (
	"syscall"
	"unsafe"
)

// prepare makes orphaned descendants this process's children, so that none can
// slip away, and returns the server's attributes.
func prepare() *syscall.SysProcAttr {
	const setChildSubreaper = 36
	name := []byte(Name + "\x00")
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, setChildSubreaper, 1, 0)
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_NAME, uintptr(unsafe.Pointer(&name[0])), 0)
	// Pdeathsig follows the forking thread, which during init is the main one.
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// ignoreSignals is signal.Ignore without the import of os.
func ignoreSignals() {
	const ignore, maskSize = 1, 8
	action := [8]uintptr{ignore} // struct sigaction starts with the handler
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM} {
		_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, maskSize, 0, 0)
	}
}

func pause(milliseconds int64) {
	left := syscall.NsecToTimespec(milliseconds * 1e6)
	for interrupted(syscall.Nanosleep(&left, &left)) {
	}
}

// signalAll looks the descendants up afresh, so it never signals a remembered id
// that another process has since taken.
func signalAll(_ int, signal syscall.Signal) {
	for _, pid := range Descendants(syscall.Getpid()) {
		_ = syscall.Kill(pid, signal)
	}
}

// awaitGroup has nothing to wait for: a subreaper with no child has no descendant.
func awaitGroup(int) {}

// Descendants lists the processes below root, parents first.
func Descendants(root int) []int {
	children := map[int][]int{}
	for _, name := range processNames() {
		parent := parentOf(name)
		children[parent] = append(children[parent], leadingNumber([]byte(name)))
	}
	tree := []int{root}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i]]...)
		delete(children, tree[i])
	}
	return tree[1:]
}

func processNames() (processes []string) {
	dir, err := syscall.Open("/proc", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer syscall.Close(dir)
	entries := make([]byte, 8192)
	for {
		n, _ := syscall.ReadDirent(dir, entries)
		if n <= 0 {
			return processes
		}
		_, _, names := syscall.ParseDirent(entries[:n], -1, nil)
		for _, name := range names {
			if leadingNumber([]byte(name)) > 0 {
				processes = append(processes, name)
			}
		}
	}
}

// parentOf reads "pid (name) S parent …", where the name may hold anything.
// It returns 0 for a process that has gone.
func parentOf(process string) int {
	fd, err := syscall.Open("/proc/"+process+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0
	}
	defer syscall.Close(fd)
	var stat [128]byte
	for i := read(fd, stat[:]) - len(") S "); i >= 0; i-- {
		if stat[i] == ')' {
			return leadingNumber(stat[i+len(") S "):])
		}
	}
	return 0
}

func leadingNumber(text []byte) (n int) {
	for _, c := range text {
		if c < '0' || c > '9' {
			break
		}
		n = n*10 + int(c-'0')
	}
	return n
}
