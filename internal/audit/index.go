package audit

import (
	"bytes"
	"encoding/binary"
	"iter"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/linelog"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// labels are the fields that a query can select by, as text or as numbers that stand for it.
type labels[T comparable] struct{ server, tool, session, outcome, kind T }

func (r Record) labels() labels[string] {
	return labels[string]{r.Server, r.Tool, r.Session, string(r.Outcome), string(r.Kind)}
}

// admit reports whether got has every label that is set in want.
func (want labels[T]) admit(got labels[T]) bool {
	var unset T
	return (want.server == unset || want.server == got.server) &&
		(want.tool == unset || want.tool == got.tool) &&
		(want.session == unset || want.session == got.session) &&
		(want.outcome == unset || want.outcome == got.outcome) &&
		(want.kind == unset || want.kind == got.kind)
}

func number(l labels[string], of func(string) uint32) labels[uint32] {
	return labels[uint32]{of(l.server), of(l.tool), of(l.session), of(l.outcome), of(l.kind)}
}

// row is a record cut down to what filters and statistics need.
type row struct {
	micros     int64
	durationMs float32
	labels[uint32]
}

const rowBytes = 32

func (r row) appendTo(packed []byte) []byte {
	packed = binary.LittleEndian.AppendUint64(packed, uint64(r.micros))
	for _, word := range [...]uint32{math.Float32bits(r.durationMs), r.server, r.tool, r.session, r.outcome, r.kind} {
		packed = binary.LittleEndian.AppendUint32(packed, word)
	}
	return packed
}

func unpackRow(packed []byte) row {
	word := func(at int) uint32 { return binary.LittleEndian.Uint32(packed[at:]) }
	return row{
		int64(binary.LittleEndian.Uint64(packed)), math.Float32frombits(word(8)),
		labels[uint32]{word(12), word(16), word(20), word(24), word(28)},
	}
}

// index is a cache of one segment that answers any query without parsing it. Its
// file is a line of JSON, the packed rows, then the names, each ended by nameEnd.
// It is extended as the segment grows.
type index struct {
	Version int               `json:"version"`
	Covers  int64             `json:"covers"` // bytes of the segment
	Count   int               `json:"count"`
	Named   int               `json:"named"`
	Open    map[string]string `json:"open"`   // by id, the start lines with no outcome in this segment
	Closes  []string          `json:"closes"` // ids of calls that began in an earlier segment

	names   []string          // what the rows' labels stand for; the first is ""
	packed  []byte            // the records that are over
	numbers map[string]uint32 // the inverse of names, made on first use

	// Most outcomes directly follow their start, which then never needs a place in Open.
	lastStart []byte
}

const (
	indexVersion = 1
	nameEnd      = "\xff" // no UTF-8 text holds it
)

func loadIndex(folder linelog.Folder, end linelog.Position) (*index, error) {
	path := folder.Path(end.Segment) + ".index"
	x := readIndex(path)
	if x == nil || x.Covers > end.Offset {
		x = &index{Version: indexVersion, names: []string{""}, Open: map[string]string{}}
	}
	if x.Covers == end.Offset {
		return x, nil
	}
	covers, err := folder.Forward(linelog.Position{Segment: end.Segment, Offset: x.Covers}, x.add)
	x.fileLastStart()
	if err == nil && covers > x.Covers {
		x.Covers, x.Count, x.Named = covers, len(x.packed)/rowBytes, len(x.names)
		names := strings.Join(x.names, nameEnd) + nameEnd
		// A cache that cannot be saved is built again next time.
		_ = home.WriteCache(path, slices.Concat(rawjson.Encode(x), []byte("\n"), x.packed, []byte(names)))
	}
	return x, err
}

// readIndex returns nil for a file that is missing or does not add up.
func readIndex(path string) *index {
	data, _ := os.ReadFile(path)
	header, body, _ := bytes.Cut(data, []byte("\n"))
	x := new(index)
	if rawjson.Decode(header, x) != nil || x.Version != indexVersion || x.Open == nil || x.Count < 0 || x.Count > len(body)/rowBytes {
		return nil
	}
	names, whole := strings.CutSuffix(string(body[x.Count*rowBytes:]), nameEnd)
	x.packed, x.names = body[:x.Count*rowBytes], strings.Split(names, nameEnd)
	if !whole || len(x.names) != x.Named {
		return nil
	}
	for packed := range slices.Chunk(x.packed, rowBytes) {
		if r := unpackRow(packed); int(max(r.server, r.outcome)) >= len(x.names) {
			return nil
		}
	}
	return x
}

func (x *index) add(line []byte) bool {
	id, over := peek(line)
	if !over {
		x.fileLastStart()
		x.lastStart = append(x.lastStart, line...)
		return true
	}
	if id != nil && bytes.Equal(id, idOf(x.lastStart)) {
		x.lastStart = x.lastStart[:0]
	} else if _, began := x.Open[string(id)]; began {
		delete(x.Open, string(id))
	} else if id != nil {
		x.Closes = append(x.Closes, string(id))
	}
	x.packed = x.rowOf(parseLine(line)).appendTo(x.packed)
	return true
}

func (x *index) fileLastStart() {
	if len(x.lastStart) > 0 {
		x.Open[string(idOf(x.lastStart))] = string(x.lastStart)
		x.lastStart = x.lastStart[:0]
	}
}

func (x *index) rowOf(record Record) row {
	return row{record.Time.UnixMicro(), float32(record.DurationMs), number(record.labels(), x.intern)}
}

func (x *index) intern(name string) uint32 {
	if x.numbers == nil {
		x.numbers = make(map[string]uint32, len(x.names))
		for n, name := range x.names {
			x.numbers[name] = uint32(n)
		}
	}
	n, known := x.numbers[name]
	if !known {
		n = uint32(len(x.names))
		x.numbers[name] = n
		x.names = append(x.names, strings.ToValidUTF8(name, "\uFFFD")) // a damaged line could hold nameEnd
	}
	return n
}

// rows yields the rows that a query selects. Of the open calls it leaves out those
// that ended in a later segment.
func (x *index) rows(query Query, ended map[string]bool) iter.Seq[row] {
	// A name that the segment lacks gets a number that no row has.
	want := number(query.labels(), func(name string) uint32 { return uint32(slices.Index(x.names, name)) })
	since := query.Since.UnixMicro()
	return func(yield func(row) bool) {
		for packed := range slices.Chunk(x.packed, rowBytes) {
			if r := unpackRow(packed); r.micros >= since && want.admit(r.labels) && !yield(r) {
				return
			}
		}
		for id, line := range x.Open {
			if record := parseLine([]byte(line)); !ended[id] && query.selects(record) && !yield(x.rowOf(record)) {
				return
			}
		}
	}
}
