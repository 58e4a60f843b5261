package config

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/home"
)

const maxFileBytes = 8 << 20

var (
	errTooLarge   = errors.New("too large")
	errNotRegular = errors.New("not a regular file")
)

func readLimited(path string, limit int64) ([]byte, error) {
	file, err := home.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(data)) > limit {
		return nil, errTooLarge
	}
	return data, err
}

// IsDescriptor reports whether a path names one of this process's open files, as a
// shell's <(…) does. To another process it would mean something else.
func IsDescriptor(path string) bool {
	return path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/fd/")
}

// descriptors holds what each descriptor gave, since a pipe can be read only once.
var descriptors sync.Map

func readDescriptor(path string, limit int64) ([]byte, error) {
	read, _ := descriptors.LoadOrStore(path, sync.OnceValues(func() ([]byte, error) { return readLimited(path, limit) }))
	data, err := read.(func() ([]byte, error))()
	return bytes.Clone(data), err
}

// readRegular is for files that come with a project: opening a pipe would hang.
func readRegular(path string, limit int64) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errNotRegular
	}
	return readLimited(path, limit)
}

// clockTick is the coarsest step of a file system's modification times (FAT's).
const clockTick = 2 * time.Second

// stamp is the state of a file just before it was read.
type stamp struct {
	path string
	info fs.FileInfo // nil when it was missing
	// recent is the content of a file so new that another write could get the same time.
	recent []byte
}

type reader func(path string, limit int64) ([]byte, error)

// read reads a file and notes its state for [Config.Changed].
func (c *Config) read(path string, read reader) ([]byte, error) {
	if IsDescriptor(path) {
		return readDescriptor(path, maxFileBytes)
	}
	s, now := stamp{path: path}, time.Now()
	s.info, _ = home.Stat(path) // the read reports what is wrong
	data, err := read(path, maxFileBytes)
	if s.info != nil && now.Sub(s.info.ModTime()) < clockTick {
		s.recent = data
	}
	c.stamps = append(c.stamps, s)
	return data, err
}

// Changed reports whether loading again would read anything different. It is
// cheap enough to poll, and safe for concurrent use.
func (c *Config) Changed() bool {
	return slices.ContainsFunc(c.stamps, stamp.changed) || locate(c.Source.Dir) != c.place
}

func (s stamp) changed() bool {
	info, err := home.Stat(s.path)
	switch {
	case err != nil || s.info == nil:
		return (err != nil) != (s.info == nil)
	case !info.Mode().IsRegular() && !s.info.Mode().IsRegular():
		return false // a pipe can be read only once
	case !home.SameVersion(info, s.info), info.Mode() != s.info.Mode():
		return true
	case s.recent == nil:
		return false
	}
	data, _ := readLimited(s.path, maxFileBytes)
	return !bytes.Equal(data, s.recent)
}
