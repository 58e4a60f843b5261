package search

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/rawjson"
)

func tool(id, description string) Doc {
	server, name, _ := strings.Cut(id, ".")
	return Doc{Server: server, Name: name, VisibleName: server + "__" + name, Description: description}
}

func withSchema(doc Doc, schema string) Doc {
	doc.InputSchema = rawjson.Value(schema)
	return doc
}

func found(docs []Doc, query string) []string {
	var ids []string
	for _, hit := range New(docs).Search(query, len(docs), nil) {
		ids = append(ids, docs[hit.Doc].Server+"."+docs[hit.Doc].Name)
	}
	return ids
}

func sampleDocs() []Doc {
	return []Doc{
		tool("disk.read_file", "Read the contents of a file"),
		tool("disk.delete_file", "Delete a file"),
		tool("disk.list_directory", "List the entries of a directory"),
		tool("forge.create_issue", "Create an issue in a GitHub repository"),
		tool("forge.list_pull_requests", "List the pull requests of a repository"),
		tool("sky.outlook", "Weather for a city"),
		tool("web.fetch", "Fetch a URL"),
		tool("web.takeScreenshot", "Capture the page"),
		tool("office.open", "Open an Excel workbook"),
		tool("office.render", "Render a PDF"),
		tool("town.places", "Find a café"),
		tool("rail.cx", "查询火车票余票"),
		tool("kana.jp", "カレンダーの予定"),
		withSchema(tool("ops.apply", "Apply a manifest"), `{"properties": {
			"dryRun": {"description": "Rehearse only"},
			"steps": {"items": {"anyOf": [{"properties": {"canary": {"enum": [1, "bluegreen"]}}}]}},
			"owner": {"$ref": "#/$defs/Team"}}, "$defs": {"Team": {"description": "A squad"}}}`),
		{Server: "vault", ServerDescription: "Keeps heirlooms", Name: "v1", Title: "Appraiser"},
	}
}

func TestFindsTheToolMeant(t *testing.T) {
	for _, c := range []struct{ by, query, want string }{
		{"stem", "deleting files", "disk.delete_file"},
		{"synonym", "erase a file", "disk.delete_file"},
		{"synonyms alone", "enumerate folder", "disk.list_directory"},
		{"phrase in the tool", "PRs", "forge.list_pull_requests"},
		{"phrase in the query", "screen capture", "web.takeScreenshot"},
		{"topic", "will it rain?", "sky.outlook"},
		{"part of a camelCase name", "screenshot", "web.takeScreenshot"},
		{"whole of a camelCase word", "github", "forge.create_issue"},
		{"two words written as one", "work book", "office.open"},
		{"prefix", "manif", "ops.apply"},
		{"prefix that is a word", "screen", "web.takeScreenshot"},
		{"longer word", "manifestfile", "ops.apply"},
		{"swapped letters", "waether", "sky.outlook"},
		{"typo of a synonym", "earse file", "disk.delete_file"},
		{"missing accent", "CAFE", "town.places"},
		{"full-width letters", "ｐｄｆ", "office.render"},
		{"Chinese", "余票", "rail.cx"},
		{"one Chinese character", "余", "rail.cx"},
		{"Japanese", "予定", "kana.jp"},
		{"English for Chinese", "train", "rail.cx"},
		{"Chinese for English", "明天的天气", "sky.outlook"},
		{"kind of a URL", "https://example.com/delete/file", "web.fetch"},
		{"kind of a host", "example.com", "web.fetch"},
		{"parameter name", "dry", "ops.apply"},
		{"parameter description", "rehearse", "ops.apply"},
		{"nested parameter", "canary", "ops.apply"},
		{"allowed value", "bluegreen", "ops.apply"},
		{"schema definition", "squad", "ops.apply"},
		{"title", "appraiser", "vault.v1"},
		{"server name", "vault", "vault.v1"},
		{"server description", "heirloom", "vault.v1"},
	} {
		t.Run(c.by, func(t *testing.T) {
			if got := found(sampleDocs(), c.query); len(got) == 0 || got[0] != c.want {
				t.Errorf("%q found %v, want %s first", c.query, got, c.want)
			}
		})
	}
}

func TestAToolThatUndoesTheRequestRanksLower(t *testing.T) {
	docs := []Doc{tool("web.close", "Close the open tab"), tool("web.tabs", "Switch between tabs"), tool("web.hover", "Hover over an element")}
	for query, want := range map[string]string{"open a tab": "web.tabs", "close the open tab": "web.close"} {
		if got := found(docs, query); got[0] != want {
			t.Errorf("%q found %v, want %s first", query, got, want)
		}
	}
}

func TestUnrelatedQueriesFindNothing(t *testing.T) {
	for _, query := range []string{"", " \n", "?!", "of the", "xyzzy", "excellent", "\xff\u0301"} {
		if got := found(sampleDocs(), query); got != nil {
			t.Errorf("%q found %v", query, got)
		}
	}
	if got := New(nil).Search("file", 5, nil); got != nil {
		t.Errorf("an empty index found %v", got)
	}
}

func TestStrongerEvidenceRanksHigher(t *testing.T) {
	for _, c := range []struct {
		query            string
		weaker, stronger Doc
	}{
		{"erase it", tool("s.a", "delete"), tool("s.b", "erase")},
		{"movie", tool("s.a", "actor"), tool("s.b", "film")},
		{"kiwi fruit", tool("s.apple", "kiwi"), tool("s.kiwi", "apple")},
		{"helpful kiwi", tool("s.a", "helpful"), tool("s.b", "kiwi")},
		{`"~/kiwi/q3.xlsx"`, tool("s.a", "kiwi"), tool("s.b", "excel")},
		{`C:\kiwi\q3`, tool("s.a", "kiwi"), tool("s.b", "file")},
	} {
		if hits := New([]Doc{c.weaker, c.stronger}).Search(c.query, 2, nil); len(hits) != 2 || hits[0].Doc != 1 {
			t.Errorf("%q: got %v, want both tools, the second first", c.query, hits)
		}
	}
}

func TestExactNameComesFirst(t *testing.T) {
	docs := []Doc{
		tool("read.read_file_read_file", "disk read file, disk read file"),
		tool("disk.readFile", "read file"),
		tool("other.disk__read_file", "disk read file"),
		tool("disk.read_file", strings.Repeat("unrelated ", 50)),
		tool("s.it", ""),
		tool("s.+", ""),
		tool("s.-", ""),
		{Server: "long", Name: "name_that_was_cut", VisibleName: "long__na_3fa9"},
	}
	for query, want := range map[string]string{
		"read_file":               "disk.read_file",
		" read_file\n":            "disk.read_file",
		"readFile":                "disk.readFile",
		"disk.read_file":          "disk.read_file",
		"disk__read_file":         "disk.read_file",
		"Read File":               "disk.readFile",
		"it":                      "s.it",
		"-":                       "s.-",
		"long__na_3fa9":           "long.name_that_was_cut",
		"long__name_that_was_cut": "long.name_that_was_cut",
	} {
		if got := found(docs, query); len(got) == 0 || got[0] != want {
			t.Errorf("%q found %v, want %s first", query, got, want)
		}
	}
}

func TestFilterHidesEvenAnExactName(t *testing.T) {
	hits := New(sampleDocs()).Search("disk.delete_file", 1, func(doc int) bool { return doc != 1 })
	if len(hits) != 1 || hits[0].Doc == 1 {
		t.Errorf("got %v, want one other tool", hits)
	}
}

func TestLimitAndFilterOnlyCutTheFullRanking(t *testing.T) {
	docs := append(generatedDocs(200), generatedDocs(200)...) // twice, for ties
	index := New(docs)
	rapid.Check(t, func(t *rapid.T) {
		query := rapid.SampledFrom(docs).Draw(t, "doc").Description
		limit := rapid.IntRange(-1, 60).Draw(t, "limit")
		every := rapid.IntRange(1, 4).Draw(t, "every")

		want := index.Search(query, math.MaxInt, nil)
		if !slices.IsSortedFunc(want, func(a, b Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Doc-b.Doc) }) {
			t.Fatalf("out of order: %v", want)
		}
		want = slices.DeleteFunc(want, func(hit Hit) bool { return hit.Doc%every != 0 })
		want = want[:min(max(limit, 0), len(want))]
		if got := index.Search(query, limit, func(doc int) bool { return doc%every == 0 }); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestConcurrentSearchesAgree(t *testing.T) {
	const query = "erase a fiel from the folder"
	want := New(sampleDocs()).Search(query, 5, nil)
	index := New(sampleDocs())
	var searches sync.WaitGroup
	for range 8 {
		searches.Go(func() {
			if got := index.Search(query, 5, nil); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
	searches.Wait()
}

func TestNewBuildsNothing(t *testing.T) {
	docs := generatedDocs(100)
	if allocations := testing.AllocsPerRun(1, func() { New(docs) }); allocations > 10 {
		t.Errorf("New made %v allocations", allocations)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add("readFile", "Reads a 文件", `{"properties":{"a":{"enum":["b"]}}}`, "raed ~/a.txt")
	f.Add("\u0301", "\xff", `{"items":{"items":`, "ǅ\u0301 ﷺ")
	f.Fuzz(func(t *testing.T, name, description, schema, query string) {
		name = strings.TrimSpace(name)
		index := New([]Doc{
			{Server: "a", Name: name + "2", Description: name},
			{Server: "b", Name: name, Description: description, InputSchema: rawjson.Value(schema)},
		})
		for _, hit := range index.Search(query, 2, nil) {
			if !(hit.Score > 0) || math.IsInf(hit.Score, 0) {
				t.Errorf("score %v", hit.Score)
			}
		}
		if hits := index.Search(name, 1, nil); name != "" && (len(hits) != 1 || hits[0].Doc != 1) {
			t.Errorf("the name %q found %v", name, hits)
		}
	})
}

func ExampleIndex_Search() {
	docs := []Doc{
		{Server: "files", Name: "list_directory", Description: "List the entries of a directory"},
		{Server: "files", Name: "create_directory", Description: "Create a directory"},
	}
	for _, hit := range New(docs).Search("make a folder", 1, nil) {
		fmt.Println(docs[hit.Doc].Name)
	}
	// Output: create_directory
}
