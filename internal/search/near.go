package search

import (
	"slices"
	"strings"
)

// Shorter words have too many neighbours for a guess to be of use. In bytes.
const (
	shortestPrefix = 3
	shortestRoot   = 5
	shortestTypo   = 4
)

// near returns the terms that a folded word may stand for when no tool has it.
// It trusts the first letter, which people seldom get wrong.
func (v *vocabulary) near(word string, mayBeTypo bool) []*term {
	if len(word) < shortestPrefix || '0' <= word[0] && word[0] <= '9' {
		return nil
	}
	var terms []*term
	for _, known := range v.byInitial[word[0]] {
		if strings.HasPrefix(known, word) ||
			len(known) >= shortestRoot && strings.HasPrefix(word, known) ||
			mayBeTypo && len(word) >= shortestTypo && oneEditApart(word, known) {
			if t := v.byWord[known]; !t.common && !slices.Contains(terms, t) {
				terms = append(terms, t)
			}
		}
		if len(terms) == mostGuesses {
			break
		}
	}
	return terms
}

// mostGuesses bounds the work for a prefix that a great many words share.
const mostGuesses = 32

// oneEditApart reports whether two different words become equal when one byte
// is added, dropped or changed, or two neighbours are swapped.
func oneEditApart(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a)-len(b) > 1 {
		return false
	}
	for b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) != len(b) {
		return a[1:] == b
	}
	return a != "" && (a[1:] == b[1:] || a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:])
}
