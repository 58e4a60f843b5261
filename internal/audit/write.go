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
	record  Record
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
	record.ID, record.Outcome = strconv.FormatUint(rand.Uint64(), 36), ""
	record.Time = cmp.Or(record.Time, now)
	l.running.Add(1)
	return Ticket{record, now}, l.write(now, &record)
}

// Finish records how a call ended, and the time since Start.
func (l *Log) Finish(ticket Ticket, outcome Outcome) error {
	defer l.running.Add(-1)
	now, record := time.Now(), &ticket.record
	record.Outcome, record.ResultBytes, record.ErrorCode = cmp.Or(outcome.Status, OK), outcome.ResultBytes, outcome.ErrorCode
	record.DurationMs = float64(now.Sub(ticket.started).Microseconds()) / 1000
	return l.write(now, record)
}

// Append records something that is already over, such as a refusal or an approval.
func (l *Log) Append(record Record) error {
	now := time.Now()
	record.ID, record.Outcome = "", cmp.Or(record.Outcome, OK)
	record.Time = cmp.Or(record.Time, now)
	return l.write(now, &record)
}

// Close releases the file, and waits for an index that is being written.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.indexing.Wait()
	return l.writer.Close()
}

// write returns once the line is in the file. Calls that run side by side share a write.
func (l *Log) write(now time.Time, record *Record) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.unwritten == nil {
		l.unwritten = &batch{lines: l.spare[:0]}
	}
	b := l.unwritten
	b.lines = appendRecord(b.lines, record)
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

func appendRecord(buffer []byte, r *Record) []byte {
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
		Text("argumentDigest", r.ArgumentDigest[:min(len(r.ArgumentDigest), maxDigestBytes)]).
		Text("outcome", string(r.Outcome)).
		Float("durationMs", r.DurationMs).
		Int("resultBytes", r.ResultBytes).
		Text("errorCode", r.ErrorCode).
		End()
}

// clip keeps a caller's overlong name from pushing older records out of the trail.
func clip(field string) string { return field[:min(len(field), maxFieldBytes)] }
