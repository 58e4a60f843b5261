package audit

import (
	"os"
	"reflect"
	"testing"

	"github.com/toolpost/toolpost/internal/linelog"
)

func FuzzAnIndexThatIsCutShortIsBuiltAgain(f *testing.F) {
	f.Add(`{"time":"2026-01-02T03:04:05Z","id":"a","tool":"b"}`+"\n"+`{"time":"2026-01-02T03:04:05Z","id":"c","server":"s","outcome":"ok"}`+"\n", uint(150))
	f.Fuzz(func(t *testing.T, segment string, keep uint) {
		folder := linelog.Folder{Dir: t.TempDir()}
		path := folder.Path(1) + ".index"
		load := func() []any {
			x, err := loadIndex(folder, linelog.Position{Segment: 1, Offset: int64(len(segment))})
			if err != nil {
				t.Fatal(err)
			}
			return []any{x.Covers, string(x.packed), x.names, len(x.Open), len(x.Closes)}
		}
		write := func(path string, data []byte) {
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		write(folder.Path(1), []byte(segment))
		built := load()
		saved, _ := os.ReadFile(path) // an empty segment has none
		for _, data := range [][]byte{saved, saved[:keep%uint(len(saved)+1)]} {
			if write(path, data); !reflect.DeepEqual(load(), built) {
				t.Fatalf("with %d bytes of %d: got %q, want %q", len(data), len(saved), load(), built)
			}
		}
	})
}
