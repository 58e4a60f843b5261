package audit

import (
	"cmp"
	"maps"
	"math"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/linelog"
)

const maxPoints = 90

// Stats describes calls; approvals and elicitations are not counted.
type Stats struct {
	Total   Figures   `json:"total"`
	Servers []Figures `json:"servers"` // the busiest first
	StepMs  int64     `json:"stepMs"`  // the time that one Point covers
}

// Figures describes the calls to one server, or to all. Latency is that of calls
// that ran to an end, and its percentiles are within 2% of the true ones.
type Figures struct {
	Server  string  `json:"server"`
	Calls   int     `json:"calls"`
	Errors  int     `json:"errors"`  // error, failed or unknown
	Refused int     `json:"refused"` // denied or pending
	P50Ms   float64 `json:"p50Ms"`
	P95Ms   float64 `json:"p95Ms"`
	P99Ms   float64 `json:"p99Ms"`
	Series  []Point `json:"series"` // the same times in every Figures of a Stats
}

// Point describes the calls that began in one step of time.
type Point struct {
	Time   time.Time `json:"time"`
	Calls  int       `json:"calls"`
	Errors int       `json:"errors"`
	MeanMs float64   `json:"meanMs"`

	timed int
	sumMs float64
}

// Summarize counts the calls that match a query, whatever its Kind, Limit and Cursor.
func Summarize(dirs home.Dirs, query Query) (Stats, error) { return summarize(trail(dirs), query) }

func summarize(folder linelog.Folder, query Query) (Stats, error) {
	indexes, err := loadIndexes(folder)
	if err != nil {
		return Stats{}, err
	}
	query.Kind = Call
	ended := map[string]bool{}
	for _, x := range indexes {
		for _, id := range x.Closes {
			ended[id] = true
		}
	}
	axis := newAxis(indexes, query, ended)
	total, servers := newTally("", axis), map[string]*tally{}
	for _, x := range indexes {
		var byNumber []*tally
		for r := range x.rows(query, ended) {
			if missing := int(r.server) + 1 - len(byNumber); missing > 0 {
				byNumber = append(byNumber, make([]*tally, missing)...)
			}
			if byNumber[r.server] == nil {
				name := x.names[r.server]
				if servers[name] == nil {
					servers[name] = newTally(name, axis)
				}
				byNumber[r.server] = servers[name]
			}
			point, status := int((r.micros-axis.start)/axis.step), Status(x.names[r.outcome])
			byNumber[r.server].count(point, status, r.durationMs)
			total.count(point, status, r.durationMs)
		}
	}
	stats := Stats{Total: total.figures(), Servers: []Figures{}, StepMs: axis.step / 1000}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		stats.Servers = append(stats.Servers, servers[name].figures())
	}
	slices.SortStableFunc(stats.Servers, func(a, b Figures) int { return cmp.Compare(b.Calls, a.Calls) })
	return stats, nil
}

func loadIndexes(folder linelog.Folder) ([]*index, error) {
	ends, err := folder.Ends()
	if err != nil {
		return nil, err
	}
	indexes := make([]*index, len(ends))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, end := range ends {
		group.Go(func() (err error) {
			indexes[i], err = loadIndex(folder, end)
			return err
		})
	}
	return indexes, group.Wait()
}

// axis divides time into steps. Its fields are in microseconds.
type axis struct {
	start, step int64
	points      int
}

// newAxis spans the matching calls, and with Since the whole time from then to now.
func newAxis(indexes []*index, query Query, ended map[string]bool) axis {
	first, last := int64(math.MaxInt64), int64(math.MinInt64)
	if !query.Since.IsZero() {
		first, last = query.Since.UnixMicro(), time.Now().UnixMicro()
	}
	for _, x := range indexes {
		for r := range x.rows(query, ended) {
			first, last = min(first, r.micros), max(last, r.micros)
		}
	}
	if first > last {
		return axis{step: time.Second.Microseconds()}
	}
	step := roundStep((last - first) / (maxPoints - 1))
	start := first - (first%step+step)%step
	return axis{start, step, int((last-start)/step) + 1}
}

// roundStep returns a round length of time above least.
func roundStep(least int64) int64 {
	const day = 24 * time.Hour
	for _, step := range []time.Duration{
		time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 5 * time.Minute, 15 * time.Minute,
		30 * time.Minute, time.Hour, 3 * time.Hour, 6 * time.Hour, 12 * time.Hour,
	} {
		if step.Microseconds() > least {
			return step.Microseconds()
		}
	}
	return (least/day.Microseconds() + 1) * day.Microseconds()
}

// tally gathers Figures. Latencies go in a histogram whose bucket is a float's
// exponent and first five binary digits, so that each is under 3.2% wide.
type tally struct {
	Figures
	timed   int
	buckets [1 << (31 - bucketShift)]int32
}

const bucketShift = 18

func newTally(server string, axis axis) *tally {
	t := &tally{Figures: Figures{Server: server, Series: make([]Point, axis.points)}}
	for i := range t.Series {
		t.Series[i].Time = time.UnixMicro(axis.start + int64(i)*axis.step).UTC()
	}
	return t
}

func (t *tally) count(at int, status Status, durationMs float32) {
	point := &t.Series[at]
	t.Calls++
	point.Calls++
	switch status {
	case ToolError, Failed, Unknown:
		t.Errors++
		point.Errors++
	case Denied, Pending:
		t.Refused++
	}
	if status == OK || status == ToolError {
		t.timed++
		t.buckets[int(math.Float32bits(durationMs)>>bucketShift)%len(t.buckets)]++
		point.timed++
		point.sumMs += float64(durationMs)
	}
}

func (t *tally) figures() Figures {
	t.P50Ms, t.P95Ms, t.P99Ms = t.percentile(50), t.percentile(95), t.percentile(99)
	for i, point := range t.Series {
		t.Series[i].MeanMs = toMicrosecond(point.sumMs / float64(max(point.timed, 1)))
	}
	return t.Figures
}

func (t *tally) percentile(p int) float64 {
	rank := (t.timed*p + 99) / 100
	for bucket, count := range t.buckets[:] {
		if rank -= int(count); rank <= 0 {
			middle := uint32(bucket)<<bucketShift | 1<<(bucketShift-1)
			return toMicrosecond(float64(math.Float32frombits(middle)))
		}
	}
	return 0
}

func toMicrosecond(ms float64) float64 { return math.Round(ms*1000) / 1000 }
