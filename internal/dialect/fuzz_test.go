package dialect

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolpost/toolpost/internal/shellword"
)

func FuzzQuotedWordsSplitBack(f *testing.F) {
	f.Add(`C:\Program Files\x "y"`, "${A:-b c}")
	f.Add(`${ \`, "")
	f.Fuzz(func(t *testing.T, first, second string) {
		splitWords(first)
		words := []string{first, second}
		if strings.Contains(first+second, "'") || !utf8.ValidString(first) || !utf8.ValidString(second) {
			return
		}
		if got := splitWords(shellword.Join(words)); !slices.Equal(got, words) {
			t.Fatalf("got %q", got)
		}
	})
}
