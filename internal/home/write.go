package home

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/toolpost/toolpost/internal/fault"
)

// Write replaces a file atomically and durably. It writes through a symbolic
// link, and an existing file keeps its mode; a new one gets perm.
func Write(path string, data []byte, perm fs.FileMode) error {
	path = followLinks(path)
	if info, err := os.Stat(path); err == nil {
		perm = info.Mode().Perm()
	}
	return replace(path, data, perm, true)
}

// WriteCache replaces a private file atomically without waiting for the disk.
// After a power cut the file may be empty, so readers must be able to do without it.
func WriteCache(path string, data []byte) error { return replace(path, data, 0o600, false) }

// tempSuffix is on no other program's files, so these can be removed from any folder.
const tempSuffix = ".toolpost-tmp"

// unwritten names the file that was meant, and not the temporary one.
func unwritten(path string, err error) error {
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		err = cause
	}
	return fault.New(fault.Failed, "cannot write %s: %w", path, err).WithHint("check the free space and permissions of %s", filepath.Dir(path))
}

// sweepTemps removes what killed writers left in a folder.
func sweepTemps(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), tempSuffix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > time.Minute { // a newer one's writer may be alive
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

func replace(path string, data []byte, perm fs.FileMode, durable bool) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return unwritten(path, err)
	}
	sweepTemps(dir)
	temp, err := os.CreateTemp(dir, "."+filepath.Base(path)+".*"+tempSuffix)
	if err != nil {
		return unwritten(path, err)
	}
	_, err = temp.Write(data)
	if err == nil && perm != 0o600 {
		err = temp.Chmod(perm)
	}
	if err == nil && durable {
		err = temp.Sync()
	}
	if err = errors.Join(err, temp.Close()); err == nil {
		err = rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name())
		return unwritten(path, err)
	}
	if !durable {
		return nil
	}
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync() // Windows cannot sync a folder
		_ = folder.Close()
	}
	return nil
}

// followLinks resolves a path even when the file at its end does not exist yet.
func followLinks(path string) string {
	const maxLinks = 40
	for range maxLinks {
		if dir, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(dir, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return path
}

// Lock takes the lock called name, across processes and goroutines. The lock
// file lives in the state folder, so that none is left in a user's project.
func (d Dirs) Lock(ctx context.Context, name string) (unlock func(), err error) {
	if err := os.MkdirAll(d.In("locks"), 0o700); err != nil {
		return nil, unwritten(d.In("locks"), err)
	}
	sum := sha256.Sum256([]byte(name))
	lock := flock.New(d.In("locks", hex.EncodeToString(sum[:8])))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", name, err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Update reads a file, changes it and writes it back under a lock. A missing
// file reads as nil, and an unchanged one is not written.
func (d Dirs) Update(ctx context.Context, path string, perm fs.FileMode, change func(old []byte) ([]byte, error)) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return unwritten(path, err)
	}
	unlock, err := d.Lock(ctx, followLinks(path))
	if err != nil {
		return err
	}
	defer unlock()
	old, err := Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	changed, err := change(old)
	if err != nil || bytes.Equal(changed, old) {
		return err
	}
	return Write(path, changed, perm)
}
