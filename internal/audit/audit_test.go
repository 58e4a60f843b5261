package audit

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/linelog"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

var typical = Record{
	Session: "stdio-1a2b3c4d", Route: "host", Server: "github", Tool: "create_issue", Decision: "run", Rule: "auto",
	ArgumentBytes: 123, ArgumentDigest: "0123456789abcdef",
}

func TestStartAndOutcomeMergeIntoOneRecord(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dirs := home.Dirs{State: t.TempDir()}
		log, want := Open(dirs), typical
		defer log.Close()
		want.Tool, want.DecidedBy = "a\",\"outcome\":\"ok\"}\n", "terminal"
		ticket := must(log.Start(want))
		page := must(Read(dirs, Query{}))
		want.Time, want.ID, want.Kind, want.Outcome = time.Now().UTC(), string(idOf(ticket.opening)), Call, Unfinished
		if !slices.Equal(page.Records, []Record{want}) {
			t.Fatalf("while running: %+v", page.Records)
		}
		time.Sleep(1500 * time.Microsecond)
		check(log.Finish(ticket, Outcome{Failed, 7, "unavailable"}))
		want.Outcome, want.DurationMs, want.ResultBytes, want.ErrorCode = Failed, 1.5, 7, "unavailable"
		for _, page := range []Page{must(Read(dirs, Query{})), must(Follow(dirs, Query{Cursor: page.Follow}))} {
			if !slices.Equal(page.Records, []Record{want}) {
				t.Errorf("got %+v, want %+v", page.Records, want)
			}
		}
	})
}

// Segments are tiny here, so that calls straddle them and pages end anywhere.
func TestPagesFollowingAndStatsAgreeWithAPlainList(t *testing.T) {
	parent := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		folder := linelog.Folder{Dir: must(os.MkdirTemp(parent, "")), SegmentBytes: 700, Segments: 1000}
		log, epoch := open(folder), time.Now().Add(-time.Hour).Truncate(time.Second)
		defer log.Close()
		servers, outcomes := rapid.SampledFrom([]string{"a", "b"}), rapid.SampledFrom([]Status{OK, ToolError})
		var all []Record // ArgumentBytes identifies each
		var running []Ticket
		for n := range rapid.IntRange(0, 40).Draw(t, "steps") {
			record := Record{Time: epoch.Add(time.Duration(n) * time.Second), Kind: Call, Server: servers.Draw(t, "server"), ArgumentBytes: n, Outcome: Unfinished}
			switch step := rapid.IntRange(0, 5).Draw(t, "step"); {
			case step == 0:
				record.Outcome = Denied
				check(log.Append(record))
				must(summarize(folder, Query{})) // leaves an index that must be extended
			case step <= 2 && len(running) > 0:
				i := rapid.IntRange(0, len(running)-1).Draw(t, "call")
				record = all[slices.IndexFunc(all, func(r Record) bool { return r.ID == string(idOf(running[i].opening)) })]
				record.Outcome = outcomes.Draw(t, "outcome")
				check(log.Finish(running[i], Outcome{Status: record.Outcome}))
				running = slices.Delete(running, i, i+1)
				all = slices.DeleteFunc(all, func(r Record) bool { return r.ID == record.ID })
			default:
				running = append(running, must(log.Start(record)))
				record.ID = string(idOf(running[len(running)-1].opening))
			}
			all = append(all, record)
		}
		query := Query{
			Server: rapid.SampledFrom([]string{"", "a", "z"}).Draw(t, "of"), Limit: rapid.IntRange(1, 5).Draw(t, "limit"),
			Outcome: rapid.SampledFrom([]Status{"", OK, Unfinished}).Draw(t, "with"),
			Since:   rapid.SampledFrom([]time.Time{{}, epoch.Add(9 * time.Second)}).Draw(t, "since"),
		}
		all = slices.DeleteFunc(all, func(r Record) bool {
			return query.Server != "" && r.Server != query.Server || query.Outcome != "" && r.Outcome != query.Outcome || r.Time.Before(query.Since)
		})
		same := func(a, b Record) bool { return a.ArgumentBytes == b.ArgumentBytes && a.Outcome == b.Outcome }
		if got := readAll(folder, query); !slices.EqualFunc(got, all, same) {
			t.Fatalf("read %v, want %v", got, all)
		}
		if got := must(summarize(folder, query)).Total.Calls; got != len(all) {
			t.Fatalf("counted %d, want %d", got, len(all))
		}
		all = slices.DeleteFunc(all, func(r Record) bool { return r.Outcome == Unfinished })
		if got := followAll(folder, query); !slices.EqualFunc(got, all, same) {
			t.Fatalf("followed %v, want %v", got, all)
		}
	})
}

func readAll(folder linelog.Folder, query Query) (records []Record) {
	for {
		page := must(read(folder, query))
		if records, query.Cursor = append(records, page.Records...), page.Older; page.Older == "" {
			slices.Reverse(records)
			return records
		}
	}
}

func followAll(folder linelog.Folder, query Query) (records []Record) {
	for {
		page := must(follow(folder, query))
		if records, query.Cursor = append(records, page.Records...), page.Follow; len(page.Records) == 0 {
			return records
		}
	}
}

func TestWriterIndexesEachSegmentThatItFills(t *testing.T) {
	folder := linelog.Folder{Dir: t.TempDir(), SegmentBytes: 2000, Segments: 100}
	log := open(folder)
	for range 20 {
		check(log.Finish(must(log.Start(typical)), Outcome{}))
	}
	check(log.Close())
	ends := must(folder.Ends())
	if len(ends) < 3 {
		t.Fatalf("only %d segments", len(ends))
	}
	for _, end := range ends[:len(ends)-1] {
		if x := readIndex(folder.Path(end.Segment) + ".index"); x == nil || x.Covers != end.Offset {
			t.Errorf("segment %v has the index %+v", end, x)
		}
	}
}

func TestStatsSurviveADamagedIndex(t *testing.T) {
	dirs, epoch := home.Dirs{State: t.TempDir()}, time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	log := Open(dirs)
	defer log.Close()
	for i := range 1000 {
		check(log.Append(Record{Time: epoch.Add(time.Duration(i) * time.Second), Server: "a", DurationMs: float64(i + 1)}))
	}
	for _, record := range []Record{{Outcome: Unknown}, {Outcome: Denied}, {Kind: Approval, Outcome: Approved}} {
		record.Time, record.Server = epoch, "b"
		check(log.Append(record))
	}
	header, row := `{"version":1,"covers":9,"count":1,"named":1,"open":{}}`+"\n", fmt.Sprintf("%32s", "")
	for _, index := range []string{"", "{}", header + "short", header + row, header + row + nameEnd} {
		check(os.WriteFile(trail(dirs).Path(1)+".index", []byte(index), 0o600))
		stats := must(Summarize(dirs, Query{}))
		a, b := stats.Servers[0], stats.Servers[1]
		for got, want := range map[float64]float64{a.P50Ms: 500, a.P95Ms: 950, a.P99Ms: 990} {
			if math.Abs(got/want-1) > 0.02 {
				t.Errorf("percentile %v, want %v", got, want)
			}
		}
		if stats.Total.Calls != 1002 || b.Calls != 2 || b.Errors != 1 || b.Refused != 1 || b.P50Ms != 0 {
			t.Errorf("total %d; b: %+v", stats.Total.Calls, b)
		}
		if first := a.Series[0]; stats.StepMs != 15_000 || len(a.Series) != 67 || !first.Time.Equal(epoch) || first.Calls != 15 || first.MeanMs != 8 {
			t.Errorf("step %d, %d points, the first %+v", stats.StepMs, len(a.Series), first)
		}
	}
}

func TestUnwritableTrailAndBadCursorAreErrors(t *testing.T) {
	blocked := filepath.Join(t.TempDir(), "file")
	check(os.WriteFile(blocked, nil, 0o600))
	if _, err := Open(home.Dirs{State: blocked}).Start(typical); !fault.Is(err, fault.Failed) {
		t.Errorf("start: %v", err)
	}
	if _, err := Read(home.Dirs{State: t.TempDir()}, Query{Cursor: "x"}); !fault.Is(err, fault.Usage) {
		t.Errorf("read: %v", err)
	}
}

func TestTrailHoldsAMillionCalls(t *testing.T) {
	dirs := home.Dirs{State: t.TempDir()}
	log, folder := Open(dirs), trail(dirs)
	defer log.Close()
	check(log.Finish(must(log.Start(typical)), Outcome{ResultBytes: 12345}))
	if room := folder.SegmentBytes * int64(folder.Segments-1) / must(folder.Ends())[0].Offset; room < 1_300_000 {
		t.Errorf("room for %d calls", room)
	}
}

func BenchmarkStartAndFinish(b *testing.B) {
	log := Open(home.Dirs{State: b.TempDir()})
	defer log.Close()
	b.ReportAllocs()
	for b.Loop() {
		check(log.Finish(must(log.Start(typical)), Outcome{ResultBytes: 100}))
	}
}

func BenchmarkMillionCalls(b *testing.B) {
	dirs, record := home.Dirs{State: b.TempDir()}, typical
	log := Open(dirs)
	defer log.Close()
	for i := range 1_000_000 {
		record.Server, record.Tool = fmt.Sprint("server", i%70), fmt.Sprint("tool", i%10_000)
		record.Time = time.Now().Add(time.Duration(i-1_000_000) * time.Second)
		check(log.Finish(must(log.Start(record)), Outcome{ResultBytes: 100}))
	}
	check(log.Close())
	stats := func() {
		if got := must(Summarize(dirs, Query{})).Total.Calls; got != 1_000_000 {
			panic(fmt.Sprint("counted ", got))
		}
	}
	statsWithout := func(indexes string) func() {
		return func() {
			for _, path := range must(filepath.Glob(indexes)) {
				check(os.Remove(path))
			}
			stats()
		}
	}
	newest := slices.Max(must(trail(dirs).List()))
	for _, bench := range []struct {
		name string
		run  func()
	}{
		{"first stats", statsWithout(trail(dirs).Path(newest) + ".index")},
		{"stats", stats},
		{"page", func() { must(Read(dirs, Query{})) }},
		{"no match", func() { must(Read(dirs, Query{Outcome: Failed})) }},
		{"indexes deleted", statsWithout(filepath.Join(trail(dirs).Dir, "*.index"))},
	} {
		b.Run(bench.name, func(b *testing.B) {
			for b.Loop() {
				bench.run()
			}
		})
	}
}
