// Package shellword writes commands that are safe to paste into a POSIX shell.
package shellword

import (
	"strings"
	"unicode"
)

// Join returns words as one command line, quoting those that need it.
func Join(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}

// Quote returns word as one argument, in quotes if it needs them.
func Quote(word string) string {
	if word == "" || strings.ContainsFunc(word, special) {
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return word
}

func special(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.,/:=@%+", r)
}
