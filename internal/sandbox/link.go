package sandbox

import (
	"bufio"
	"encoding/binary"
	"io"
	"sync"
)

// Message is what crosses a link. The two sides agree on what its fields mean.
type Message struct {
	Kind byte
	ID   int
	Name string
	Body []byte
}

// A header is the kind, then the id and the two lengths in four bytes each.
const headerSize = 13

// Link carries messages between parent and child. Sends may overlap; receives may not.
type Link struct {
	in *bufio.Reader

	mu  sync.Mutex
	out *bufio.Writer
}

func newLink(in io.Reader, out io.Writer) *Link {
	const size = 32 << 10
	return &Link{in: bufio.NewReaderSize(in, size), out: bufio.NewWriterSize(out, size)}
}

// Send writes messages, together where they are small.
func (l *Link) Send(messages ...Message) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		header := append(l.out.AvailableBuffer(), m.Kind)
		for _, n := range [...]int{m.ID, len(m.Name), len(m.Body)} {
			header = binary.LittleEndian.AppendUint32(header, uint32(n))
		}
		// Flush reports an error of any of these.
		_, _ = l.out.Write(append(header, m.Name...))
		_, _ = l.out.Write(m.Body)
	}
	return l.out.Flush()
}

// Receive waits for a message. It fails once the other side has gone.
func (l *Link) Receive() (Message, error) {
	header, err := l.in.Peek(headerSize)
	if err != nil {
		return Message{}, err
	}
	field := func(i int) int { return int(binary.LittleEndian.Uint32(header[1+4*i:])) }
	m, nameEnd := Message{Kind: header[0], ID: field(0)}, headerSize+field(1)
	data := make([]byte, nameEnd+field(2))
	_, err = io.ReadFull(l.in, data)
	m.Name, m.Body = string(data[headerSize:nameEnd]), data[nameEnd:]
	return m, err
}
