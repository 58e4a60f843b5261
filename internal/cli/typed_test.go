package cli

import (
	"errors"
	"io"
	"strings"
	"testing"
)

// keystrokes gives each piece to one read, as a terminal does.
func keystrokes(pieces ...string) io.Reader {
	readers := make([]io.Reader, len(pieces))
	for i, piece := range pieces {
		readers[i] = strings.NewReader(piece)
	}
	return io.MultiReader(readers...)
}

func TestEditLine(t *testing.T) {
	long := strings.Repeat("x", 10_000)
	for want, pieces := range map[string][]string{
		"tøken":       {"\x7f", "tø", "kex", "\x7f", "\x1b[D", "n", "\r"},
		"second":      {"first", "\x15", "second\r"},
		"BEGIN\nEND":  {"BEGIN\r\nEND\r\n"},
		long + "rest": {long, "rest", "\r"},
	} {
		if got, err := editLine(keystrokes(pieces...), io.Discard); got != want || err != nil {
			t.Errorf("got %.40q, %v; want %.40q", got, err, want)
		}
	}
	for _, keys := range []string{"half\x03\r", "half\x04", "half"} {
		if got, err := editLine(keystrokes(keys), io.Discard); got != "" || !errors.Is(err, errInterrupted) {
			t.Errorf("%q gave %q, %v; want an interruption", keys, got, err)
		}
	}
}

func FuzzEditLine(f *testing.F) {
	f.Add("a\x1b[2J\x7f\x7f", "\x15b\r")
	f.Fuzz(func(t *testing.T, first, second string) {
		var echo strings.Builder
		line, _ := editLine(keystrokes(first, second), &echo)
		if strings.Contains(line+echo.String(), "\x1b") {
			t.Errorf("an escape got through: %q, echoed as %q", line, echo.String())
		}
	})
}
