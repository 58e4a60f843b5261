package cli

import (
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
)

func FuzzAHeaderIsCutOnceAndNeverShown(f *testing.F) {
	f.Add("Authorization", " Basic YTpi==")
	f.Add(" ", "a:b")
	f.Fuzz(func(t *testing.T, name, value string) {
		pairs, err := splitPairs("--header", []string{name + ":" + value + "confidential"}, ":=", strings.TrimSpace)
		switch _, nameless := pairs[""]; {
		case err != nil && strings.Contains(err.Error(), "confidential"), nameless:
			t.Fatalf("got %q, %v", pairs, err)
		case strings.TrimSpace(name) != "" && !strings.ContainsAny(name, ":=") && pairs[strings.TrimSpace(name)] != strings.TrimSpace(value+"confidential"):
			t.Fatalf("got %q, %v", pairs, err)
		}
	})
}

func FuzzAnAgeLiesInThePast(f *testing.F) {
	for _, text := range []string{"90m", "16383d", "-1h", "2562047h", "2026-12-31 10:00:00"} {
		f.Add(text)
	}
	now := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		since, err := parseSince(text, now)
		if isDate := strings.Count(text, "-") >= 2; err != nil && fault.From(err).Hint == "" || !isDate && since.After(now) {
			t.Fatalf("got %v, %v", since, err)
		}
	})
}
