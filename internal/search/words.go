package search

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// longestGloss is the length, in characters, of the longest glossary entry.
const longestGloss = 4

// glossary gives the English words for a Chinese one.
type glossary map[string][]string

// words yields the words of text, in their own letter case.
func words(text string, gloss glossary) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			class, run := firstRun(rest)
			rest = rest[len(run):]
			switch {
			case class == spaced && !splitCamel(run, yield):
				return
			case class == unspaced && (!splitPairs(run, yield) || !gloss.translate(run, yield)):
				return
			}
		}
	}
}

type runeClass int

const (
	separator runeClass = iota
	spaced
	unspaced // Chinese, Japanese and Korean, where a space does not mark each word
)

func classify(r rune) runeClass {
	switch {
	case unicode.IsDigit(r):
		return spaced
	case r < utf8.RuneSelf && !unicode.IsLetter(r):
		return separator
	case r < utf8.RuneSelf:
		return spaced
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
		return unspaced
	case unicode.IsLetter(r) || unicode.IsMark(r) && !unicode.Is(unicode.Variation_Selector, r):
		return spaced
	}
	return separator
}

// firstRun returns the longest start of text that is of one class.
func firstRun(text string) (class runeClass, run string) {
	for i, r := range text {
		if next := classify(r); i == 0 {
			class = next
		} else if next != class {
			return class, text[:i]
		}
	}
	return class, text
}

// splitCamel yields the parts of a camelCase run and then the whole of it,
// since "GitHub" is also written "github".
func splitCamel(run string, yield func(string) bool) bool {
	start, afterUpper := 0, false
	for i, r := range run {
		upper := unicode.IsUpper(r)
		if upper && i > 0 && (!afterUpper || endsAcronym(run[i+utf8.RuneLen(r):])) {
			if !yield(run[start:i]) {
				return false
			}
			start = i
		}
		afterUpper = upper
	}
	return yield(run[start:]) && (start == 0 || yield(run))
}

// endsAcronym reports whether the capital before rest starts a word: it does
// in "HTTPServer", and does not in "URLs".
func endsAcronym(rest string) bool {
	first, size := utf8.DecodeRuneInString(rest)
	second, _ := utf8.DecodeRuneInString(rest[size:])
	return unicode.IsLower(first) && (first != 's' || unicode.IsLower(second))
}

// splitPairs yields each two neighbouring characters, which finds words
// without a dictionary.
func splitPairs(run string, yield func(string) bool) bool {
	for i := range run {
		pair := firstRunes(run[i:], 2)
		if !yield(pair) {
			return false
		}
		if i+len(pair) == len(run) {
			break
		}
	}
	return true
}

// translate yields the English of each known word in run, longest match first.
func (g glossary) translate(run string, yield func(string) bool) bool {
	for run != "" {
		length := longestGloss
		for length > 1 && g[firstRunes(run, length)] == nil {
			length--
		}
		match := firstRunes(run, length)
		for _, word := range g[match] {
			if !yield(word) {
				return false
			}
		}
		run = run[len(match):]
	}
	return true
}

func firstRunes(text string, count int) string {
	for i := range text {
		if count--; count < 0 {
			return text[:i]
		}
	}
	return text
}

// fold removes letter case, accents and full-width forms.
func fold(word string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		if '\u0300' <= r && r <= '\u036f' { // the block of combining accents
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(word)))
}

// stem removes the English ending of a folded word.
func stem(word string) string {
	// The stemmer copies the word for each change, so it is kept from blobs.
	const longestWord = 40
	if len(word) > longestWord {
		return word
	}
	// It leaves the plural on a word without vowels, such as "PDFs".
	if len(word) > 2 && !strings.ContainsAny(word, "aeiouy") && !strings.HasSuffix(word, "ss") {
		return strings.TrimSuffix(word, "s")
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}
