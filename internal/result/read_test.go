package result

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
)

func mustSave(t *testing.T, s *Store, text string) string {
	t.Helper()
	handle, err := s.save(text)
	if err != nil {
		t.Fatal(err)
	}
	return handle
}

// read calls read_result with a handle and further members, and returns the page and its note.
func read(t *testing.T, s *Store, handle, members string) (page, note string, err error) {
	result, err := s.Read(t.Context(), fmt.Appendf(nil, `{"handle":%q%s}`, handle, members))
	blocks := append(protocol.ParseResult(result).Content, protocol.Block{}, protocol.Block{})
	return blocks[0].Text, blocks[1].Text, err
}

func TestAShortenedResultCanBePagedBackWhole(t *testing.T) {
	var lines strings.Builder
	for i := 0; lines.Len() < 2<<20; i++ {
		fmt.Fprintf(&lines, "%d 漢字😀\n", i)
	}
	s := newStore(t)
	shown := protocol.ParseResult(s.Shape(protocol.TextResult(lines.String(), false), DefaultLimit)).Text()
	if len(shown) > DefaultLimit || !strings.Contains(shown, "[Shortened: ") {
		t.Fatalf("%d bytes are shown", len(shown))
	}
	var paged strings.Builder
	for more := true; more; {
		page, note, err := read(t, s, handlePattern.FindString(shown), fmt.Sprintf(`,"offset":%d`, paged.Len()))
		if err != nil || len(page)+len(note) > DefaultLimit {
			t.Fatalf("at %d: %d bytes, %v", paged.Len(), len(page), err)
		}
		paged.WriteString(page)
		more = strings.Contains(note, fmt.Sprintf("Continue with offset %d.", paged.Len()))
	}
	if paged.String() != lines.String() {
		t.Errorf("got %d bytes back, of %d", paged.Len(), lines.Len())
	}
}

func TestReadFilters(t *testing.T) {
	s := newStore(t)
	rows := mustSave(t, s, `{"rows":[{"z":9007199254740993,"a":1.10,"name":"één"},{"z":2,"name":"two"}]}`)
	log := mustSave(t, s, "ok\r\nERROR one\n"+strings.Repeat("x", 1000)+"needle"+strings.Repeat("y", 1000))
	for _, c := range []struct{ handle, members, want string }{
		{rows, `,"jq":".rows[0]"`, `{"z":9007199254740993,"a":1.10,"name":"één"}`},
		{rows, `,"jq":".rows[].name"`, "één\ntwo"},
		{rows, `,"jq":".rows[].name","grep":"w"`, "2:6: two\n"},
		{rows, `,"jq":".rows[].name","offset":1,"limit":1`, "é"},
		{rows, `,"jq":"$ENV"`, "{}"},
		{rows, `,"jq":"empty"`, "[Nothing matched.]"},
		{rows, `,"offset":"2","limit":4.0,"jq":null`, "rows"},
		{log, `,"grep":"(?i)^error"`, "2:4: ERROR one\n"},
		{log, `,"grep":"needle"`, "3:914: " + strings.Repeat("x", 100) + "needle" + strings.Repeat("y", 100) + "\n"},
	} {
		if got, _, err := read(t, s, c.handle, c.members); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", c.members, got, err, c.want)
		}
	}
}

func TestReadExplainsMistakes(t *testing.T) {
	s := newStore(t)
	object, words := mustSave(t, s, `{"a":1}`), mustSave(t, s, "plain words")
	for _, c := range []struct{ handle, members, want string }{
		{object, `,"jq":".["`, "jq: "},
		{object, `,"jq":".a[]"`, "cannot iterate"},
		{object, `,"grep":"("`, "grep: "},
		{object, `,"offset":7`, "past the end"},
		{object, `,"offset":-1`, `"offset" must be at least 0`},
		{object, `,"limit":"many"`, `"limit" must be an integer`},
		{words, `,"jq":"."`, "not JSON"},
	} {
		if _, _, err := read(t, s, c.handle, c.members); !fault.Is(err, fault.InvalidArgs) || !strings.Contains(err.Error(), c.want) || fault.From(err).Hint == "" {
			t.Errorf("%s: got %v, want %s", c.members, err, c.want)
		}
	}
}

func TestFiltersAreBounded(t *testing.T) {
	s := newStore(t)
	s.queryTime = time.Minute
	handle := mustSave(t, s, `{}`)
	if _, note, err := read(t, s, handle, `,"jq":"repeat(\"x\" * 100000)"`); err != nil || !strings.Contains(note, "stopped at 4 MiB") {
		t.Errorf("endless output: got %q, %v", note, err)
	}
	if _, _, err := read(t, s, handle, `,"jq":"[range(64) | \"x\" * 50000000] | last(repeat(0))"`); !fault.Is(err, fault.Limit) || !strings.Contains(err.Error(), "memory") {
		t.Errorf("too much memory: got %v", err)
	}
	s.queryTime = 50 * time.Millisecond
	if _, _, err := read(t, s, handle, `,"jq":"last(repeat(0))"`); !fault.Is(err, fault.Limit) || !strings.Contains(err.Error(), "took more than") {
		t.Errorf("an endless loop: got %v", err)
	}
}

func TestHandlesBelongToTheirSession(t *testing.T) {
	mine, theirs := newStore(t), newStore(t)
	theirs.dir = mine.dir
	handle, other := mustSave(t, mine, "mine"), mustSave(t, theirs, "theirs")
	for _, name := range []string{other, "../v1/" + other} {
		if _, _, err := read(t, mine, name, ""); !fault.Is(err, fault.NotFound) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if err := mine.Close(); err != nil {
		t.Fatal(err)
	}
	_, lateErr := mine.save("late")
	_, _, err := read(t, mine, handle, "")
	if left, _ := os.ReadDir(mine.dir); lateErr == nil || !fault.Is(err, fault.NotFound) || len(left) != 1 || left[0].Name() != other {
		t.Errorf("after Close: files %v, saving %v, reading %v", left, lateErr, err)
	}
}

func TestTheOldestResultMakesRoom(t *testing.T) {
	s := newStore(t)
	s.maxBytes = 10
	old, recent := mustSave(t, s, "1111"), mustSave(t, s, "2222")
	if err := os.Chtimes(filepath.Join(s.dir, old), time.Time{}, time.Now().Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	mustSave(t, s, "3333")
	if _, _, err := read(t, s, old, ""); !fault.Is(err, fault.NotFound) || !strings.Contains(err.Error(), "make room") {
		t.Errorf("the oldest: got %v", err)
	}
	if page, _, err := read(t, s, recent, ""); page != "2222" {
		t.Errorf("the next: got %q, %v", page, err)
	}
}

func TestFilterPastTheLimitIsRefusedUntilOneEnds(t *testing.T) {
	s := newStore(t)
	handle := mustSave(t, s, `{"a":1}`)
	queries.Add(maxQueries)
	_, _, err := read(t, s, handle, `,"jq":".a"`)
	if !fault.Is(err, fault.Limit) {
		t.Errorf("got %v", err)
	}
	queries.Add(-1)
	defer queries.Add(1 - maxQueries)
	for range 2 {
		if page, _, err := read(t, s, handle, `,"jq":".a"`); page != "1" {
			t.Errorf("got %q, %v", page, err)
		}
	}
}
