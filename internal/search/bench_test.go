package search

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// generatedDocs makes tools of about 70 words. Most come from the lexicon, so
// that queries have many related words to follow, and a few are very frequent.
func generatedDocs(count int) []Doc {
	pool := slices.Concat(slices.Concat(lexiconLines("synonyms"), lexiconLines("topics"))...)
	for i := range 20000 {
		pool = append(pool, fmt.Sprintf("%c%xq", 'a'+i%26, i))
	}
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 10, uint64(len(pool)-1))
	text := func(length int, separator string) string {
		picked := make([]string, length)
		for i := range picked {
			picked[i] = pool[zipf.Uint64()]
		}
		return strings.Join(picked, separator)
	}
	docs := make([]Doc, count)
	for i := range docs {
		docs[i] = tool(fmt.Sprintf("server%d.%s", i/20, text(3, "_")), text(40, " "))
		docs[i].InputSchema = rawjson.Value(fmt.Sprintf(`{"properties":{%q:{"description":%q},%q:{"description":%q}}}`,
			text(2, "_"), text(12, " "), text(2, "_"), text(12, " ")))
	}
	return docs
}

func BenchmarkSearch10000(b *testing.B) {
	docs := generatedDocs(10000)
	index := New(docs)
	for _, c := range []struct{ name, query string }{
		{"name", docs[0].VisibleName},
		{"short", "create a new branch in the repositroy"},
		{"long", "Find the open issues in our repository that mention a crash, compare them with last week's error logs " +
			"from https://example.com/logs, then write a short summary with a chart, save it to ~/reports/crashes.pdf " +
			"and send the team a message with a link to it."},
	} {
		b.Run(c.name, func(b *testing.B) {
			index.Search(c.query, 10, nil)
			b.ReportAllocs()
			for b.Loop() {
				index.Search(c.query, 10, nil)
			}
		})
	}
}

func BenchmarkFirstSearch(b *testing.B) {
	for _, count := range []int{10, 1000, 10000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			docs := generatedDocs(count)
			b.ReportAllocs()
			for b.Loop() {
				New(docs).Search("read a file", 10, nil)
			}
		})
	}
}
