package search

import (
	"slices"
	"strings"
	"unicode"
)

// names lists docs by the loose form of each name that they go by.
type names map[string][]int

func newNames(docs []Doc) names {
	n := make(names, 2*len(docs))
	for i := range docs {
		doc := &docs[i]
		for _, name := range [...]string{doc.Name, doc.Server + doc.Name, doc.VisibleName} {
			key := loose(name)
			if named := n[key]; len(named) == 0 || named[len(named)-1] != i {
				n[key] = append(named, i)
			}
		}
	}
	return n
}

// loose drops case and punctuation, so that "Read file" meets "read_file".
func loose(name string) string {
	return strings.Map(func(r rune) rune {
		if classify(r) == separator {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// promote lifts the docs that query names above all others, and a closer
// naming above a looser one.
func (n names) promote(docs []Doc, query string, scores []float32) {
	key := loose(query)
	if len(n[key]) == 0 {
		return
	}
	step := slices.Max(scores) + 1
	for _, i := range n[key] {
		switch doc := &docs[i]; {
		case query == doc.VisibleName, query == doc.Server+"."+doc.Name, query == doc.Server+"__"+doc.Name:
			scores[i] += 3 * step
		case query == doc.Name:
			scores[i] += 2 * step
		case key != "":
			scores[i] += step
		}
	}
}
