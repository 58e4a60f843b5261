package search

import (
	"math"
	"slices"
)

// The constants of BM25: how soon repeats of a word stop adding to a score,
// and how much a long field is held against a tool.
const (
	saturation    = 2
	lengthPenalty = 0.5
)

// A posting is what one term adds to the score of one tool. While the corpus
// is being built, score holds the term's weighted count instead.
type posting struct {
	doc   int32
	score float32
}

// corpus is the inverted index of a catalogue.
type corpus struct {
	*vocabulary
	size int
}

func newCorpus(docs []Doc) *corpus {
	c := &corpus{vocabulary: newVocabulary(), size: len(docs)}
	analysed, average := c.analyse(docs)
	for doc, terms := range analysed {
		for f, field := range terms {
			count := fieldWeights[f] / (1 - lengthPenalty + lengthPenalty*float32(len(field))/average[f])
			for _, t := range field {
				t.count(int32(doc), count)
				if f == nameField && t.opposites != nil {
					t.named = append(t.named, int32(doc))
				}
			}
		}
	}
	for _, t := range c.terms {
		t.countsToScores(len(docs))
	}
	return c
}

// analyse returns the terms in each field of each doc, and each field's average length.
func (c *corpus) analyse(docs []Doc) (analysed [][fieldCount][]*term, average [fieldCount]float32) {
	analysed = make([][fieldCount][]*term, len(docs))
	var terms []*term
	for doc := range docs {
		for f, text := range fieldTexts(&docs[doc]) {
			terms = slices.AppendSeq(terms[:0], c.addText(text))
			analysed[doc][f] = slices.Clone(terms)
			average[f] += float32(len(terms)) / float32(len(docs))
		}
	}
	return analysed, average
}

// count records an occurrence of t, and so of its groups. Docs come in order.
func (t *term) count(doc int32, count float32) {
	if last := len(t.postings) - 1; last >= 0 && t.postings[last].doc == doc {
		t.postings[last].score += count
	} else {
		t.postings = append(t.postings, posting{doc, count})
	}
	for _, group := range t.synonyms {
		group.count(doc, count)
	}
	for _, group := range t.topics {
		group.count(doc, count)
	}
}

func (t *term) countsToScores(docs int) {
	holders := float64(len(t.postings))
	rarity := float32(math.Log(1 + (float64(docs)-holders+0.5)/(holders+0.5)))
	for i, p := range t.postings {
		t.postings[i].score = rarity * p.score / (p.score + saturation)
	}
}

// score returns every doc's score: the sum, over the clauses, of the best
// match that the doc has for each.
func (c *corpus) score(clauses []clause) []float32 {
	scores, best := make([]float32, c.size), make([]float32, c.size)
	for _, clause := range clauses {
		clear(best)
		for _, option := range clause.options {
			weight := clause.weight * option.weight
			for _, p := range option.term.postings {
				before := best[p.doc]
				after := max(before, weight*p.score)
				best[p.doc] = after
				scores[p.doc] += after - before
			}
		}
	}
	demoteOpposites(clauses, scores)
	return scores
}

// demoteOpposites lowers a tool that is named for undoing what the query asks: it
// shares most words with the right one, as "close all open tabs" does with "open a tab".
func demoteOpposites(clauses []clause, scores []float32) {
	var asked, undoing []int32
	for _, c := range clauses {
		if c.word != nil {
			asked = append(asked, c.word.named...)
			for _, opposite := range c.word.opposites {
				undoing = append(undoing, opposite.named...)
			}
		}
	}
	settled := make([]bool, len(scores))
	for _, doc := range asked {
		settled[doc] = true
	}
	for _, doc := range undoing {
		if !settled[doc] {
			scores[doc], settled[doc] = scores[doc]/2, true
		}
	}
}
