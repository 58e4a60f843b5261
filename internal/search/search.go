// Package search ranks tools against a query in plain words.
//
// Start with [New] and [Index.Search]. The ranking is BM25F over names,
// descriptions and parameters; docs/search.md explains it. Which tools a
// caller may see is decided by the caller, through a filter.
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
	built func() *corpus
}

// New returns an index of docs, which must not change afterwards. It costs
// nothing until the first search.
func New(docs []Doc) *Index {
	return &Index{docs: docs, built: sync.OnceValue(func() *corpus { return build(docs) })}
}

// Search returns at most limit tools that keep accepts, best first; a nil keep
// accepts all. A tool whose name is the whole query comes first. Equal scores
// keep the order of the docs.
func (ix *Index) Search(query string, limit int, keep func(doc int) bool) []Hit {
	query = strings.TrimSpace(query)
	if limit <= 0 || query == "" {
		return nil
	}
	scores := ix.built().score(query)
	ix.promoteNamed(query, scores)
	return best(scores, limit, keep)
}

// promoteNamed lifts the tools that query names above all others.
func (ix *Index) promoteNamed(query string, scores []float32) {
	var top float32
	for _, score := range scores {
		top = max(top, score)
	}
	for i := range ix.docs {
		if doc := &ix.docs[i]; doc.Name == query || doc.VisibleName == query || doc.Server+"."+doc.Name == query || doc.Server+"__"+doc.Name == query {
			scores[i] += top + 1
		}
	}
}

func best(scores []float32, limit int, keep func(doc int) bool) []Hit {
	var hits []Hit
	for doc, score := range scores {
		if score > 0 && (keep == nil || keep(doc)) {
			hits = append(hits, Hit{doc, float64(score)})
		}
	}
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	return hits[:min(limit, len(hits))]
}
