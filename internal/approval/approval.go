// Package approval stores what people have said about calls that needed asking.
//
// Start with [Open]. The inbox holds calls for which nobody could be asked; an
// answer there is good for one identical call by the same session. A grant is a
// remembered "always". Each is a file of its own, so every process sees a change
// at once and the usual answer, "there is none", costs one failed open.
//
// Nothing here runs a call or decides that one needs asking.
package approval

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	formatVersion = 1
	idBytes       = 6
)

// Request is a call that needs a person's consent.
type Request struct {
	Session    string        `json:"session"`
	Server     string        `json:"server"`
	Tool       string        `json:"tool"`
	Subject    string        `json:"subject,omitzero"`   // the host, for web tools
	Definition string        `json:"definition"`         // a digest of the tool
	Arguments  rawjson.Value `json:"arguments,omitzero"` // redacted, for display
	Digest     string        `json:"digest"`             // of the exact arguments
	// Earlier lists the subjects that the same call has been approved for, once, on its way to this one.
	Earlier []string `json:"earlier,omitzero"`
	// OnceOnly says that a policy.ask rule covers the tool, which no grant would outrank.
	OnceOnly bool `json:"onceOnly,omitzero"`
}

// Store is the inbox and the grants of one profile. It is safe for concurrent
// use, by several processes too.
type Store struct {
	dirs   home.Dirs
	inbox  folder[Entry]
	grants folder[Grant]
}

// Open touches no file.
func Open(dirs home.Dirs) *Store {
	return &Store{
		dirs:   dirs,
		inbox:  folder[Entry]{dirs.In("approvals", "inbox")},
		grants: folder[Grant]{dirs.In("approvals", "always")},
	}
}

// makeID is short enough to type, so it only finds a file: the fields inside decide.
func makeID(fields ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", fields))
	return hex.EncodeToString(sum[:idBytes])
}

func isID(id string) bool {
	raw, err := hex.DecodeString(id)
	return err == nil && len(raw) == idBytes
}

// folder keeps each item in a JSON file named by its id.
type folder[T any] struct{ dir string }

func (f folder[T]) path(id string) string { return filepath.Join(f.dir, id+".json") }

// read returns nil for an item that is missing or damaged: either way nothing is granted.
func (f folder[T]) read(id string) (*T, error) {
	if !isID(id) {
		return nil, nil
	}
	data, err := home.Read(f.path(id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var header struct {
		Version int `json:"version"`
	}
	if rawjson.Decode(data, &header) == nil && header.Version > formatVersion {
		return nil, fault.New(fault.Config, "%s was written by a newer toolpost", f.path(id)).WithHint("upgrade toolpost")
	}
	var item T
	if header.Version == formatVersion && rawjson.Decode(data, &item) == nil {
		return &item, nil
	}
	return nil, nil
}

func (f folder[T]) write(id string, item T) error {
	return home.Write(f.path(id), rawjson.Set(rawjson.Encode(item), "version", rawjson.Int(formatVersion)), 0o600)
}

func (f folder[T]) remove(id string) error { return home.Remove(f.path(id)) }

func (f folder[T]) all() ([]T, error) {
	files, err := os.ReadDir(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	items := []T{}
	for _, file := range files {
		item, err := f.read(strings.TrimSuffix(file.Name(), ".json"))
		if err != nil {
			return nil, err
		}
		if item != nil {
			items = append(items, *item)
		}
	}
	return items, nil
}
