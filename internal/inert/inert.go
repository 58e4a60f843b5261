// Package inert makes text from servers and models safe to show on a terminal.
package inert

import (
	"strings"
	"unicode"
)

// Text replaces whatever could move the cursor, start an escape sequence or
// reorder the line with a visible stand-in. Newlines and tabs stay.
func Text(s string) string {
	return strings.Map(func(r rune) rune {
		const controlPictures = 0x2400
		switch {
		case ' ' <= r && r <= '~', r == '\n', r == '\t':
			return r
		case r < ' ':
			return controlPictures + r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return unicode.ReplacementChar
		default:
			return r
		}
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// Line is [Text] on one line, with runs of white space made single.
func Line(s string) string { return Text(strings.Join(strings.Fields(s), " ")) }

// Clip is [Line] cut to at most width characters, ending in an ellipsis when cut.
func Clip(s string, width int) string {
	runes := []rune(Line(s))
	if len(runes) <= width {
		return string(runes)
	}
	if width <= 0 {
		return ""
	}
	return string(runes[:width-1]) + "…"
}
