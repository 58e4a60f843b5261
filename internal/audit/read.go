package audit

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/linelog"
)

const defaultLimit = 100

// Query selects records. An empty field selects all.
type Query struct {
	Server  string    `json:"server,omitzero"`
	Tool    string    `json:"tool,omitzero"`
	Session string    `json:"session,omitzero"`
	Outcome Status    `json:"outcome,omitzero"`
	Kind    Kind      `json:"kind,omitzero"`
	Since   time.Time `json:"since,omitzero"`
	Limit   int       `json:"limit,omitzero"` // 0 means 100
	// Cursor is a Page's Older for [Read], and its Follow for [Follow].
	Cursor string `json:"cursor,omitzero"`
}

// Page is some records and the cursors that lead on from them.
type Page struct {
	Records []Record `json:"records"`
	Older   string   `json:"older,omitzero"` // empty when nothing older can match
	Follow  string   `json:"follow"`
}

func (q Query) labels() labels[string] {
	return labels[string]{q.Server, q.Tool, q.Session, string(q.Outcome), string(q.Kind)}
}

func (q Query) selects(r Record) bool {
	return q.labels().admit(r.labels()) && !r.Time.Before(q.Since)
}

func (q Query) isFull(records []Record) bool { return len(records) >= cmp.Or(q.Limit, defaultLimit) }

// Read returns the newest records that match, newest first. A call stands where it
// ended, or where it began if it is unfinished.
func Read(dirs home.Dirs, query Query) (Page, error) { return read(trail(dirs), query) }

func read(folder linelog.Folder, query Query) (Page, error) {
	ends, err := folder.Ends()
	if err != nil {
		return Page{}, err
	}
	walk := backwardWalk{folder: folder, query: query, ended: map[string]bool{}, records: []Record{}}
	page := Page{Follow: string(folder.Latest(ends))}
	if ends, err = walk.resume(ends); err != nil {
		return Page{}, err
	}
	for i, end := range slices.Backward(ends) {
		// The newest segment usually fills the page, so it is read without its index.
		if i < len(ends)-1 && walk.canSkip(end) {
			continue
		}
		if end.Offset, err = folder.Backward(end, walk.visit); err != nil {
			return Page{}, err
		}
		if query.isFull(walk.records) {
			page.Older = strings.Join(append([]string{end.String()}, slices.Sorted(maps.Keys(walk.ended))...), "-")
			break
		}
	}
	page.Records = walk.records
	return page, nil
}

// backwardWalk reads from new to old, and so meets a call's outcome before its start.
type backwardWalk struct {
	folder  linelog.Folder
	query   Query
	ended   map[string]bool // calls whose start is still ahead
	records []Record
}

// resume applies the query's cursor, which is a position and the ids in ended.
func (w *backwardWalk) resume(ends []linelog.Position) ([]linelog.Position, error) {
	if w.query.Cursor == "" {
		return ends, nil
	}
	parts := strings.Split(w.query.Cursor, "-")
	from, err := linelog.ParsePosition(parts[0])
	for _, id := range parts[1:] {
		w.ended[id] = true
	}
	ends = slices.DeleteFunc(ends, func(end linelog.Position) bool { return end.Segment > from.Segment })
	if last := len(ends) - 1; last >= 0 && ends[last].Segment == from.Segment {
		ends[last].Offset = min(ends[last].Offset, from.Offset)
	}
	return ends, err
}

func (w *backwardWalk) visit(line []byte) bool {
	switch id, over := peek(line); {
	case over && id != nil:
		w.ended[string(id)] = true
	case w.ended[string(id)]:
		delete(w.ended, string(id))
		return true
	}
	if record := parseLine(line); w.query.selects(record) {
		w.records = append(w.records, record)
	}
	return !w.query.isFull(w.records)
}

// canSkip reports whether a segment holds no match, and if so takes it as read.
func (w *backwardWalk) canSkip(end linelog.Position) bool {
	if w.query.labels() == (labels[string]{}) && w.query.Since.IsZero() {
		return false
	}
	index, err := loadIndex(w.folder, end)
	if err != nil {
		return false // reading the segment reports it
	}
	for range index.rows(w.query, w.ended) {
		return false
	}
	for id := range index.Open {
		delete(w.ended, id)
	}
	for _, id := range index.Closes {
		w.ended[id] = true
	}
	return true
}

// Follow returns the matching records that have ended since the query's cursor,
// oldest first. It does not wait.
func Follow(dirs home.Dirs, query Query) (Page, error) { return follow(trail(dirs), query) }

func follow(folder linelog.Folder, query Query) (Page, error) {
	records := []Record{}
	next, err := folder.After(linelog.Cursor(query.Cursor), func(line []byte) bool {
		if _, over := peek(line); over {
			if record := parseLine(line); query.selects(record) {
				records = append(records, record)
			}
		}
		return !query.isFull(records)
	})
	return Page{Records: records, Follow: string(next)}, err
}
