// Package linelog is a bounded log of JSON lines that many processes append to.
//
// Start with [Folder]. A log is a folder of numbered segments. A full segment is
// never renamed: writers move on to the next number and delete the oldest. That
// needs no lock, works on Windows, and keeps a reader's position valid.
//
// Every line is a flat JSON object that begins with [BeginLine], which is how a
// reader finds it again behind the stump of a torn one.
package linelog

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// extension carries the format's version, so files of another are never touched.
const extension = ".v1.jsonl"

// Folder says where a log is and how large it may grow.
type Folder struct {
	Dir          string
	SegmentBytes int64
	Segments     int
}

// Path names a segment's file. A file whose name is this plus a suffix is deleted with it.
func (f Folder) Path(segment int) string {
	return filepath.Join(f.Dir, fmt.Sprintf("%08d%s", segment, extension))
}

// List returns the numbers of the segments, oldest first.
func (f Folder) List() ([]int, error) {
	var segments []int
	err := f.eachFile(func(segment int, name string) {
		if strings.HasSuffix(name, extension) {
			segments = append(segments, segment)
		}
	})
	return segments, err
}

func (f Folder) eachFile(visit func(segment int, name string)) error {
	files, err := os.ReadDir(f.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		number, _, found := strings.Cut(file.Name(), extension)
		if segment, err := strconv.Atoi(number); found && err == nil {
			visit(segment, file.Name())
		}
	}
	return err
}

// prune deletes what is too old now that newest exists. What cannot be deleted, as
// a file that is open on Windows, goes at a later turn.
func (f Folder) prune(newest int) {
	_ = f.eachFile(func(segment int, name string) {
		if segment <= newest-f.Segments {
			_ = os.Remove(filepath.Join(f.Dir, name))
		}
	})
}
