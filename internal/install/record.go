package install

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpost/toolpost/internal/dialect/tree"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

const recordVersion = 1

// record is what Uninstall needs to know about one file. Like the backups it is
// private and stays in the state folder, as a host's file may hold credentials.
type record struct {
	Version int    `json:"version"`
	Client  string `json:"client"`
	File    string `json:"file"`
	Project bool   `json:"project,omitzero"`
	// Written is the digest of the file as Install left it. It is "" once the
	// original can no longer be put back whole without losing somebody's edit.
	Written string       `json:"written,omitzero"`
	Created bool         `json:"created,omitzero"` // there was no file before
	Folders int          `json:"folders,omitzero"` // how many of those above the file were made for it
	Moved   []movedEntry `json:"moved,omitzero"`
}

// movedEntry is a server that was taken out of the host's file.
type movedEntry struct {
	Place []string   `json:"place"`
	Entry *tree.Node `json:"entry"`
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// stored returns the path of something that is kept about the target's file.
func (t target) stored(name string) string {
	return t.dirs.In("installs", t.name+"-"+digest([]byte(t.path))[:12], name)
}

func (t target) recordFile() string { return t.stored("record.json") }

// original is the backup. previous is a later one, for when the original must stay.
func (t target) original() string { return t.stored("original" + filepath.Ext(t.path)) }
func (t target) previous() string { return t.stored("previous" + filepath.Ext(t.path)) }

// loadRecord returns nil when there is none.
func loadRecord(path string) (*record, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var r record
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	switch {
	case r.Version > recordVersion:
		return nil, fault.New(fault.Config, "%s was written by a newer toolpost", path).WithHint("upgrade toolpost")
	case err != nil:
		return nil, fault.New(fault.Config, "cannot read %s: %w", path, err).WithHint("delete it; the backups beside it still hold the host's file")
	}
	return &r, nil
}

// remember records a change and backs the file up, before the change is made.
func (t target) remember(before, after []byte, installed bool, moved []movedEntry) (backup string, err error) {
	r, err := loadRecord(t.recordFile())
	if err != nil {
		return "", err
	}
	whole := r != nil && r.Written == digest(before)
	if !whole {
		if backup, err = t.backUp(before, r); err != nil {
			return "", err
		}
	} else if exists(t.original()) {
		backup = t.original()
	}
	if r == nil || !installed && len(r.Moved) == 0 {
		r = &record{Version: recordVersion, Client: t.name, File: t.path, Project: t.project, Created: !exists(t.path), Folders: t.newFolders}
		whole = !installed
	}
	if r.Written, r.Moved = "", append(r.Moved, moved...); whole {
		r.Written = digest(after)
	}
	data, err := json.Marshal(r)
	if err != nil {
		return "", err
	}
	return backup, home.Write(t.recordFile(), data, 0o600)
}

// backUp replaces the backup, so that a credential which has left the host's file does not stay here.
func (t target) backUp(data []byte, r *record) (path string, err error) {
	if path = t.previous(); !t.needsOriginal(r) {
		path = t.original()
		if err := errors.Join(os.RemoveAll(t.original()), os.RemoveAll(t.previous())); err != nil {
			return "", err
		}
	}
	if !exists(t.path) {
		return "", nil
	}
	return path, home.Write(path, data, 0o600)
}

// needsOriginal reports whether that backup may hold the only copy of a moved server's comments.
func (t target) needsOriginal(r *record) bool {
	data, err := os.ReadFile(t.original())
	switch {
	case err != nil || r == nil || len(r.Moved) == 0:
		return false
	case formatOf(t.path) == tree.JSON:
		return !jsontext.Value(data).IsValid()
	default:
		return bytes.Contains(data, []byte("#"))
	}
}
