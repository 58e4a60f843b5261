package search

import (
	"embed"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

//go:embed lexicon/*.txt
var lexicon embed.FS

// A term is something a tool can match: a stem, a phrase, or a whole group of
// related words, which a tool holds as often as it holds the members.
type term struct {
	stop, common     bool
	synonyms, topics []*term         // the groups that this term is in
	phrases          map[*term]*term // the phrases that it starts, by their second word
	opposites        []*term
	postings         []posting
	named            []int32 // the docs with it in their name, if it has opposites
}

// vocabulary holds the terms of the lexicon and of one catalogue.
type vocabulary struct {
	terms     []*term
	byWord    map[string]*term // as written and as folded, so that each spelling is stemmed once
	byStem    map[string]*term
	byInitial [256][]string     // folded words, by their first byte
	forms     map[string]string // stems that overrule the stemmer
	gloss     glossary
}

func newVocabulary() *vocabulary {
	v := &vocabulary{byWord: map[string]*term{}, byStem: map[string]*term{}, forms: map[string]string{}, gloss: glossary{}}
	for _, line := range lexiconLines("forms") {
		for _, form := range line {
			v.forms[form] = "=" + line[0] // marked, so that no real stem equals it
		}
	}
	// Stop words go by spelling alone: "can" is one, and "canned" is not.
	for _, word := range slices.Concat(lexiconLines("stop")...) {
		v.byWord[word] = &term{stop: true}
	}
	for _, word := range slices.Concat(lexiconLines("common")...) {
		v.add(word).common = true
	}
	v.addGroups("synonyms", func(t *term) *[]*term { return &t.synonyms })
	v.addGroups("topics", func(t *term) *[]*term { return &t.topics })
	for _, line := range lexiconLines("opposites") {
		a, b := v.add(line[0]), v.add(line[1])
		a.opposites, b.opposites = append(a.opposites, b), append(b.opposites, a)
	}
	for _, line := range lexiconLines("chinese") {
		english := slices.IndexFunc(line, func(word string) bool { return word[0] < utf8.RuneSelf })
		for _, word := range line[:english] {
			v.gloss[word] = line[english:]
		}
	}
	return v
}

// lexiconLines returns the words on each line of a lexicon file.
func lexiconLines(name string) [][]string {
	content, err := lexicon.ReadFile("lexicon/" + name + ".txt")
	if err != nil {
		panic(err) // the files are compiled in
	}
	var lines [][]string
	for line := range strings.Lines(string(content)) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
			lines = append(lines, fields)
		}
	}
	return lines
}

func (v *vocabulary) addGroups(file string, groupsOf func(*term) *[]*term) {
	for _, line := range lexiconLines(file) {
		group := v.newTerm()
		for _, entry := range line {
			if groups := groupsOf(v.addEntry(entry)); !slices.Contains(*groups, group) {
				*groups = append(*groups, group)
			}
		}
	}
}

// addEntry adds a word, or a phrase written as two words with an underscore.
func (v *vocabulary) addEntry(entry string) *term {
	before, after, isPhrase := strings.Cut(entry, "_")
	first := v.add(before)
	if !isPhrase {
		return first
	}
	second := v.add(after)
	if first.phrases == nil {
		first.phrases = map[*term]*term{}
	}
	if first.phrases[second] == nil {
		first.phrases[second] = v.newTerm()
	}
	return first.phrases[second]
}

func (v *vocabulary) newTerm() *term {
	t := new(term)
	v.terms = append(v.terms, t)
	return t
}

// add returns the term of word, making it if need be.
func (v *vocabulary) add(word string) *term {
	if t := v.byWord[word]; t != nil {
		return t
	}
	folded := fold(word)
	t := v.byWord[folded]
	if t == nil {
		root := v.stem(folded)
		if t = v.byStem[root]; t == nil {
			t = v.newTerm()
			v.byStem[root] = t
		}
		v.byWord[folded] = t
		if folded != "" {
			v.byInitial[folded[0]] = append(v.byInitial[folded[0]], folded)
		}
	}
	v.byWord[word] = t
	return t
}

// find returns the term of a folded word, or nil.
func (v *vocabulary) find(folded string) *term {
	if t := v.byWord[folded]; t != nil {
		return t
	}
	return v.byStem[v.stem(folded)]
}

func (v *vocabulary) stem(folded string) string {
	if root, found := v.forms[folded]; found {
		return root
	}
	return stem(folded)
}

// addText yields the terms of text, phrases included and stop words left out.
func (v *vocabulary) addText(text string) iter.Seq[*term] {
	return func(yield func(*term) bool) {
		var previous *term
		for word := range words(text, v.gloss) {
			t := v.add(word)
			if phrase := previous.followedBy(t); phrase != nil && !yield(phrase) {
				return
			}
			if !t.stop && !yield(t) {
				return
			}
			previous = t
		}
	}
}

// followedBy returns the phrase that t and next make, or nil. Either may be nil.
func (t *term) followedBy(next *term) *term {
	if t == nil {
		return nil
	}
	return t.phrases[next]
}
