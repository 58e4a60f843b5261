package home

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"time"
)

// Windows refuses to replace or delete a file while any process has it open, and to open one
// while it is being replaced or deleted. A reader or a virus scanner is gone in a moment.
const busyPatience = 2 * time.Second

// Read is [os.ReadFile] for a file that another process may be replacing.
func Read(path string) (data []byte, err error) {
	err = whileBusy(func() error { data, err = os.ReadFile(path); return err })
	return data, err
}

// Open is [os.Open] for a file that another process may be replacing.
func Open(path string) (file *os.File, err error) {
	err = whileBusy(func() error { file, err = os.Open(path); return err })
	return file, err
}

// Stat is [os.Stat] for telling later, by [SameVersion], whether the file has been replaced.
func Stat(path string) (info os.FileInfo, err error) {
	err = whileBusy(func() error { info, err = os.Stat(path); return err })
	// Windows looks up the identity at the first comparison, and would find the replacement's.
	_ = os.SameFile(info, info)
	return info, err
}

// SameVersion reports whether two results of [Stat] show one file, with its size and time unchanged.
func SameVersion(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// Remove is [os.Remove] for a file that another process may be reading.
func Remove(path string) error {
	return whileBusy(func() error { return os.Remove(path) })
}

func rename(from, to string) error {
	return whileBusy(func() error { return os.Rename(from, to) })
}

func isBusy(err error) bool {
	const accessDenied, sharingViolation = syscall.Errno(5), syscall.Errno(32)
	return runtime.GOOS == "windows" && (errors.Is(err, accessDenied) || errors.Is(err, sharingViolation))
}

func whileBusy(try func() error) error {
	const pause = 5 * time.Millisecond
	err := try()
	for waited := time.Duration(0); isBusy(err) && waited < busyPatience; waited += pause {
		time.Sleep(pause)
		err = try()
	}
	return err
}
