package linelog

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/rawjson"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func line(text string) []byte { return BeginLine(nil, time.Now()).Text("text", text).End() }

func write(t *testing.T, w *Writer, at time.Time, text string) {
	t.Helper()
	if err := w.Write(at, line(text)); err != nil {
		t.Fatal(err)
	}
}

func collect(into *[]string) Visitor {
	return func(line []byte) bool {
		*into = append(*into, rawjson.Text(rawjson.Get(line, "text")))
		return true
	}
}

func after(folder Folder, cursor Cursor) (texts []string, next Cursor) {
	next = must(folder.After(cursor, collect(&texts)))
	return texts, next
}

const writers, linesEach = 4, 3000

func shared(dir string) Folder { return Folder{dir, 16 << 10, 1000} }

func TestMain(m *testing.M) {
	dir := os.Getenv("LINELOG_WRITE_TO")
	if dir == "" {
		os.Exit(m.Run())
	}
	writer := Writer{Folder: shared(dir)}
	for i := range linesEach {
		if err := writer.Write(time.Now(), line(fmt.Sprint(os.Getpid(), " ", i))); err != nil {
			panic(err)
		}
	}
}

func TestProcessesLoseNoLineAcrossRotation(t *testing.T) {
	folder := shared(t.TempDir())
	var children []*exec.Cmd
	for range writers {
		child := exec.Command(must(os.Executable()))
		child.Env = append(os.Environ(), "LINELOG_WRITE_TO="+folder.Dir)
		if err := child.Start(); err != nil {
			t.Fatal(err)
		}
		children = append(children, child)
	}
	for _, child := range children {
		if err := child.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	texts, _ := after(folder, "")
	next := map[string]int{}
	for _, text := range texts {
		pid, n, _ := strings.Cut(text, " ")
		if n != fmt.Sprint(next[pid]) {
			t.Fatalf("line %q after %d of that writer", text, next[pid])
		}
		next[pid]++
	}
	if len(texts) != writers*linesEach || len(must(folder.List())) < 10 {
		t.Errorf("%d lines in %d segments", len(texts), len(must(folder.List())))
	}
}

func TestLogIsBoundedAndAnIdleWriterCatchesUp(t *testing.T) {
	folder, now := Folder{t.TempDir(), 4 << 10, 3}, time.Now()
	idle, busy := &Writer{Folder: folder}, &Writer{Folder: folder}
	defer idle.Close()
	defer busy.Close()
	write(t, idle, now, "first")
	_ = os.WriteFile(folder.Path(1)+".index", nil, 0o600)
	for range 2000 {
		write(t, busy, now, "filler")
	}
	write(t, idle, now.Add(time.Second), "last")
	for range 100 { // Windows deletes the idle writer's old segment only at the next turn
		write(t, busy, now, "filler")
	}
	if texts, _ := after(folder, ""); !slices.Contains(texts, "last") || len(must(os.ReadDir(folder.Dir))) != 3 {
		t.Errorf("lost the idle writer's line, or kept %d files", len(must(os.ReadDir(folder.Dir))))
	}
}

func TestFollowerSeesALateLineInTheFullSegment(t *testing.T) {
	folder, now := Folder{t.TempDir(), 4 << 10, 3}, time.Now()
	late, busy := &Writer{Folder: folder}, &Writer{Folder: folder}
	defer late.Close()
	defer busy.Close()
	write(t, late, now, "early")
	for range 100 {
		write(t, busy, now, "filler")
	}
	cursor := folder.Latest(must(folder.Ends()))
	write(t, late, now, "late")
	write(t, busy, now, "new")
	texts, cursor := after(folder, cursor)
	if again, _ := after(folder, cursor); !slices.Equal(texts, []string{"late", "new"}) || again != nil {
		t.Errorf("got %q, then %q", texts, again)
	}
}

func bothWays(t *testing.T, data []byte) []string {
	folder := Folder{Dir: t.TempDir()}
	if err := os.WriteFile(folder.Path(1), data, 0o600); err != nil {
		t.Fatal(err)
	}
	var forward, backward []string
	must(folder.Forward(Position{1, 0}, collect(&forward)))
	must(folder.Backward(Position{1, int64(len(data))}, collect(&backward)))
	if slices.Reverse(backward); !slices.Equal(forward, backward) {
		t.Fatalf("%d lines forward, %d backward", len(forward), len(backward))
	}
	return forward
}

func TestDamageCostsOnlyTheDamagedLine(t *testing.T) {
	tricky := `{"time":"x"}` + "\n"
	data := slices.Concat(line("a"), line("torn")[:30], line(tricky), []byte("\njunk\n"), make([]byte, 3*blockBytes), line("b"),
		bytes.Repeat(line("c"), 20_000), line("unfinished")[:45])
	if got, want := bothWays(t, data), append([]string{"a", tricky, "b"}, slices.Repeat([]string{"c"}, 20_000)...); !slices.Equal(got, want) {
		t.Errorf("got %d lines, beginning %q", len(got), got[:4])
	}
}

func FuzzReadingBothWaysAgrees(f *testing.F) {
	f.Add(slices.Concat(line("a"), line("b")[:20], line("c")))
	f.Fuzz(func(t *testing.T, data []byte) { bothWays(t, data[:min(len(data), blockBytes/2)]) })
}
