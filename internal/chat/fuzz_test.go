package chat

import (
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
)

func FuzzACommandIsWhatWasTyped(f *testing.F) {
	for _, line := range []string{"/mcp  help", "/help\tchat", "/model a/b c", "/mcp login", "/"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		m, _ := testModel()
		c, argument, err := m.parse(line)
		words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
		if err != nil && fault.From(err).Hint == "" || err == nil && words(c.name+" "+argument) != words(line) {
			t.Fatalf("got %q with %q, %v", c.name, argument, err)
		}
	})
}

func FuzzAPromptGetsEachArgument(f *testing.F) {
	f.Add("two  words", "x=y")
	f.Fuzz(func(t *testing.T, first, second string) {
		if strings.Contains(first+" "+second, "one=") || strings.Contains(first+" "+second, "two=") {
			return
		}
		got := prompt{arguments: []argument{{Name: "one"}, {Name: "two"}}}.parse(first + " two=" + second)
		if strings.Trim(got["one"], " ") != strings.Trim(first, " ") || strings.Trim(got["two"], " ") != strings.Trim(second, " ") {
			t.Fatalf("got %q", got)
		}
	})
}
