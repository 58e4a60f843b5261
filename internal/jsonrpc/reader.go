package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// Reader reads messages from a stream that has one a line.
type Reader struct{ lines *bufio.Reader }

// NewReader reads from r.
func NewReader(r io.Reader) *Reader { return &Reader{lines: bufio.NewReaderSize(r, chunkSize)} }

// Next returns the next line that is not blank, and its messages. A line that
// is not JSON-RPC has none. An error means that the stream has ended.
func (r *Reader) Next() (messages []*Message, line []byte, err error) {
	var long Buffer
	for {
		piece, err := r.lines.ReadSlice('\n')
		switch {
		case errors.Is(err, bufio.ErrBufferFull):
			_, _ = long.Write(piece)
			continue
		case !long.Empty():
			_, _ = long.Write(bytes.TrimRight(piece, "\r\n"))
			messages, line, _ = long.Take()
			return messages, line, nil
		}
		if line = bytes.Clone(bytes.TrimSpace(piece)); len(line) > 0 {
			messages, _ = Parse(line)
			return messages, line, nil
		}
		if err != nil {
			return nil, nil, err
		}
	}
}
