package transport

import (
	"bytes"
	"strings"
)

// maxNote bounds one line of a server's log.
const maxNote = 8 << 10

func note(to Receiver, prefix string, line []byte) {
	line = bytes.TrimRight(line, " \t\r\n")
	if len(line) == 0 {
		return
	}
	ellipsis := ""
	if len(line) > maxNote {
		line, ellipsis = line[:maxNote], "…"
		// Half a credential would not be recognised and masked.
		if end := bytes.LastIndexAny(line, " \t\"',;&"); end >= maxNote/2 {
			line = line[:end+1]
		}
	}
	to.Note(prefix + strings.ToValidUTF8(string(line), "\uFFFD") + ellipsis)
}

func noteSkipped(to Receiver, text []byte) { note(to, "skipped output that is not JSON-RPC: ", text) }

// noteWriter makes a note of each line written to it.
type noteWriter struct {
	to   Receiver
	line []byte
}

func (w *noteWriter) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		// One byte past the bound shows that the line was cut.
		w.line = append(w.line, piece[:min(len(piece), maxNote+1-len(w.line))]...)
		if piece[len(piece)-1] == '\n' {
			w.flush()
		}
	}
	return len(p), nil
}

func (w *noteWriter) flush() {
	note(w.to, "", w.line)
	w.line = w.line[:0]
}
