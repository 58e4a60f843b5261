package audit

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

func FuzzLine(f *testing.F) {
	f.Add(`{"time":"2026-01-02T03:04:05Z","id":"a","tool":"b\"c","durationMs":1.5,"outcome":"ok"}`)
	f.Fuzz(func(t *testing.T, text string) {
		parseLine([]byte(text))
		idOf([]byte(text))
		line, _ := json.Marshal(map[string]string{"tool": text})
		if got := parseLine(line); utf8.ValidString(text) && got.Tool != text {
			t.Fatalf("%s was read as %+v", line, got)
		}
	})
}
