// Package serverlog keeps what each server printed and what happened to its
// connection, in bounded files that all of a profile's processes share.
//
// Start with [Open] to write, and [Tail] and [After] to read. Text is stored as
// it is given: redact it first, and make it inert before a terminal shows it.
package serverlog

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/linelog"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	maxLineBytes      = 8 << 10
	maxLinesPerSecond = 2000
	floodTailLines    = 50
)

// Kind says where a line came from.
type Kind string

// The kinds of line.
const (
	Stderr  Kind = "stderr"
	Message Kind = "log"   // a log notification from the server
	Event   Kind = "event" // something that happened to the connection
)

// Line is one line of a server's log.
type Line struct {
	Time time.Time `json:"time"`
	Kind Kind      `json:"kind"`
	Text string    `json:"text"`
}

// Cursor marks how far a follower has read.
type Cursor = linelog.Cursor

// Log appends to one server's log. It is safe for concurrent use.
type Log struct {
	mu     sync.Mutex
	writer linelog.Writer
	buffer []byte

	second  time.Time // when the current second's allowance began
	written int
	// In a flood only the last lines are held, since those explain a crash.
	held      [floodTailLines]Line
	overflow  int // lines past the allowance, held or dropped
	releasing *time.Timer
}

// Open touches no file until the first line.
func Open(dirs home.Dirs, server string) *Log {
	return &Log{writer: linelog.Writer{Folder: folder(dirs, server)}}
}

// folder is named by a hash as well, so that it is safe and distinct on any file system.
func folder(dirs home.Dirs, server string) linelog.Folder {
	readable := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, strings.ToLower(server))
	sum := sha256.Sum256([]byte(server))
	return linelog.Folder{Dir: dirs.In("logs", fmt.Sprintf("%.40s-%x", readable, sum[:4])), SegmentBytes: 512 << 10, Segments: 4}
}

// Print appends each line of text. A log that cannot be written must not stop its
// server, so failures are dropped.
func (l *Log) Print(kind Kind, text string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	if now.Sub(l.second) >= time.Second {
		l.release()
		l.second, l.written = now, 0
	}
	if kind == Event {
		l.release()
	}
	for text := range strings.Lines(text) {
		line := Line{now, kind, clip(strings.TrimRight(text, "\r\n"))}
		if l.written++; l.written <= maxLinesPerSecond || kind == Event {
			l.write(line)
		} else {
			l.hold(line)
		}
	}
}

// Close writes the lines that a flood held back and releases the file.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.release()
	return l.writer.Close()
}

func clip(text string) string {
	if len(text) <= maxLineBytes {
		return text
	}
	return fmt.Sprintf("%s… (%d more bytes)", strings.ToValidUTF8(text[:maxLineBytes], ""), len(text)-maxLineBytes)
}

func (l *Log) hold(line Line) {
	if l.overflow == 0 {
		l.releasing = time.AfterFunc(time.Second, func() { _ = l.Close() })
	}
	l.held[l.overflow%floodTailLines] = line
	l.overflow++
}

func (l *Log) release() {
	if l.overflow == 0 {
		return
	}
	l.releasing.Stop()
	dropped := max(l.overflow-floodTailLines, 0)
	if dropped > 0 {
		l.write(Line{l.held[dropped%floodTailLines].Time, Event, fmt.Sprintf("%d lines dropped: the server printed more than %d a second", dropped, maxLinesPerSecond)})
	}
	for i := dropped; i < l.overflow; i++ {
		l.write(l.held[i%floodTailLines])
	}
	l.held, l.overflow = [floodTailLines]Line{}, 0
}

func (l *Log) write(line Line) {
	l.buffer = linelog.BeginLine(l.buffer[:0], line.Time).Text("kind", string(line.Kind)).Text("text", line.Text).End()
	_ = l.writer.Write(time.Now(), l.buffer)
}

// Tail returns up to count of a server's last lines, oldest first, and a cursor for [After].
func Tail(dirs home.Dirs, server string, count int) ([]Line, Cursor, error) {
	files, lines := folder(dirs, server), []Line{}
	ends, err := files.Ends()
	for i := len(ends) - 1; i >= 0 && len(lines) < count && err == nil; i-- {
		_, err = files.Backward(ends[i], func(raw []byte) bool {
			lines = appendLine(lines, raw)
			return len(lines) < count
		})
	}
	slices.Reverse(lines)
	return lines, files.Latest(ends), err
}

// After returns the lines written since cursor, and the next cursor. It does not wait.
func After(dirs home.Dirs, server string, cursor Cursor) ([]Line, Cursor, error) {
	lines := []Line{}
	next, err := folder(dirs, server).After(cursor, func(raw []byte) bool {
		lines = appendLine(lines, raw)
		return true
	})
	return lines, next, err
}

func appendLine(lines []Line, raw []byte) []Line {
	var line Line
	if rawjson.Decode(raw, &line) != nil {
		return lines
	}
	return append(lines, line)
}
