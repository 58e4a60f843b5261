package install

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/toolpost/toolpost/internal/home"
)

// Uninstall takes toolpost's entry out of a host's file and puts back the servers
// that Install moved. A file that nobody has changed since is restored byte for byte.
// The backups go too, as they may hold credentials.
func Uninstall(ctx context.Context, opts Options) (Report, error) {
	t, err := findTarget(opts)
	if err != nil {
		return Report{}, err
	}
	report := Report{Client: t.name, File: t.path}
	r, err := loadRecord(t.recordFile())
	if err != nil {
		return report, err
	}
	if r == nil {
		r = &record{} // somebody may have written the entry by hand
	}
	var untouched bool
	if exists(t.path) || len(r.Moved) > 0 {
		err = t.dirs.Update(ctx, t.path, 0o600, func(old []byte) (data []byte, err error) {
			untouched = r.Written == digest(old)
			if data, err = t.undo(old, r, &report); err != nil {
				return nil, err
			}
			if original, err := os.ReadFile(t.original()); err == nil && untouched && !r.Created {
				data = original
			}
			report.Changed = !bytes.Equal(data, old)
			return data, nil
		})
	}
	if err == nil && untouched && r.Created {
		err = home.Remove(t.path)
	}
	if err != nil {
		return report, err
	}
	for folder, n := filepath.Dir(t.path), r.Folders; n > 0; folder, n = filepath.Dir(folder), n-1 {
		_ = syscall.Rmdir(folder) // one that is in use stays
	}
	if !untouched && t.needsOriginal(r) {
		report.Backup = t.original()
		report.note("the servers are back without their comments, so the backup is kept; delete it when you are done with it")
		return report, home.Remove(t.recordFile())
	}
	return report, os.RemoveAll(t.stored(""))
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
