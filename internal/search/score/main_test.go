package main

import (
	"strings"
	"testing"
	"testing/fstest"
)

const catalog = `{"server":"s","tools":[{"name":"kiwi"},{"name":"other","description":"kiwi"}]}`

func set(queries string) fstest.MapFS {
	return fstest.MapFS{"fruit/catalog.jsonl": {Data: []byte(catalog)}, "fruit/queries.jsonl": {Data: []byte(queries)}}
}

func TestScoresTheFirstRelevantResult(t *testing.T) {
	var out strings.Builder
	err := run(set("\ufeff"+`{"query":"kiwi","relevant":["s.other","s.kiwi"]}`+"\r\n\r\n"+
		`{"query":"kiwi","relevant":["s.other"]}`+"\n"+
		`{"query":"xyzzy","relevant":["s.kiwi"]}`+"\n"+
		`{"query":"kiwi","relevant":["s.kiwi"]}`), &out)
	if err != nil {
		t.Fatal(err)
	}
	_, row, _ := strings.Cut(out.String(), "\n")
	const want = "fruit/queries.jsonl 4 0.500 0.750 0.625 0.239 0.500 0.750"
	if got := strings.Join(strings.Fields(row), " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBadDataNamesTheCause(t *testing.T) {
	for want, data := range map[string]fstest.MapFS{
		"no query files":               {},
		"fruit/queries.jsonl is empty": set(""),
		"fruit/queries.jsonl:2":        set("{}\n{"),
		"open catalog.jsonl":           {"queries.jsonl": {Data: []byte("{}")}},
	} {
		if err := run(data, new(strings.Builder)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
