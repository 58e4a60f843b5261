package search

import (
	"math"
	"path"
	"slices"
	"strings"
)

// What a match counts for, beside 1 for a word of the query itself.
const (
	synonymWeight = 0.7
	plainWeight   = 0.75 // a common word itself, beside its synonyms
	topicWeight   = 0.4
	guessWeight   = 0.5 // a word near one that no tool has
	minorWeight   = 0.3 // a common word, or a word inside a URL or path
)

// longestQuery, in characters, bounds the work of one search. The rest is ignored.
const longestQuery = 4000

// A clause is one thing that a query asks for, with the terms that can satisfy it.
type clause struct {
	weight  float32
	word    *term // nil for a guess
	options []option
}

type option struct {
	term   *term
	weight float32
}

// clauseKey identifies a clause, so that a repeated word counts once.
type clauseKey struct {
	term    *term
	guessed string
}

type queryParser struct {
	*vocabulary
	clauses  []clause
	position map[clauseKey]int
}

func (v *vocabulary) parse(query string) []clause {
	p := queryParser{vocabulary: v, position: map[clauseKey]int{}}
	var prose strings.Builder
	for field := range strings.FieldsSeq(firstRunes(query, longestQuery)) {
		if kind := argumentKind(field); kind != "" {
			p.addWords(kind, 1)
			p.addWords(field, minorWeight)
		} else {
			writeWords(&prose, field)
		}
	}
	p.addWords(prose.String(), 1)
	return p.clauses
}

// argumentKind names what a URL or a path is, and returns "" for anything else.
// Such a field is a value for the tool, so its kind says more than its words.
func argumentKind(field string) string {
	field = strings.TrimRight(strings.TrimLeft(field, "\"'`(<["), "\"'`)>].,;:?!")
	switch {
	case strings.Contains(field, "://"), isHost(field):
		return "url"
	case strings.HasPrefix(strings.TrimLeft(field, "~."), "/") && len(field) > 1, strings.Contains(field, `:\`):
		return "file " + path.Ext(field)
	}
	return ""
}

// isHost knows only the endings that no kind of file has.
func isHost(field string) bool {
	return slices.Contains([]string{".com", ".org", ".net", ".io", ".dev", ".edu", ".gov"}, path.Ext(field)) && field[0] != '.' && !strings.ContainsAny(field, `@/\`)
}

func (p *queryParser) addWords(text string, weight float32) {
	var previous *term
	var previousWord string
	for word := range words(text, p.gloss) {
		word = fold(word)
		t := p.find(word)
		if t == nil || len(t.postings) == 0 && !t.stop && !t.common {
			p.addGuesses(word, t == nil, weight)
		}
		p.addTerm(t, weight)
		p.addTerm(previous.followedBy(t), weight)
		// "file system" also asks for "filesystem".
		if previous != nil && !previous.stop && t != nil && !t.stop {
			p.addTerm(p.byWord[previousWord+word], weight)
		}
		previous, previousWord = t, word
	}
}

func (p *queryParser) addTerm(t *term, weight float32) {
	if t == nil || t.stop {
		return
	}
	if t.common {
		weight *= minorWeight
	}
	if c, isNew := p.clause(clauseKey{term: t}, weight); isNew {
		c.allow(t)
	}
	// A topic is a clause of its own: it adds to a match of the word, and it
	// counts once however many of its words the query has.
	for _, topic := range t.topics {
		p.addTerm(topic, weight*topicWeight*share(t.topics))
	}
}

func (p *queryParser) addGuesses(word string, mayBeTypo bool, weight float32) {
	if c, isNew := p.clause(clauseKey{guessed: word}, weight*guessWeight); isNew {
		for _, t := range p.near(word, mayBeTypo) {
			c.allow(t)
		}
	}
}

// clause returns the clause for key, raised to at least weight.
func (p *queryParser) clause(key clauseKey, weight float32) (c *clause, isNew bool) {
	i, found := p.position[key]
	if !found {
		i = len(p.clauses)
		p.position[key] = i
		p.clauses = append(p.clauses, clause{word: key.term})
	}
	c = &p.clauses[i]
	c.weight = max(c.weight, weight)
	return c, !found
}

// allow lets t or a synonym of it satisfy the clause.
func (c *clause) allow(t *term) {
	own := option{t, 1}
	if t.common && t.synonyms != nil { // that few tools say "make" is chance, so it counts little more than "create"
		own.weight = plainWeight
	}
	c.options = append(c.options, own)
	for _, group := range t.synonyms {
		c.options = append(c.options, option{group, synonymWeight * share(t.synonyms)})
	}
}

// share is what each group gets of a word that is in all of groups: a word
// with many senses is weaker evidence for any one.
func share(groups []*term) float32 {
	return float32(1 / math.Sqrt(float64(len(groups))))
}
