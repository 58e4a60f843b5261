package approval

import (
	"runtime"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestLongArgumentsLoseTheirMiddle(t *testing.T) {
	half := strings.Repeat("天", shownRunes/2-1)
	got := Prompt{Arguments: rawjson.String(half + strings.Repeat("x", 50_000) + half)}.Details()
	if want := `"` + half + "\n[50000 characters not shown]\n" + half + `"`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestShowingDeepArgumentsTakesLittleMemory(t *testing.T) {
	deep := rawjson.Value(strings.Repeat("[", 900) + strings.Repeat("1,", 100_000) + "1" + strings.Repeat("]", 900))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	Prompt{Arguments: deep}.Details()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > 4<<20 {
		t.Errorf("%d bytes of arguments took %d", len(deep), used)
	}
}
