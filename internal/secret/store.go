// Package secret keeps credentials encrypted on disk, and out of everything else.
//
// Start with [Open] for the [Store], which all of a profile's processes share,
// and with [Redactor], which masks known credentials in text and JSON.
package secret

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

// Store is a profile's encrypted credentials. It is safe for concurrent use,
// and sees what other processes write.
type Store struct {
	dirs    home.Dirs
	path    string
	keyring keyring

	mu       sync.Mutex
	key      []byte // remembered, as asking a keyring takes milliseconds
	contents *Contents
	sealed   []byte      // the file that contents came from
	stamp    fs.FileInfo // that file's identity, once it is old enough to rely on

	keyringErr   error
	keyringAsked time.Time
	locked       atomic.Pointer[lockedFile] // read without mu, which is held while the keyring prompts
}

// Contents is everything in the store.
type Contents struct {
	Secrets map[string]string `json:"secrets"`
	Records map[string]Record `json:"records"`
}

// Record is a value that another package keeps in the store.
type Record struct {
	Data jsontext.Value `json:"data"`
	// Secrets repeats the parts of Data that must be masked.
	Secrets []string `json:"secrets"`
}

var noContents Contents

// Open returns the store of a profile. It does no I/O.
func Open(dirs home.Dirs, env environ.Env) *Store {
	return &Store{dirs: dirs, path: dirs.In("credentials.json"), keyring: systemKeyring{env.Home()}}
}

// Get returns a named secret, or a fault.NotFound.
func (s *Store) Get(name string) (string, error) {
	contents, err := s.Load()
	if err != nil {
		return "", err
	}
	value, ok := contents.Secrets[name]
	if !ok {
		return "", fault.New(fault.NotFound, "there is no secret %q", name).WithHint("run: toolpost secret set %s", name)
	}
	return value, nil
}

// Names lists the named secrets in order.
func (s *Store) Names() ([]string, error) {
	contents, err := s.Load()
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(contents.Secrets)), nil
}

// Set stores a named secret.
func (s *Store) Set(ctx context.Context, name, value string) error {
	if err := cmp.Or(CheckName(name), CheckValue(value)); err != nil {
		return err
	}
	return s.Update(ctx, func(c *Contents) error {
		c.Secrets[name] = value
		return nil
	})
}

// CheckName refuses what cannot name a secret. The error does not repeat it, as it may be NAME=VALUE.
func CheckName(name string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("_-.", r) }) {
		return fault.New(fault.Usage, "the name of a secret has only letters, digits, '_', '-' and '.'").
			WithHint("give the name alone, and the value at the prompt or on stdin")
	}
	return nil
}

// CheckValue refuses what cannot be meant as a credential.
func CheckValue(value string) error {
	const maxBytes = 1 << 20
	switch {
	case value == "":
		return fault.New(fault.Usage, "the value is empty").WithHint("type it at the prompt, or pipe it to stdin")
	case len(value) > maxBytes:
		return fault.New(fault.Limit, "the value is larger than 1 MiB").WithHint("keep it in a file and use ${file:PATH}")
	case strings.ToValidUTF8(value, "") != value || strings.ContainsRune(value, 0):
		return fault.New(fault.Usage, "the value is not UTF-8 text").WithHint("save it as UTF-8, or encode it with base64")
	case HasMask([]byte(value)):
		return fault.New(fault.Usage, "the value holds %s, which stands in for a credential", Mask).WithHint("give the credential itself")
	}
	return nil
}

// Remove deletes a named secret. A missing one is a fault.NotFound.
func (s *Store) Remove(ctx context.Context, name string) error {
	names, err := s.Names()
	if err != nil {
		return err
	}
	if !slices.Contains(names, name) {
		return fault.New(fault.NotFound, "there is no secret %q", name).WithHint("run: toolpost secret list").Suggest(name, names)
	}
	return s.Update(ctx, func(c *Contents) error {
		delete(c.Secrets, name)
		return nil
	})
}

// Teach makes r mask every stored secret and token. While the store is
// unchanged it costs one stat.
func (s *Store) Teach(r *Redactor) error {
	contents, err := s.Peek()
	if err == nil {
		r.follow(contents)
	}
	return err
}

// lockedFile is a version of the store whose key the keyring did not give.
type lockedFile struct {
	info fs.FileInfo
	err  error
}

// Peek is [Store.Load] for those who can do without. Once the keyring has failed, it
// neither raises another unlock prompt nor waits for one, until the store is written or loaded.
func (s *Store) Peek() (*Contents, error) {
	if locked := s.locked.Load(); locked != nil {
		if info, err := home.Stat(s.path); err == nil && home.SameVersion(info, locked.info) {
			return nil, locked.err
		}
	}
	return s.Load()
}

// Load returns the current contents, which must not be changed. Until some
// process writes the store, it returns the same pointer and costs one stat.
func (s *Store) Load() (*Contents, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := home.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return &noContents, nil
	}
	if err != nil {
		return nil, s.unreadable(err)
	}
	if s.stamp != nil && home.SameVersion(info, s.stamp) {
		return s.contents, nil
	}
	data, err := home.Read(s.path)
	if err != nil {
		return nil, s.unreadable(err)
	}
	if s.contents == nil || !slices.Equal(data, s.sealed) {
		_, contents, err := s.unseal(data)
		if err != nil {
			if s.keyringErr != nil {
				s.locked.Store(&lockedFile{info, err})
			}
			return nil, err
		}
		s.contents, s.sealed = contents, data
	}
	s.locked.Store(nil)
	// Two writes within one tick of the file system's clock can leave the same
	// inode, time and size, so a young file is compared by content.
	const tick = 2 * time.Second
	if s.stamp = info; time.Since(info.ModTime()) < tick {
		s.stamp = nil
	}
	return s.contents, nil
}

// Update changes the contents under a lock that other processes respect. It
// always writes, so success also proves that the store can be written.
func (s *Store) Update(ctx context.Context, change func(*Contents) error) error {
	return s.rewrite(ctx, "", func(_ *envelope, c *Contents) error { return change(c) })
}

// rewrite lets change edit the file. If there is none yet, its key goes to
// location, or to the best place when that is empty.
func (s *Store) rewrite(ctx context.Context, location string, change func(*envelope, *Contents) error) error {
	err := s.dirs.Update(ctx, s.path, 0o600, func(old []byte) ([]byte, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var file *envelope
		var contents *Contents
		var err error
		if old == nil {
			file, contents, err = s.create(location)
		} else {
			file, contents, err = s.unseal(old)
		}
		if err != nil {
			return nil, err
		}
		if err := change(file, contents); err != nil {
			return nil, err
		}
		return file.seal(s.key, contents)
	})
	if _, known := errors.AsType[*fault.Error](err); err == nil || known || ctx.Err() != nil {
		return err
	}
	return fault.New(fault.Failed, "cannot save credentials: %w", err).WithHint("check the free space and permissions of %s", s.dirs.State)
}

func (s *Store) unreadable(err error) error {
	return fault.New(fault.Config, "cannot read the credential store %s: %w", s.path, err).
		WithHint("check its permissions or restore it from a backup; to start afresh, move it away and sign in again")
}
