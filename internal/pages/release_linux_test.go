package pages

import (
	"slices"
	"strings"
	"testing"
)

const sample = `00400000-01a1c000 r-xp 00000000 fe:00 103 /usr/bin/tool post
Rss:               12388 kB
Anonymous:             0 kB
01a1c000-0347c000 r--p 0161c000 fe:00 103 /usr/bin/tool post
Anonymous:            40 kB
0347c000-0364e000 rw-p 0307c000 fe:00 103 /usr/bin/tool post
Anonymous:             0 kB
0364e000-058c0000 r--p 0307c000 fe:00 103 /usr/bin/tool post
Anonymous:             0`

func TestOnlyUnwrittenReadOnlyMappingsAreReleased(t *testing.T) {
	if got, want := clean(sample), []mapping{{0x400000, 0x1a1c000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	Release() // the test's own code must come back
}

func FuzzClean(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, smaps string) {
		if found := clean(smaps); len(found) > strings.Count(smaps, " 0 kB") {
			t.Errorf("found %x", found)
		}
	})
}
