package httpgate

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/jsonrpc"
)

const (
	jsonType   = "application/json"
	eventsType = "text/event-stream"

	// keepAliveInterval keeps proxies and clients from giving up on a quiet call or stream.
	keepAliveInterval = 15 * time.Second
	// A client that takes longer than stallPatience over a piece is disconnected.
	stallPatience = 30 * time.Second
	pieceSize     = 1 << 20
	// copyLimit is the size from which a payload is written from where it lies.
	copyLimit = 32 << 10
)

var errNoEvents = errors.New("the client accepts only one JSON response")

// answer is the response to one HTTP request, and a [gateway.Sink]. It is plain
// JSON, unless something must be sent first: then it becomes a stream of events.
type answer struct {
	w       http.ResponseWriter
	request *http.Request
	modern  bool

	mu       sync.Mutex
	response *jsonrpc.Message
	events   *jsonrpc.Writer // nil until it is a stream
	quiet    *time.Timer
	finished bool

	writing sync.Mutex // held over each write to a stream
	inEvent bool
	ended   bool // w may no longer be used
}

func newAnswer(w http.ResponseWriter, r *http.Request, modern bool) *answer {
	return &answer{w: w, request: r, modern: modern}
}

// SendLatest implements [gateway.Sink].
func (a *answer) SendLatest(key string, m *jsonrpc.Message) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.finished:
		return jsonrpc.ErrClosed
	case m.IsResponse():
		if a.response = m; a.events == nil {
			return nil
		}
	case !a.streamLocked():
		return errNoEvents
	}
	return a.events.SendLatest(key, m)
}

// stream makes the answer a stream of events, and reports whether it is one.
func (a *answer) stream() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.streamLocked()
}

func (a *answer) streamLocked() bool {
	if a.events == nil && a.response == nil && !a.finished && acceptsEvents(a.request) {
		header := a.w.Header()
		header.Set("Content-Type", eventsType)
		header.Set("Cache-Control", "no-cache, no-transform")
		header.Set("X-Accel-Buffering", "no")
		a.events = jsonrpc.NewFramedWriter(a, jsonrpc.Framing{Before: "event: message\ndata: ", After: "\n\n"}, func(error) {})
	}
	return a.events != nil
}

// Write sends part of the stream.
func (a *answer) Write(p []byte) (int, error) {
	a.writing.Lock()
	defer a.writing.Unlock()
	a.inEvent = !bytes.HasSuffix(p, []byte("\n\n")) // a message itself has no line end
	return len(p), writePatiently(a.w, p)
}

func (a *answer) keepAlive() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.finished {
		a.quiet = time.AfterFunc(keepAliveInterval, func() {
			a.ping()
			a.keepAlive()
		})
	}
}

// ping sends a comment, which a client ignores.
func (a *answer) ping() {
	if !a.stream() {
		return
	}
	a.writing.Lock()
	defer a.writing.Unlock()
	if !a.ended && !a.inEvent {
		_ = writePatiently(a.w, []byte(":\n\n")) // a failure ends the request's context
	}
}

func (a *answer) outcome() outcome {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.response == nil:
		return cancelled
	case a.response.Error != nil:
		return failed
	default:
		return succeeded
	}
}

// finish writes what is left. A request that was cancelled gets a stream with no response in it.
func (a *answer) finish(requested bool) {
	a.mu.Lock()
	if requested && a.response == nil {
		a.streamLocked()
	}
	if a.finished = true; a.quiet != nil {
		a.quiet.Stop()
	}
	a.mu.Unlock()

	switch {
	case a.events != nil:
		a.events.Close()
		<-a.events.Done()
		a.writing.Lock()
		defer a.writing.Unlock()
		a.ended = true
	case a.response == nil:
		a.w.WriteHeader(http.StatusAccepted)
	case !requested: // what it was sent as an answer cannot be read
		writeJSON(a.w, http.StatusBadRequest, a.response)
	case a.modern && a.response.Error != nil:
		writeJSON(a.w, statusOf(a.response.Error), a.response)
	default:
		writeJSON(a.w, http.StatusOK, a.response)
	}
}

func writeJSON(w http.ResponseWriter, status int, m *jsonrpc.Message) {
	head, payload := m.Split(make([]byte, 0, 512))
	header := w.Header()
	header["Content-Type"] = []string{jsonType}
	header["Content-Length"] = []string{strconv.Itoa(len(head) + len(payload) + 1)}
	w.WriteHeader(status)
	if len(payload) < copyLimit {
		_, _ = w.Write(append(append(head, payload...), '}')) // a client that has gone needs no answer
		return
	}
	_, _ = w.Write(head)
	_ = writePatiently(w, payload, []byte("}"))
}

// writePatiently writes and flushes, and gives up on a client that has stopped reading.
func writePatiently(w http.ResponseWriter, parts ...[]byte) error {
	control := http.NewResponseController(w)
	for _, part := range parts {
		for piece := range slices.Chunk(part, pieceSize) {
			_ = control.SetWriteDeadline(time.Now().Add(stallPatience)) // the write fails too
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
	}
	if err := control.Flush(); err != nil {
		return err
	}
	_ = control.SetWriteDeadline(time.Time{}) // in HTTP/2 it would end a stream that is only quiet
	return nil
}
