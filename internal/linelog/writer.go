package linelog

import (
	"os"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A writer cannot see what other processes append, so it looks at its segment
// again after this long, and after writing this share of a segment.
const (
	checkInterval    = 100 * time.Millisecond
	checksPerSegment = 32
)

// Writer appends to a Folder. Its user must not let calls overlap.
type Writer struct {
	Folder Folder
	// Filled, if set, is told the end of each full segment from which this writer starts the next.
	Filled func(end Position)

	file      *os.File
	checked   time.Time
	unchecked int64 // bytes written since then
}

// Write appends whole lines with one system call, and does not wait for the disk.
func (w *Writer) Write(now time.Time, lines []byte) error {
	if w.file == nil || now.Sub(w.checked) > checkInterval || w.unchecked > w.Folder.SegmentBytes/checksPerSegment {
		if err := w.seekNewest(); err != nil {
			return err
		}
		w.checked, w.unchecked = now, 0
	}
	w.unchecked += int64(len(lines))
	_, err := w.file.Write(lines)
	return err
}

// Close releases the file. A later Write opens it again.
func (w *Writer) Close() error {
	if w.file == nil {
		return nil
	}
	err := w.file.Close()
	w.file = nil
	return err
}

func (w *Writer) seekNewest() error {
	if w.file != nil && w.isCurrent() {
		return nil
	}
	_ = w.Close()
	if err := os.MkdirAll(w.Folder.Dir, 0o700); err != nil {
		return err
	}
	segments, err := w.Folder.List()
	if err != nil {
		return err
	}
	newest := 1
	if len(segments) > 0 {
		newest = segments[len(segments)-1]
	}
	if info, err := os.Stat(w.Folder.Path(newest)); err == nil && info.Size() >= w.Folder.SegmentBytes {
		if w.Filled != nil {
			w.Filled(Position{newest, info.Size()})
		}
		newest++
		w.Folder.prune(newest)
	}
	w.file, err = os.OpenFile(w.Folder.Path(newest), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	return err
}

// isCurrent reports whether the open segment has room and has not been deleted.
func (w *Writer) isCurrent() bool {
	open, err := w.file.Stat()
	if err != nil || open.Size() >= w.Folder.SegmentBytes {
		return false
	}
	named, err := os.Stat(w.file.Name())
	return err == nil && os.SameFile(open, named)
}

// Line is a line that is being built, without allocating, at the end of a buffer.
type Line []byte

const lineStart = `{"time":"`

// BeginLine starts a line after whatever buffer holds.
func BeginLine(buffer []byte, at time.Time) Line {
	buffer = append(buffer, lineStart...)
	return append(at.UTC().Truncate(time.Microsecond).AppendFormat(buffer, time.RFC3339Nano), '"')
}

func (l Line) name(name string) Line {
	return append(append(append(l, ',', '"'), name...), '"', ':')
}

// Text adds a member, unless it is empty.
func (l Line) Text(name, value string) Line {
	if value == "" {
		return l
	}
	quoted, _ := jsontext.AppendQuote(l.name(name), value) // it replaces what is not UTF-8
	return quoted
}

// Int adds a member, unless it is zero.
func (l Line) Int(name string, value int) Line {
	if value == 0 {
		return l
	}
	return strconv.AppendInt(l.name(name), int64(value), 10)
}

// Float adds a member, unless it is zero.
func (l Line) Float(name string, value float64) Line {
	if value == 0 {
		return l
	}
	return strconv.AppendFloat(l.name(name), value, 'f', -1, 64)
}

// End closes the line and returns the buffer.
func (l Line) End() []byte { return append(l, '}', '\n') }
