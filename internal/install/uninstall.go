package install

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"github.com/toolpost/toolpost/internal/home"
)

// Uninstall takes toolpost's entry out of a host's file and puts back the servers
// that Install moved. A file that nobody has changed since is restored byte for byte.
func Uninstall(ctx context.Context, opts Options) (Report, error) {
	t, err := findTarget(opts)
	if err != nil {
		return Report{}, err
	}
	report := Report{Client: t.name, File: t.path}
	r, err := loadRecord(t.recordFile())
	if err != nil || r == nil && !exists(t.path) {
		return report, err
	}
	if r == nil {
		r = &record{} // somebody wrote the entry by hand
	}
	var untouched bool
	err = t.dirs.Update(ctx, t.path, 0o600, func(old []byte) (data []byte, err error) {
		untouched = r.Written == digest(old)
		if data, err = t.undo(old, r, &report); err != nil {
			return nil, err
		}
		if original, err := os.ReadFile(t.original()); err == nil && untouched && !r.Created {
			data = original
		}
		if report.Changed = !bytes.Equal(data, old); report.Changed {
			report.Backup = t.previous()
			err = home.Write(report.Backup, old, 0o600)
		}
		return data, err
	})
	if err == nil && untouched && r.Created {
		err = os.Remove(t.path)
	}
	if err == nil {
		err = os.Remove(t.recordFile())
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return report, err
}

func (t target) undo(old []byte, r *record, report *Report) ([]byte, error) {
	t, doc, err := t.open(old)
	if err != nil {
		return nil, err
	}
	if _, err := t.ownEntry(doc); err != nil {
		return nil, err
	}
	for i, moved := range r.Moved {
		name := moved.Place[len(moved.Place)-1]
		movedAgain := slices.ContainsFunc(r.Moved[i+1:], func(later movedEntry) bool { return slices.Equal(later.Place, moved.Place) })
		switch now := doc.root.At(moved.Place...); {
		case movedAgain || sameValue(now, moved.Entry):
		case now != nil:
			report.note("%s was not put back, as the file has another server of that name now", name)
		default:
			if err := doc.set(moved.Place, moved.Entry, t.listed); err != nil {
				return nil, err
			}
			report.Restored = append(report.Restored, name)
		}
	}
	if len(report.Restored) > 0 {
		report.note("toolpost keeps its own copy of each server; `toolpost remove NAME` deletes one")
	}
	err = doc.set(t.entryPath(), nil, t.listed)
	return doc.data, err
}
