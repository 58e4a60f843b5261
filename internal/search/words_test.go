package search

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestWords(t *testing.T) {
	gloss := glossary{"文件": {"file"}, "文件夹": {"directory"}}
	for text, want := range map[string]string{
		"read_file, s3-bucket": "read file s3 bucket",
		"getHTTPServer":        "get HTTP Server getHTTPServer",
		"URLs listIDsFor":      "URLs list IDs For listIDsFor",
		"APIUsage":             "API Usage APIUsage",
		"打开文件夹ok":              "打开 开文 文件 件夹 directory ok",
		"读 文件":                 "读 文件 file",
		"हिन्दी ⚠️ a\xffb":     "हिन्दी a b",
	} {
		if got := strings.Join(slices.Collect(words(text, gloss)), " "); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}

func TestOneEditApart(t *testing.T) {
	for other, want := range map[string]bool{
		"serch": true, "searc": true, "searchx": true, "saerch": true, "searhc": true, "searcx": true,
		"search": false, "sear": false, "saerhc": false, "sxarcx": false, "serchx": false,
	} {
		if oneEditApart("search", other) != want || oneEditApart(other, "search") != want {
			t.Errorf("search and %s: want %v", other, want)
		}
	}
}

// An entry that the tokenizer cannot produce would never match.
func TestEveryLexiconEntryCanMatch(t *testing.T) {
	v := newVocabulary()
	for _, file := range []string{"common", "forms", "synonyms", "topics"} {
		for _, entry := range slices.Concat(lexiconLines(file)...) {
			if entry != fold(entry) || !slices.Contains(slices.Collect(v.addText(entry)), v.addEntry(entry)) {
				t.Errorf("%s: %q cannot match", file, entry)
			}
		}
	}
	for word := range v.gloss {
		if length := utf8.RuneCountInString(word); length < 2 || length > longestGloss {
			t.Errorf("chinese: %q cannot match", word)
		}
	}
}
