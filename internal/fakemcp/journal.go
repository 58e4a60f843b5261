package fakemcp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Journal is the file named by --journal. Several processes may share one. Each
// line is written before the server acts on it, and is one of:
//
//	start PID
//	grandchild PID
//	call TOOL ARGUMENTS
//	cancel TOOL ARGUMENTS   that call was cancelled while it ran
//	METHOD PARAMS           any other request or notification
type Journal string

// NewJournal names a journal that lasts as long as the test.
func NewJournal(t testing.TB) Journal { return Journal(filepath.Join(t.TempDir(), "journal")) }

// Flag returns the flag that makes a server write to j.
func (j Journal) Flag() string { return "--journal=" + string(j) }

// Lines returns the rest of each line that begins with prefix.
func (j Journal) Lines(prefix string) []string {
	data, _ := os.ReadFile(string(j)) // absent until the first line
	var found []string
	for line := range strings.Lines(string(data)) {
		if rest, ok := strings.CutPrefix(line, prefix); ok && strings.HasSuffix(line, "\n") {
			found = append(found, strings.TrimSpace(rest))
		}
	}
	return found
}

// Count returns how many lines begin with prefix.
func (j Journal) Count(prefix string) int { return len(j.Lines(prefix)) }

// Await waits until at least n lines begin with prefix.
func (j Journal) Await(t testing.TB, prefix string, n int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); j.Count(prefix) < n; time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("want %d lines that begin with %q; the journal has:\n%s", n, prefix, strings.Join(j.Lines(""), "\n"))
		}
	}
}

func (s *Server) record(event string, detail rawjson.Value) {
	if s.journal == "" {
		return
	}
	file, err := os.OpenFile(s.journal, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return // the test has ended, and its folder is gone
	}
	defer file.Close()
	const longest = 4 << 10
	_, _ = file.WriteString(event + " " + string(rawjson.OneLine(detail[:min(len(detail), longest)])) + "\n")
}
