// Package search ranks tools against a query in plain words, offline.
//
// Start with [New] and [Index.Search]. The ranking is BM25F over names,
// descriptions and schemas (corpus.go), widened by the related words in the
// lexicon folder (query.go); docs/search.md explains it. Which tools may be
// shown is for the caller to decide, through a filter.
package search

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Doc is one tool, as the index sees it.
type Doc struct {
	Server, ServerDescription             string
	Name, VisibleName, Title, Description string
	InputSchema                           rawjson.Value
}

// Hit is one result. Doc is a position in the slice given to [New]. Scores
// compare only within one search.
type Hit struct {
	Doc   int
	Score float64
}

// Index is immutable and safe for concurrent use.
type Index struct {
	docs  []Doc
	built func() (*corpus, names)
}

// New returns an index of docs, which must not change afterwards. It costs
// nothing until the first search.
func New(docs []Doc) *Index {
	return &Index{docs: docs, built: sync.OnceValues(func() (*corpus, names) {
		return newCorpus(docs), newNames(docs)
	})}
}

// Search returns at most limit matching tools that keep accepts, best first; a
// nil keep accepts all. A tool whose name is the whole query comes first, and
// equal scores keep the order of the docs. keep is asked only about tools that
// would otherwise be among the best so far.
func (ix *Index) Search(query string, limit int, keep func(doc int) bool) []Hit {
	query = strings.TrimSpace(query)
	if limit <= 0 || query == "" {
		return nil
	}
	corpus, names := ix.built()
	scores := corpus.score(corpus.parse(query))
	names.promote(ix.docs, query, scores)
	return best(scores, limit, keep)
}

// best avoids sorting every match: whenever it holds twice the limit it drops
// the worse half, which sets a bar for the rest.
func best(scores []float32, limit int, keep func(doc int) bool) []Hit {
	var hits []Hit
	var bar float32
	for doc, score := range scores {
		if score <= bar || keep != nil && !keep(doc) {
			continue
		}
		if hits = append(hits, Hit{doc, float64(score)}); len(hits)/2 >= limit {
			hits = top(hits, limit)
			bar = float32(hits[limit-1].Score)
		}
	}
	return top(hits, limit)
}

func top(hits []Hit, limit int) []Hit {
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Doc-b.Doc) })
	return hits[:min(limit, len(hits))]
}
