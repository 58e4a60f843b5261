package glob

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMatchAgreesWithARegularExpression(t *testing.T) {
	text := rapid.StringOfN(rapid.RuneFrom([]rune("aaéè**?/[\n")), 0, 5, -1)
	translate := strings.NewReplacer("*", ".*", "?", ".", "[", `\[`)
	rapid.Check(t, func(t *rapid.T) {
		pattern := text.Draw(t, "pattern")
		reference := regexp.MustCompile("(?s)^" + translate.Replace(pattern) + "$")
		for _, name := range rapid.SliceOfN(text, 20, 20).Draw(t, "names") {
			if got := Match(pattern, name); got != reference.MatchString(name) {
				t.Fatalf("Match(%q, %q) = %v", pattern, name, got)
			}
		}
	})
}

func TestManyStarsDoNotBacktrackForever(t *testing.T) {
	if Match(strings.Repeat("*a", 100)+"b", strings.Repeat("a", 10_000)) {
		t.Error("matched without the last letter")
	}
}

func TestFirst(t *testing.T) {
	if got, ok := First([]string{"write_*", "read_*", "*"}, "read_file"); got != "read_*" || !ok {
		t.Errorf("got %q, %v", got, ok)
	}
}
