// Package token keeps the bearer tokens of the HTTP gateway.
//
// Start with [Open]. Each token is one file that never changes, named by the hash of
// its secret. So the secret is not stored, and whether a token still holds is one stat.
package token

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	formatVersion = 1
	secretPrefix  = "tp_" // for secret scanners
	fileSuffix    = ".json"
	maxName       = 64
	lockName      = "tokens"
	// lease is how long a token that was seen is taken to hold. Revoking one waits that out.
	lease = 10 * time.Millisecond
)

// Token is what the holder of a secret may reach.
type Token struct {
	Name string `json:"name"`
	// Servers, when not nil, are the only ones in reach.
	Servers []string `json:"servers,omitzero"`
	// Workspace is a folder, or "" for the gateway's own.
	Workspace string    `json:"workspace,omitzero"`
	Created   time.Time `json:"created"`

	ID ID `json:"-"`
}

// ID is the hash of a secret. A secret is random, so it needs no salt or stretching.
type ID string

// IDOf returns the ID that a token with this secret has.
func IDOf(secret string) ID {
	sum := sha256.Sum256([]byte(secret))
	return ID(hex.EncodeToString(sum[:]))
}

// Store is the tokens of one profile. Any number of processes may use it at once.
type Store struct {
	dirs   home.Dirs
	folder string

	mu   sync.Mutex
	seen map[ID]time.Time
}

// Owner stands for the token in what it leaves behind. A later token may have the name of one that was revoked.
func (t Token) Owner() string { return fmt.Sprintf("%s#%.12s", t.Name, t.ID) }

// Open returns a profile's store, and reads nothing.
func Open(dirs home.Dirs) *Store {
	return &Store{dirs: dirs, folder: dirs.In("tokens"), seen: map[ID]time.Time{}}
}

func (s *Store) path(id ID) string {
	return s.folder + string(filepath.Separator) + string(id) + fileSuffix
}

// Create stores a token and returns its secret, which cannot be had again.
func (s *Store) Create(ctx context.Context, t Token) (secret string, err error) {
	if !validName(t.Name) {
		return "", fault.New(fault.Usage, "%q cannot be a token's name", t.Name).WithHint("use up to %d letters, digits, dots, dashes and underscores", maxName)
	}
	unlock, err := s.dirs.Lock(ctx, lockName)
	if err != nil {
		return "", err
	}
	defer unlock()
	tokens, err := s.List()
	if err != nil {
		return "", err
	}
	if slices.ContainsFunc(tokens, func(other Token) bool { return other.Name == t.Name }) {
		return "", fault.New(fault.Usage, "there is a token %q already", t.Name).WithHint("choose another name, or run: toolpost token revoke %s", t.Name)
	}
	secret, t.Created = secretPrefix+rand.Text()+rand.Text(), time.Now().UTC().Truncate(time.Second)
	return secret, home.Write(s.path(IDOf(secret)), rawjson.Set(rawjson.Encode(t), "version", rawjson.Int(formatVersion)), 0o600)
}

func validName(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return name != "" && len(name) <= maxName && name[0] != '-' && strings.Trim(name, allowed) == ""
}

// Holds reports whether a token exists. It looks at the disk at most once in a lease.
func (s *Store) Holds(id ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if seen, ok := s.seen[id]; ok && time.Since(seen) < lease {
		return true
	}
	s.seen[id] = time.Now()
	_, err := os.Stat(s.path(id))
	if err != nil {
		delete(s.seen, id)
	}
	return err == nil
}

// Get reads one token. A file that is damaged, or of a later format, grants nothing.
func (s *Store) Get(id ID) (t Token, ok bool) {
	data, err := home.Read(s.path(id))
	if err != nil || rawjson.Decode(data, &t) != nil || !slices.Equal(rawjson.Get(data, "version"), rawjson.Int(formatVersion)) {
		return Token{}, false
	}
	t.ID = id
	return t, validName(t.Name)
}

// List returns all tokens, by name.
func (s *Store) List() ([]Token, error) {
	entries, err := os.ReadDir(s.folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.Failed, "cannot read the tokens: %w", err)
	}
	tokens := []Token{}
	for _, entry := range entries {
		if t, ok := s.Get(ID(strings.TrimSuffix(entry.Name(), fileSuffix))); ok {
			tokens = append(tokens, t)
		}
	}
	slices.SortFunc(tokens, func(a, b Token) int { return strings.Compare(a.Name, b.Name) })
	return tokens, nil
}

// Revoke ends a token. No request that begins afterwards is served.
func (s *Store) Revoke(ctx context.Context, name string) error {
	unlock, err := s.dirs.Lock(ctx, lockName)
	if err != nil {
		return err
	}
	defer unlock()
	tokens, err := s.List()
	if err != nil {
		return err
	}
	var names []string
	for _, t := range tokens {
		if t.Name == name {
			defer time.Sleep(lease)
			return home.Remove(s.path(t.ID))
		}
		names = append(names, t.Name)
	}
	return fault.New(fault.NotFound, "there is no token %q", name).WithHint("see `toolpost token list`").Suggest(name, names)
}
