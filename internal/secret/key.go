package secret

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io/fs"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

// The places where the store's key can be.
const (
	KeyInFile    = "file"
	KeyInKeyring = "keyring"
)

const keyBytes = 32

// KeyLocation returns KeyInFile or KeyInKeyring, or "" while nothing is stored.
// It does not touch the keyring.
func (s *Store) KeyLocation() (string, error) {
	data, err := home.Read(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", s.unreadable(err)
	}
	file, err := s.parse(data)
	if err != nil {
		return "", err
	}
	return file.Key, nil
}

// MoveKey puts the key in a file or in the keyring. The old copy goes last, so
// a crash at any point leaves a store that opens.
func (s *Store) MoveKey(ctx context.Context, to string) error {
	to = strings.ToLower(to)
	if to != KeyInFile && to != KeyInKeyring {
		return fault.New(fault.Usage, "the key cannot be kept in %q", to).WithHint("choose file or keyring")
	}
	unlock, err := s.dirs.Lock(ctx, "credential key")
	if err != nil {
		return err
	}
	defer unlock()
	var before envelope
	err = s.rewrite(ctx, to, func(file *envelope, _ *Contents) error {
		before = *file
		return s.placeKey(file, to)
	})
	switch {
	case err != nil || before.Key == to:
		return err
	case before.Key == KeyInFile:
		return home.Remove(s.keyFile())
	case before.Item == s.dirs.State: // a copied profile leaves its original's item alone
		return s.keyring.Delete(before.Item)
	}
	return nil
}

func (s *Store) keyFile() string { return s.dirs.In("credentials.key") }

// create starts a new store. The caller holds s.mu.
func (s *Store) create(location string) (*envelope, *Contents, error) {
	file := &envelope{Version: formatVersion}
	if location == "" && s.keyring.IsDefault() && s.provideKey(file, KeyInKeyring) == nil {
		return file, newContents(), nil
	}
	if location == "" {
		location = KeyInFile
	}
	return file, newContents(), s.provideKey(file, location)
}

// provideKey reuses a key that it finds, which a backup of the store may still need.
func (s *Store) provideKey(file *envelope, location string) error {
	key, err := s.fetchKey(&envelope{Key: location, Item: s.dirs.State})
	if errors.Is(err, errKeyringSilent) {
		return err
	}
	if err != nil {
		key = make([]byte, keyBytes)
		_, _ = rand.Read(key) // never fails
	}
	s.key = key
	return s.placeKey(file, location)
}

func (s *Store) placeKey(file *envelope, location string) error {
	text := hex.EncodeToString(s.key)
	if location == KeyInFile {
		file.Key, file.Item = KeyInFile, ""
		return home.Write(s.keyFile(), []byte(text+"\n"), 0o600)
	}
	file.Key, file.Item = KeyInKeyring, s.dirs.State
	s.keyringErr = nil
	if err := s.keyring.Set(file.Item, text); err != nil {
		return fault.New(fault.Config, "cannot put the key in the OS keyring: %w", err).
			WithHint("unlock the keyring, or keep the key in a file with: toolpost auth store file")
	}
	return nil
}

func (s *Store) fetchKey(file *envelope) ([]byte, error) {
	if file.Key == KeyInKeyring {
		key, err := s.keyFromKeyring(file.Item)
		if err != nil {
			return nil, fault.New(fault.Config, "the key of the credential store is in the OS keyring, which is locked or missing: %w", err).
				WithHint("unlock the keyring, and run `toolpost daemon stop` in case the daemon cannot reach it; for cron and SSH, run this once where it is unlocked: toolpost auth store file")
		}
		return key, nil
	}
	text, err := home.Read(s.keyFile())
	key, err := decodeKey(string(text), err)
	if err != nil {
		return nil, fault.New(fault.Config, "cannot read the key of the credential store: %w", err).
			WithHint("restore %s; to start afresh, move %s away and sign in again", s.keyFile(), s.path)
	}
	return key, nil
}

// keyFromKeyring remembers a failure for a while, or every call would raise an unlock prompt.
func (s *Store) keyFromKeyring(item string) ([]byte, error) {
	const pause = 30 * time.Second
	if s.keyringErr != nil && time.Since(s.keyringAsked) < pause {
		return nil, s.keyringErr
	}
	key, err := decodeKey(s.keyring.Get(item))
	s.keyringErr, s.keyringAsked = err, time.Now()
	return key, err
}

func decodeKey(text string, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	key, err := hex.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != keyBytes {
		return nil, errors.New("the key is damaged")
	}
	return key, nil
}
