package transport

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/jsonrpc"
)

const (
	eventBufferSize = 32 << 10 // also the longest field other than data
	endpointEvent   = "endpoint"
)

var eventBuffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, eventBufferSize) }}

// event is one server-sent event that has data.
type event struct {
	name     string
	messages []*jsonrpc.Message
	text     []byte
}

// cursor is what outlives one connection of an event stream.
type cursor struct {
	lastID string        // of the last complete event
	retry  time.Duration // 0 until the server names a delay
}

// eventReader parses text/event-stream as the HTML standard defines it.
type eventReader struct {
	lines  *bufio.Reader
	cursor *cursor
	begun  bool

	name, id string
	data     jsonrpc.Buffer
	hasData  bool
}

// newEventReader keeps at up to date. Call release when done.
func newEventReader(r io.Reader, at *cursor) *eventReader {
	lines := eventBuffers.Get().(*bufio.Reader)
	lines.Reset(&lineEnds{source: r})
	return &eventReader{lines: lines, cursor: at, id: at.lastID}
}

func (r *eventReader) release() {
	r.data.Reset()
	r.lines.Reset(nil)
	eventBuffers.Put(r.lines)
}

// next returns the next event with data. An event that the stream cuts short is dropped.
func (r *eventReader) next() (event, error) {
	for {
		line, more, err := r.piece()
		if err != nil {
			return event{}, err
		}
		if !r.begun {
			line, r.begun = bytes.TrimPrefix(line, []byte("\ufeff")), true
		}
		if len(line) > 0 {
			if err := r.field(line, more); err != nil {
				return event{}, err
			}
		} else if e := r.finish(); len(e.messages) > 0 || len(bytes.TrimSpace(e.text)) > 0 {
			return e, nil
		}
	}
}

// piece returns the rest of a line, or as much as the buffer holds.
func (r *eventReader) piece() (text []byte, more bool, err error) {
	text, err = r.lines.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		return text, true, nil
	}
	return bytes.TrimSuffix(text, []byte("\n")), false, err
}

func (r *eventReader) field(line []byte, more bool) error {
	name, value, _ := bytes.Cut(line, []byte(":"))
	value = bytes.TrimPrefix(value, []byte(" "))
	rest := io.Discard
	switch string(name) {
	case "data":
		if r.hasData {
			_, _ = r.data.Write([]byte("\n"))
		}
		_, _ = r.data.Write(value)
		rest, r.hasData = &r.data, true
	case "event":
		r.name = string(value)
	case "id":
		if bytes.IndexByte(value, 0) < 0 {
			r.id = string(value)
		}
	case "retry":
		if milliseconds, err := strconv.ParseUint(string(value), 10, 32); err == nil {
			r.cursor.retry = time.Duration(max(milliseconds, 1)) * time.Millisecond
		}
	}
	var err error
	for more && err == nil {
		value, more, err = r.piece()
		_, _ = rest.Write(value)
	}
	return err
}

func (r *eventReader) finish() event {
	e := event{name: r.name}
	if !r.data.Empty() {
		e.messages, e.text, _ = r.data.Take()
	}
	r.cursor.lastID, r.name, r.hasData = r.id, "", false
	return e
}

// carried returns the event's messages. Data that is none goes to the log.
func (e event) carried(to Receiver) []*jsonrpc.Message {
	if e.name != "" && e.name != "message" {
		return nil // such as a keep-alive
	}
	if len(e.messages) == 0 {
		noteSkipped(to, e.text)
	}
	return e.messages
}

// lineEnds turns CRLF and CR into LF, without waiting to see what follows a CR.
type lineEnds struct {
	source  io.Reader
	afterCR bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.source.Read(p)
	kept := 0
	for rest := p[:n]; len(rest) > 0; {
		if l.afterCR && rest[0] == '\n' {
			rest = rest[1:]
		}
		var line []byte
		line, rest, l.afterCR = bytes.Cut(rest, []byte("\r"))
		kept += copy(p[kept:], line)
		if l.afterCR {
			p[kept] = '\n'
			kept++
		}
	}
	return kept, err
}
