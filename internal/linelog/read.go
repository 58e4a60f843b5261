package linelog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
)

// blockBytes is how much is read at once. No line is nearly as long.
const blockBytes = 256 << 10

// Position is an offset in a segment.
type Position struct {
	Segment int
	Offset  int64
}

// Ends returns the end of every segment, oldest first.
func (f Folder) Ends() ([]Position, error) {
	segments, err := f.List()
	var ends []Position
	for _, segment := range segments {
		if info, err := os.Stat(f.Path(segment)); err == nil {
			ends = append(ends, Position{segment, info.Size()})
		}
	}
	return ends, err
}

// Visitor is given a line, valid only during the call, and says whether to go on.
type Visitor func(line []byte) bool

// Forward visits the whole lines of one segment after from, and returns the
// offset behind the last one visited. A deleted segment reads as empty.
func (f Folder) Forward(from Position, visit Visitor) (int64, error) {
	offset := from.Offset
	file, err := os.Open(f.Path(from.Segment))
	if err != nil {
		return offset, ignoreMissing(err)
	}
	defer file.Close()
	block := make([]byte, blockBytes)
	for {
		n, err := file.ReadAt(block, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return offset, err
		}
		whole := block[:bytes.LastIndexByte(block[:n], '\n')+1]
		for line := range bytes.Lines(whole) {
			offset += int64(len(line))
			if line = mend(line); line != nil && !visit(line) {
				return offset, nil
			}
		}
		if n < len(block) {
			return offset, nil
		}
		if len(whole) == 0 {
			offset += blockBytes / 2 // damage: step over it, but not over a line that ends the block
		}
	}
}

// Backward visits the whole lines of one segment before from, newest first, and
// returns the offset of the last one visited.
func (f Folder) Backward(from Position, visit Visitor) (int64, error) {
	file, err := os.Open(f.Path(from.Segment))
	if err != nil {
		return 0, ignoreMissing(err)
	}
	defer file.Close()
	block := make([]byte, blockBytes)
	for end := from.Offset; end > 0; {
		start := max(end-blockBytes, 0)
		n, err := file.ReadAt(block[:end-start], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return end, err
		}
		rest := block[:bytes.LastIndexByte(block[:n], '\n')+1]
		for len(rest) > 0 {
			begin := bytes.LastIndexByte(rest[:len(rest)-1], '\n') + 1
			if begin == 0 && start > 0 && len(rest) < n {
				break // the line may begin in the block before
			}
			if line := mend(rest[begin:]); line != nil && !visit(line) {
				return start + int64(begin), nil
			}
			rest = rest[:begin]
		}
		end = start + int64(len(rest))
	}
	return 0, nil
}

// mend returns the intact line at the end of text, or nil. A writer that died in
// mid-line leaves a stump, to which the next line is joined.
func mend(text []byte) []byte {
	for len(text) > 0 {
		next := bytes.Index(text[1:], []byte(lineStart))
		if next < 0 {
			break
		}
		text = text[1+next:]
	}
	if !bytes.HasPrefix(text, []byte(lineStart)) || !bytes.HasSuffix(text, []byte("}\n")) {
		return nil
	}
	return text[:len(text)-1]
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Cursor marks how far a follower has read. The empty one is the log's beginning.
// It holds a place in each of the last two segments, because a writer may add to
// a full segment for a moment before it notices the next.
type Cursor string

// Latest returns a cursor for the given ends, as [Folder.Ends] gives them, each
// moved back to the end of a whole line.
func (f Folder) Latest(ends []Position) Cursor {
	var places []Position
	for _, end := range ends[max(len(ends)-2, 0):] {
		places = append(places, f.lineEnd(end))
	}
	return cursorAt(places)
}

// lineEnd steps back over a line that is still being written.
func (f Folder) lineEnd(at Position) Position {
	file, err := os.Open(f.Path(at.Segment))
	if err != nil {
		return at
	}
	defer file.Close()
	start := max(at.Offset-blockBytes, 0)
	block := make([]byte, at.Offset-start)
	n, _ := file.ReadAt(block, start)
	return Position{at.Segment, start + int64(bytes.LastIndexByte(block[:n], '\n')+1)}
}

func cursorAt(places []Position) Cursor {
	var parts []string
	for _, place := range places[max(len(places)-2, 0):] {
		parts = append(parts, place.String())
	}
	return Cursor(strings.Join(parts, "-"))
}

func (p Position) String() string { return fmt.Sprintf("%d.%d", p.Segment, p.Offset) }

// ParsePosition reads what [Position.String] wrote.
func ParsePosition(text string) (Position, error) {
	var p Position
	if _, err := fmt.Sscanf(text, "%d.%d", &p.Segment, &p.Offset); err != nil || p.Offset < 0 {
		return p, fault.New(fault.Usage, "%q is not a place in the log", text).WithHint("pass a cursor back unchanged, or leave it out")
	}
	return p, nil
}

// After visits the lines written since cursor, oldest first, and returns the next cursor.
func (f Folder) After(cursor Cursor, visit Visitor) (Cursor, error) {
	read, oldest := map[int]int64{}, 0
	for part := range strings.FieldsFuncSeq(string(cursor), func(r rune) bool { return r == '-' }) {
		place, err := ParsePosition(part)
		if err != nil {
			return cursor, err
		}
		if read[place.Segment] = place.Offset; oldest == 0 {
			oldest = place.Segment
		}
	}
	ends, err := f.Ends()
	if err != nil {
		return cursor, err
	}
	if len(ends) > 0 && ends[len(ends)-1].Segment < oldest {
		oldest = 0 // the log was deleted and has begun again
	}
	var places []Position
	going := true
	for _, end := range ends {
		place := Position{end.Segment, read[end.Segment]}
		if end.Segment < oldest || !going && place.Offset == 0 {
			continue
		}
		if place.Offset > end.Offset {
			place.Offset = 0
		}
		if going && place.Offset < end.Offset {
			place.Offset, err = f.Forward(place, func(line []byte) bool { going = visit(line); return going })
			if err != nil {
				return cursor, err
			}
		}
		places = append(places, place)
	}
	return cursorAt(places), nil
}
