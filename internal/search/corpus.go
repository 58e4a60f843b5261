package search

import (
	"math"

	"github.com/toolpost/toolpost/internal/rawjson"
)

const k1, b = 1.2, 0.75

var fieldWeights = [...]float32{3, 2, 1, 0.5, 0.5}

func fields(doc *Doc) [len(fieldWeights)]string {
	var parameters string
	for name := range rawjson.Members(rawjson.Get(doc.InputSchema, "properties")) {
		parameters += " " + string(name)
	}
	return [...]string{doc.Name, doc.Server, doc.Title + " " + doc.Description, parameters, doc.ServerDescription}
}

// corpus is the inverted index: each term's weighted count in each tool.
type corpus struct {
	size     int
	postings map[string]map[int]float32
}

func build(docs []Doc) *corpus {
	c := &corpus{len(docs), map[string]map[int]float32{}}
	terms := make([][len(fieldWeights)][]string, len(docs))
	var average [len(fieldWeights)]float32
	for i := range docs {
		for f, text := range fields(&docs[i]) {
			for word := range words(text) {
				if term := stem(word); term != "" {
					terms[i][f] = append(terms[i][f], term)
					average[f] += 1 / float32(len(docs))
				}
			}
		}
	}
	for i := range docs {
		for f, field := range terms[i] {
			for _, term := range field {
				if c.postings[term] == nil {
					c.postings[term] = map[int]float32{}
				}
				c.postings[term][i] += fieldWeights[f] / (1 - b + b*float32(len(field))/average[f])
			}
		}
	}
	return c
}

func (c *corpus) score(query string) []float32 {
	scores := make([]float32, c.size)
	seen := map[string]bool{}
	for word := range words(query) {
		term := stem(word)
		if seen[term] {
			continue
		}
		seen[term] = true
		df := float64(len(c.postings[term]))
		idf := float32(math.Log(1 + (float64(c.size)-df+0.5)/(df+0.5)))
		for doc, count := range c.postings[term] {
			scores[doc] += idf * count / (count + k1)
		}
	}
	return scores
}
