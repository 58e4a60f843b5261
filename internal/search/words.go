package search

import (
	"iter"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// words yields the words of text in lower case, split at punctuation and
// camelCase. Scripts written without spaces yield overlapping pairs.
func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			runes := []rune(run)
			for start, i := 0, 1; i <= len(runes); i++ {
				if i < len(runes) && !boundary(runes, i) {
					continue
				}
				end := i
				if i < len(runes) && unspaced(runes[start]) && unspaced(runes[i]) {
					end++
				}
				if !yield(strings.ToLower(string(runes[start:end]))) {
					return
				}
				start = i
			}
		}
	}
}

func boundary(runes []rune, i int) bool {
	before, at := runes[i-1], runes[i]
	return unspaced(before) || unspaced(at) ||
		unicode.IsUpper(at) && (!unicode.IsUpper(before) || i+1 < len(runes) && unicode.IsLower(runes[i+1]))
}

func unspaced(r rune) bool {
	return r >= 0x3040 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul)
}

const stopWords = " a about an and any are as at be but by can could do does for from has have how i if in into is it its me my of on or our please s should so some t that the their them then there these they this to us was we were what when where which who will with would you your "

// stem returns the term that stands for word, or "" for a stop word.
func stem(word string) string {
	if strings.Contains(stopWords, " "+word+" ") {
		return ""
	}
	env := snowballstem.NewEnv(word)
	english.Stem(env)
	return env.Current()
}
