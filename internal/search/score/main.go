// Command score measures how well package search ranks labelled queries.
//
//	go run ./internal/search/score DATA_DIR
//
// DATA_DIR holds one folder for each set, or is such a folder. In a set,
// catalog.jsonl lists the servers and every other .jsonl file lists queries;
// docs/search.md gives the formats.
package main

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"text/tabwriter"

	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/search"
)

const (
	catalogFile = "catalog.jsonl"
	depth       = 10
)

type server struct {
	Name        string `json:"server"`
	Description string `json:"description"`
	Tools       []struct {
		Name        string        `json:"name"`
		Description string        `json:"description"`
		InputSchema rawjson.Value `json:"inputSchema"`
	} `json:"tools"`
}

type query struct {
	Text     string   `json:"query"`
	Relevant []string `json:"relevant"`
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: go run ./internal/search/score DATA_DIR")
		os.Exit(2)
	}
	if err := run(os.DirFS(os.Args[1]), os.Stdout); err != nil {
		fmt.Fprintf(os.Stderr, "score: %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func run(data fs.FS, out io.Writer) error {
	files, err := queryFiles(data)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "set\tqueries\thit@1\thit@5\tMRR@10\tstd. error\todd lines\teven lines")
	for _, file := range files {
		scores, err := reciprocalRanks(data, file)
		if err != nil {
			return err
		}
		var halves [2][]float64
		for i, score := range scores {
			halves[i%2] = append(halves[i%2], score)
		}
		fmt.Fprintf(table, "%s\t%d\t%.3f\t%.3f\t%.3f\t%.3f\t%.3f\t%.3f\n", file, len(scores),
			hitRate(scores, 1), hitRate(scores, 5), mean(scores), standardError(scores), mean(halves[0]), mean(halves[1]))
	}
	return table.Flush()
}

func queryFiles(data fs.FS) ([]string, error) {
	var files []string
	err := fs.WalkDir(data, ".", func(file string, _ fs.DirEntry, err error) error {
		if path.Ext(file) == ".jsonl" && path.Base(file) != catalogFile {
			files = append(files, file)
		}
		return err
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("no query files: a set is a folder with %s and at least one other .jsonl file", catalogFile)
	}
	return files, err
}

// reciprocalRanks gives, for each query of file, 1/rank of its first relevant
// result, or 0 when there is none within depth.
func reciprocalRanks(data fs.FS, file string) ([]float64, error) {
	docs, err := readCatalog(data, path.Join(path.Dir(file), catalogFile))
	if err != nil {
		return nil, err
	}
	queries, err := readLines[query](data, file)
	if err != nil {
		return nil, err
	}
	index := search.New(docs)
	scores := make([]float64, len(queries))
	for i, q := range queries {
		first := slices.IndexFunc(index.Search(q.Text, depth, nil), func(hit search.Hit) bool {
			return slices.Contains(q.Relevant, docs[hit.Doc].Server+"."+docs[hit.Doc].Name)
		})
		if first >= 0 {
			scores[i] = 1 / float64(first+1)
		}
	}
	return scores, nil
}

func readCatalog(data fs.FS, file string) ([]search.Doc, error) {
	servers, err := readLines[server](data, file)
	var docs []search.Doc
	for _, s := range servers {
		for _, tool := range s.Tools {
			docs = append(docs, search.Doc{
				Server: s.Name, ServerDescription: s.Description,
				Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema,
			})
		}
	}
	return docs, err
}

func readLines[T any](data fs.FS, file string) ([]T, error) {
	content, err := fs.ReadFile(data, file)
	if err != nil {
		return nil, err
	}
	var values []T
	for i, line := range bytes.Split(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("\n")) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var value T
		if err := rawjson.Decode(line, &value); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
		values = append(values, value)
	}
	if len(values) == 0 {
		return nil, fmt.Errorf("%s is empty", file)
	}
	return values, nil
}

func hitRate(scores []float64, rank float64) float64 {
	var hits float64
	for _, score := range scores {
		if score >= 1/rank {
			hits++
		}
	}
	return hits / float64(len(scores))
}

func mean(values []float64) float64 {
	var sum float64
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

func standardError(values []float64) float64 {
	centre, n := mean(values), float64(len(values))
	var squares float64
	for _, value := range values {
		squares += (value - centre) * (value - centre)
	}
	return math.Sqrt(squares / (n - 1) / n)
}
