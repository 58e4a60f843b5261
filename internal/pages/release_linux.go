package pages

import "syscall"

// Release unmaps the program's code and constants. What is needed again comes back from the page cache.
func Release() {
	file, err := syscall.Open("/proc/self/smaps", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer func() { _ = syscall.Close(file) }()
	// The program is mapped first, and the kernel walks only as far as is read.
	text := make([]byte, 4096)
	n, _ := syscall.Read(file, text)
	for _, m := range clean(string(text[:max(n, 0)])) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, m.start, m.end-m.start, syscall.MADV_DONTNEED)
	}
}

type mapping struct{ start, end uintptr }

// clean returns the mappings in smaps that cannot be written and have no pages of their
// own. One that has, from relocation or a debugger, would lose them.
func clean(smaps string) (found []mapping) {
	var current mapping
	for smaps != "" {
		var line string
		line, smaps = cut(smaps, '\n')
		switch name, rest := cut(line, ' '); {
		case name == "Anonymous:":
			if current.end > current.start && len(rest) >= 5 && rest[len(rest)-5:] == " 0 kB" {
				found = append(found, current)
			}
			current = mapping{}
		case name != "" && name[len(name)-1] != ':':
			start, end := cut(name, '-')
			mode, _ := cut(rest, ' ')
			if current = (mapping{hex(start), hex(end)}); mode != "r--p" && mode != "r-xp" {
				current = mapping{}
			}
		}
	}
	return found
}

func cut(text string, at byte) (before, after string) {
	for i := range len(text) {
		if text[i] == at {
			return text[:i], text[i+1:]
		}
	}
	return text, ""
}

func hex(digits string) (n uintptr) {
	for _, digit := range []byte(digits) {
		if digit >= 'a' {
			digit -= 'a' - '9' - 1
		}
		n = n<<4 | uintptr(digit-'0')
	}
	return n
}
