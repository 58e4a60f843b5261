// Package result fits tool results into a model's context.
//
// Start with [NewStore]. [Store.Shape] shortens a result and saves what it
// leaves out under a handle, which [Store.Read] pages, greps or runs jq on.
// Results must be redacted before they come here.
package result

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/protocol"
)

// Bounds on the saved results of all sessions together. The oldest go first.
const (
	maxSavedBytes = 512 << 20
	maxSavedFiles = 1000
	maxSavedAge   = 7 * 24 * time.Hour // for those of a process that was killed
)

// Store holds the saved results of one session. It is safe for concurrent use.
type Store struct {
	dir       string
	maxBytes  int64
	queryTime time.Duration

	mu    sync.Mutex
	files map[string]bool // this session's, by name; nil once closed
}

// NewStore returns an empty store, which touches the disk only when it saves.
func NewStore(dirs home.Dirs) *Store {
	return &Store{dir: dirs.In("results", "v1"), maxBytes: maxSavedBytes, queryTime: maxQueryTime, files: map[string]bool{}}
}

// Close removes the session's files.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for name := range s.files {
		if err := os.Remove(filepath.Join(s.dir, name)); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	s.files = nil
	return errors.Join(errs...)
}

// save keeps text and returns its handle.
func (s *Store) save(text string) (handle string, err error) {
	handle = "r_" + strings.ToLower(rand.Text()[:10])
	path := filepath.Join(s.dir, handle)
	s.makeRoom(len(text))
	if err := home.WriteCache(path, []byte(text)); err != nil {
		return "", err
	}
	return handle, s.own(path)
}

func (s *Store) saveBlock(block protocol.Block) (path string, err error) {
	s.makeRoom(len(block.Data))
	if path, err = SaveBlock(s.dir, block); err != nil {
		return "", err
	}
	return path, s.own(path)
}

func (s *Store) own(path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files == nil {
		return errors.Join(errors.New("the session has ended"), os.Remove(path))
	}
	if len(s.files) >= 2*maxSavedFiles { // at least half have made room for others
		maps.DeleteFunc(s.files, func(name string, _ bool) bool {
			_, err := os.Stat(filepath.Join(s.dir, name))
			return errors.Is(err, fs.ErrNotExist)
		})
	}
	s.files[filepath.Base(path)] = true
	return nil
}

func (s *Store) load(handle string) ([]byte, error) {
	s.mu.Lock()
	owned := s.files[handle]
	s.mu.Unlock()
	if !owned {
		return nil, fault.New(fault.NotFound, "this session has no saved result %.40q", handle).
			WithHint("copy the handle from the shortened result; handles end with their session")
	}
	text, err := os.ReadFile(filepath.Join(s.dir, handle))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.NotFound, "the saved result %s was removed to make room for newer ones", handle).
			WithHint("call the tool again, if that is safe")
	}
	return text, err
}

// makeRoom removes old files of any session. It takes no lock and ignores
// failures: at worst two processes remove the same file.
func (s *Store) makeRoom(size int) {
	entries, _ := os.ReadDir(s.dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	total := int64(size)
	for i, file := range files {
		if total += file.Size(); total > s.maxBytes || i+1 >= maxSavedFiles || time.Since(file.ModTime()) > maxSavedAge {
			_ = os.Remove(filepath.Join(s.dir, file.Name()))
		}
	}
}
