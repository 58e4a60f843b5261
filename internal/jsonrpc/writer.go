package jsonrpc

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"
	"time"
)

const (
	// maxBacklog bounds what waits for one reader, beyond the write in progress.
	maxBacklog = 2 * MaxMessage
	// coalesceAfter is the backlog at which replaceable messages replace each other.
	coalesceAfter = 256 << 10
	// copyLimit is the size from which a payload is written from where it lies.
	copyLimit = 32 << 10
)

// Errors of a [Writer].
var (
	ErrClosed     = errors.New("the connection is closed")
	ErrNotReading = errors.New("the other side has stopped reading")
)

// Framing is what surrounds each message on a stream.
type Framing struct{ Before, After string }

// Writer sends messages without ever making the sender wait, so that a reader
// who stalls holds up nobody else. Messages that are queued together leave in
// one write. It is safe for concurrent use.
type Writer struct {
	out     io.Writer
	framing Framing
	onFail  func(error)
	wake    chan struct{}
	done    chan struct{}

	mu     sync.Mutex
	queue  batch
	latest map[string]*Message // coalesced messages, written before anything that is sent later
	err    error
}

// batch is text to write: the parts, then the tail.
type batch struct {
	parts [][]byte
	tail  []byte
	size  int
}

// NewWriter writes one message a line to w. onFail is called at most once, from
// its own goroutine, when w fails or falls too far behind; it should close w.
func NewWriter(w io.Writer, onFail func(error)) *Writer {
	return NewFramedWriter(w, Framing{After: "\n"}, onFail)
}

// NewFramedWriter is [NewWriter] with another framing.
func NewFramedWriter(w io.Writer, framing Framing, onFail func(error)) *Writer {
	writer := &Writer{out: w, framing: framing, onFail: onFail, wake: make(chan struct{}, 1), done: make(chan struct{})}
	go writer.run()
	return writer
}

// Send queues m, whose payload must not change afterwards. An error means that
// no part of m was or will be written.
func (w *Writer) Send(m *Message) error { return w.SendLatest("", m) }

// SendLatest is Send for news that a later message with the same key outdates,
// such as progress. When the reader is behind, only the latest is kept.
func (w *Writer) SendLatest(key string, m *Message) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case w.err != nil:
		return w.err
	case key != "" && w.queue.size > coalesceAfter:
		if w.latest == nil {
			w.latest = map[string]*Message{}
		}
		w.latest[key] = m
		return nil
	case w.queue.size > maxBacklog:
		w.fail(ErrNotReading)
		return w.err
	}
	w.enqueueLatest()
	w.enqueue(m)
	if buffered.Load() > MaxBuffered && w.queue.size > MaxMessage {
		w.fail(fmt.Errorf("%w, and buffered messages are past the limit of %d GiB", ErrNotReading, MaxBuffered>>30))
	}
	w.signal()
	return nil
}

func (w *Writer) enqueueLatest() {
	for _, m := range w.latest {
		w.enqueue(m)
	}
	w.latest = nil
}

func (w *Writer) enqueue(m *Message) {
	q := &w.queue
	before := len(q.tail)
	head, payload := m.Split(append(q.tail, w.framing.Before...))
	size := len(head) - before + len(payload) + 1 + len(w.framing.After)
	if len(payload) < copyLimit {
		q.tail = append(head, payload...)
	} else {
		q.parts, q.tail = append(q.parts, head, payload), nil
	}
	q.tail = append(append(q.tail, '}'), w.framing.After...)
	q.size += size
	buffered.Add(int64(size))
}

func (w *Writer) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// fail is called with the lock held.
func (w *Writer) fail(err error) {
	if w.err == nil {
		go w.onFail(err)
		w.err = err
	}
	release(w.queue.size)
	w.queue, w.latest = batch{}, nil
	w.signal()
}

func (w *Writer) run() {
	defer close(w.done)
	var spare []byte
	for range w.wake {
		runtime.Gosched() // so that senders who are ready share this write, and its reader wakes once
		w.mu.Lock()
		w.enqueueLatest()
		next, last := w.queue, w.err != nil
		w.queue = batch{tail: spare}
		w.mu.Unlock()

		err := next.writeTo(w.out)
		release(next.size)
		if err != nil {
			w.mu.Lock()
			w.fail(err)
			w.mu.Unlock()
		}
		if last || err != nil {
			return
		}
		if spare = next.tail[:0]; cap(spare) > chunkSize {
			spare = nil
		}
	}
}

func (b *batch) writeTo(out io.Writer) error {
	for _, part := range b.parts {
		if _, err := out.Write(part); err != nil {
			return err
		}
	}
	if len(b.tail) == 0 {
		return nil
	}
	_, err := out.Write(b.tail)
	return err
}

// Close refuses further messages. What is queued is still written, unless the
// stream is closed first. Closing twice is safe.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = ErrClosed
	}
	w.signal()
}

// Drain closes the Writer and waits, up to patience, for the queue to be written.
func (w *Writer) Drain(patience time.Duration) {
	w.Close()
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-w.done:
	case <-timer.C:
	}
}

// Done is closed once nothing more will be written.
func (w *Writer) Done() <-chan struct{} { return w.done }
