package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

const formatVersion = 1

// envelope is the store's file: where the key is, and the contents under AES-256-GCM.
type envelope struct {
	Version int    `json:"version"`
	Key     string `json:"key"` // KeyInFile or KeyInKeyring
	// Item names the keyring entry. It is written down so that a profile can be moved.
	Item string `json:"item,omitzero"`
	// Records lists the keys of the records, for readers that cannot get the key.
	Records []string `json:"records"`
	Sealed  []byte   `json:"sealed"`
}

func (s *Store) parse(data []byte) (*envelope, error) {
	var file envelope
	err := json.Unmarshal(data, &file)
	if file.Version > formatVersion {
		return nil, fault.New(fault.Config, "%s was written by a newer toolpost", s.path).WithHint("upgrade toolpost")
	}
	if err != nil || file.Version < 1 || (file.Key != KeyInFile && file.Key != KeyInKeyring) {
		return nil, s.unreadable(errors.New("the file is damaged"))
	}
	return &file, nil
}

// MayHold reports whether there may be a record under key. It needs no keyring,
// so a locked one fails only those who have something to lose.
func (s *Store) MayHold(key string) bool {
	data, err := home.Read(s.path)
	if err != nil {
		return true
	}
	file, err := s.parse(data)
	return err != nil || slices.Contains(file.Records, key)
}

// unseal decrypts the file and leaves its key in s.key. The caller holds s.mu.
func (s *Store) unseal(data []byte) (*envelope, *Contents, error) {
	file, err := s.parse(data)
	if err != nil {
		return nil, nil, err
	}
	if contents, err := file.open(s.key); err == nil {
		return file, contents, nil
	}
	if s.key, err = s.fetchKey(file); err != nil {
		return nil, nil, err
	}
	contents, err := file.open(s.key)
	if err != nil {
		return nil, nil, s.unreadable(errors.New("the file is damaged, or its key was replaced"))
	}
	return file, contents, nil
}

func (e *envelope) open(key []byte) (*Contents, error) {
	aead, err := newCipher(key)
	if err != nil {
		return nil, err
	}
	plain, err := aead.Open(nil, nil, e.Sealed, nil)
	if err != nil {
		return nil, err
	}
	contents := newContents()
	return contents, json.Unmarshal(plain, contents)
}

func (e *envelope) seal(key []byte, contents *Contents) ([]byte, error) {
	aead, err := newCipher(key)
	if err != nil {
		return nil, err
	}
	plain, err := json.Marshal(contents)
	if err != nil {
		return nil, err
	}
	e.Records = slices.Sorted(maps.Keys(contents.Records))
	e.Sealed = aead.Seal(nil, nil, plain, nil)
	return json.Marshal(e)
}

func newContents() *Contents {
	return &Contents{Secrets: map[string]string{}, Records: map[string]Record{}}
}

func newCipher(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
