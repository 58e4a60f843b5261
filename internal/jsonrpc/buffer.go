package jsonrpc

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/fault"
)

// Limits on messages in memory.
const (
	MaxMessage  = 128 << 20 // one message
	MaxBuffered = 1 << 30   // all that the process is receiving or has yet to send
)

const (
	chunkSize = 64 << 10
	edgeSize  = 512
)

var (
	buffered atomic.Int64
	chunks   = sync.Pool{New: func() any { return new([chunkSize]byte) }}
)

func reserve(n int) error {
	if buffered.Add(int64(n)) > MaxBuffered {
		release(n)
		return fault.New(fault.Limit, "buffered messages are past the limit of %d GiB", MaxBuffered>>30).
			WithHint("make fewer large calls at once").WithRetry(true)
	}
	return nil
}

func release(n int) { buffered.Add(-int64(n)) }

// Buffer gathers one message that arrives in pieces. Past a limit it keeps only
// the two ends, which is enough to fail the right call. The zero value is empty.
type Buffer struct {
	parts      [][]byte
	size       int
	head, tail []byte
	refused    error
}

// Write never fails, so that the stream can be read to the end of the message.
func (b *Buffer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if b.refused == nil && b.size == len(b.parts)*chunkSize {
			b.grow()
		}
		if b.refused != nil {
			b.tail = append(b.tail, rest[max(0, len(rest)-edgeSize):]...)
			b.tail = b.tail[max(0, len(b.tail)-edgeSize):]
			break
		}
		last := &b.parts[len(b.parts)-1]
		n := min(len(rest), chunkSize-len(*last))
		*last, rest, b.size = append(*last, rest[:n]...), rest[n:], b.size+n
	}
	return len(p), nil
}

func (b *Buffer) grow() {
	var err error
	if b.size >= MaxMessage {
		err = fault.New(fault.Limit, "the message is past the limit of %d MiB", MaxMessage>>20).WithHint("ask for less at a time")
	} else if err = reserve(chunkSize); err == nil {
		b.parts = append(b.parts, chunks.Get().(*[chunkSize]byte)[:0])
		return
	}
	var head, tail []byte
	if len(b.parts) > 0 {
		head, tail = bytes.Clone(b.parts[0][:edgeSize]), bytes.Clone(b.parts[len(b.parts)-1][chunkSize-edgeSize:])
	}
	b.Reset()
	b.head, b.tail, b.refused = head, tail, err
}

// Empty reports whether nothing has been written.
func (b *Buffer) Empty() bool { return b.size == 0 && b.refused == nil }

// Reset drops what was gathered. Call it when a message is abandoned.
func (b *Buffer) Reset() {
	for _, part := range b.parts {
		chunks.Put((*[chunkSize]byte)(part[:chunkSize]))
	}
	release(len(b.parts) * chunkSize)
	*b = Buffer{}
}

// Take parses what was gathered and empties the buffer. It also returns the
// text, for a caller that logs what is not a message.
func (b *Buffer) Take() (messages []*Message, text []byte, err error) {
	defer b.Reset()
	if b.refused != nil {
		return []*Message{refuseEdges(b.head, b.tail, b.refused)}, nil, nil
	}
	text = bytes.Join(b.parts, nil)
	messages, err = Parse(text)
	return messages, text, err
}

// ReadAll parses the whole of r, such as an HTTP body, as [Buffer.Take] does.
func ReadAll(r io.Reader) (messages []*Message, text []byte, err error) {
	var b Buffer
	scratch := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(scratch)
	if _, err := io.CopyBuffer(&b, r, scratch[:]); err != nil {
		b.Reset()
		return nil, nil, err
	}
	return b.Take()
}
