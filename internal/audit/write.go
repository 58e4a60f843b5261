package audit

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/linelog"
)

const (
	maxFieldBytes  = 256
	maxDigestBytes = 16
	usualOpening   = 256
)

// Log appends to the trail. It is safe for concurrent use, by several processes too.
type Log struct {
	mu        sync.Mutex
	writer    linelog.Writer
	unwritten *batch // the lines that wait for the next write, or nil
	spare     []byte
	running   atomic.Int32 // calls between Start and Finish
	indexing  sync.WaitGroup
}

// batch is lines that leave in one write.
type batch struct {
	lines []byte
	err   error
}

// Ticket stands for a call that has started.
type Ticket struct {
	opening linelog.Line // what its two lines have in common
	started time.Time
}

// Outcome is how a call ended.
type Outcome struct {
	Status      Status // empty means OK
	ResultBytes int
	ErrorCode   string
}

// Open touches no file until the first record.
func Open(dirs home.Dirs) *Log { return open(trail(dirs)) }

// open indexes each segment as it fills, off the call's path, so that the first
// reader of a long trail need not. A reader makes up for an index that is missing.
func open(folder linelog.Folder) *Log {
	l := new(Log)
	l.writer = linelog.Writer{Folder: folder, Filled: func(end linelog.Position) {
		l.indexing.Go(func() { _, _ = loadIndex(folder, end) })
	}}
	return l
}

// Start records that a call is about to be sent.
func (l *Log) Start(record Record) (Ticket, error) {
	now := time.Now()
	record.ID, record.Time = strconv.FormatUint(rand.Uint64(), 36), cmp.Or(record.Time, now)
	opening := beginRecord(make([]byte, 0, usualOpening), &record)
	l.running.Add(1)
	return Ticket{opening, now}, l.write(now, opening, ending{})
}

// Finish records how a call ended, and the time since Start.
func (l *Log) Finish(ticket Ticket, outcome Outcome) error {
	defer l.running.Add(-1)
	now := time.Now()
	outcome.Status = cmp.Or(outcome.Status, OK)
	return l.write(now, ticket.opening, ending{outcome, float64(now.Sub(ticket.started).Microseconds()) / 1000})
}

// Append records something that is already over, such as a refusal or an approval.
func (l *Log) Append(record Record) error {
	now := time.Now()
	record.ID, record.Outcome, record.Time = "", cmp.Or(record.Outcome, OK), cmp.Or(record.Time, now)
	return l.write(now, beginRecord(nil, &record), endingOf(&record))
}

// Close releases the file, and waits for an index that is being written.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.indexing.Wait()
	return l.writer.Close()
}

// write returns once the line is in the file. Calls that run side by side share a write.
func (l *Log) write(now time.Time, opening linelog.Line, end ending) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unwritten == nil {
		l.unwritten = &batch{lines: l.spare[:0]}
	}
	b := l.unwritten
	b.lines = end.close(append(b.lines, opening...))
	if l.running.Load() > 1 {
		l.mu.Unlock()
		runtime.Gosched()
		l.mu.Lock()
	}
	if l.unwritten == b {
		l.unwritten, l.spare, b.err = nil, b.lines, l.writer.Write(now, b.lines)
	}
	if b.err != nil {
		return fault.New(fault.Failed, "write the audit trail: %w", b.err).
			WithHint("make sure that %s is writable and its disk has room", l.writer.Folder.Dir)
	}
	return nil
}

func beginRecord(buffer []byte, r *Record) linelog.Line {
	return linelog.BeginLine(buffer, r.Time).
		Text("id", r.ID).
		Text("kind", string(cmp.Or(r.Kind, Call))).
		Text("session", clip(r.Session)).
		Text("route", r.Route).
		Text("server", clip(r.Server)).
		Text("tool", clip(r.Tool)).
		Text("decision", r.Decision).
		Text("rule", clip(r.Rule)).
		Text("decidedBy", clip(r.DecidedBy)).
		Int("argumentBytes", r.ArgumentBytes).
		Text("argumentDigest", r.ArgumentDigest[:min(len(r.ArgumentDigest), maxDigestBytes)])
}

// ending is the rest of a line. It is empty while a call runs.
type ending struct {
	Outcome
	durationMs float64
}

func endingOf(r *Record) ending {
	return ending{Outcome{Status: r.Outcome, ResultBytes: r.ResultBytes, ErrorCode: r.ErrorCode}, r.DurationMs}
}

func (e ending) close(line linelog.Line) []byte {
	return line.Text("outcome", string(e.Status)).Float("durationMs", e.durationMs).Int("resultBytes", e.ResultBytes).Text("errorCode", e.ErrorCode).End()
}

// clip keeps a caller's overlong name from pushing older records out of the trail.
func clip(field string) string { return field[:min(len(field), maxFieldBytes)] }
