package proc

import (
	"bytes"
	"strings"
	"sync"
)

const tailSize = 4 << 10

// tail keeps the end of a stream.
type tail struct {
	mu   sync.Mutex
	last []byte
	cut  bool
}

func (t *tail) add(piece []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last, piece...)
	if extra := len(t.last) - tailSize; extra > 0 {
		t.last, t.cut = t.last[:copy(t.last, t.last[extra:])], true
	}
}

// String starts at a whole line where it can, else at a whole word, since half a
// secret would not be recognised and masked.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := bytes.TrimSpace(t.last)
	if t.cut {
		end := bytes.IndexByte(text, '\n')
		if end < 0 {
			end = bytes.IndexAny(text, " \t\"',&")
		}
		text = text[end+1:]
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}
