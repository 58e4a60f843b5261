package inert

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzNothingSteersATerminal(f *testing.F) {
	f.Add("a\x1b[2J\r\n\x9b\u009b\u202e\x7f", 5)
	f.Fuzz(func(t *testing.T, text string, width int) {
		steers := func(r rune) bool {
			return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
		}
		if safe := Text(text); !utf8.ValidString(safe) || strings.ContainsFunc(safe, steers) || Text(safe) != safe {
			t.Fatalf("Text gave %q", safe)
		}
		if line := Clip(text, width); strings.ContainsFunc(line, unicode.IsControl) || utf8.RuneCountInString(line) > max(width, 0) {
			t.Fatalf("Clip gave %q", line)
		}
	})
}
