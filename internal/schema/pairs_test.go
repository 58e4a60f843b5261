package schema

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestTheSchemaTypesShellWords(t *testing.T) {
	for _, c := range []struct{ base, words, want string }{
		{``, `path=007 count=007 force=Yes price=.5`, `{"path":"007","count":7,"force":true,"price":0.5}`},
		{``, `count=9007199254740993 price=1.10`, `{"count":9007199254740993,"price":1.10}`},
		{``, `path=a=b:=c`, `{"path":"a=b:=c"}`},
		{``, `path= count=many`, `{"path":"","count":"many"}`},
		{``, `tags=1 ids=1 ids=2`, `{"tags":["1"],"ids":[1,2]}`},
		{``, `ids=[1,2] options=null`, `{"ids":[1,2],"options":null}`},
		{``, `options.depth=2 a.b=3`, `{"options":{"depth":2},"a.b":3}`},
		{``, `edits.0.old=1 edits.0.line=1 edits.1.old=b`, `{"edits":[{"old":"1","line":1},{"old":"b"}]}`},
		{``, `id=7 extra=word path:=7`, `{"id":7,"extra":"word","path":7}`},
		{`{"z":1.10,"count":1,"options":{"x":1}}`, `options.depth=2 count=2`, `{"z":1.10,"count":2,"options":{"x":1,"depth":2}}`},
	} {
		if got, err := FromPairs(raw(editSchema), raw(c.base), strings.Fields(c.words)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.words, got, err, c.want)
		}
	}
}

func TestWrongShellWordsAreExplained(t *testing.T) {
	for _, c := range []struct{ base, words, want string }{
		{``, `README.md`, "expected KEY=VALUE"},
		{``, `{"path":"a=b"}`, "not JSON"},
		{``, `path:=word`, `"path" is not JSON`},
		{``, `path=a path=b`, `"path" is given 2 times`},
		{``, `path=a path.x=b`, "already has a plain value"},
		{``, `ids.999999999=1`, "not a position"},
		{`[1]`, ``, "must be a JSON object"},
	} {
		if _, err := FromPairs(raw(editSchema), raw(c.base), strings.Fields(c.words)); err == nil || !strings.Contains(err.Error(), c.want) ||
			fault.From(err).Hint == "" || fault.From(err).ExitCode() != 2 {
			t.Errorf("%s: got %v, want %s", c.words, err, c.want)
		}
	}
}

func TestAStringArgumentArrivesAsTyped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"null", " 1 ", "true", `"quoted"`, "[1]", "{}"})).Draw(t, "text")
		if got, err := FromPairs(raw(editSchema), nil, []string{"path=" + text}); err != nil || rawjson.Text(rawjson.Get(got, "path")) != text {
			t.Fatalf("got %s, %v", got, err)
		}
	})
}

func TestTheExampleCallIsValid(t *testing.T) {
	schema := raw(`{"required":["url","n","id","edits"],"properties":{"url":{"type":"string","format":"uri"},"skip":{},
		"n":{"type":"integer","exclusiveMinimum":4},"id":{"type":["string","integer"],"default":"7"},
		"edits":{"type":"array","items":{"type":"object","required":["mode"],"properties":{"mode":{"enum":["add"]}}}}}}`)
	words := Example(schema)
	if want := []string{"url=https://example.com", "n=5", `id:="7"`, `edits=[{"mode":"add"}]`}; !slices.Equal(words, want) {
		t.Errorf("got %q", words)
	}
	if args, err := FromPairs(schema, nil, words); err != nil || Compile(schema).Validate(args) != nil {
		t.Errorf("got %s, %v", args, err)
	}
}

func FuzzFromPairs(f *testing.F) {
	f.Add(`{"ids":[1]}`, "ids.1=+02 edits.0.old=x options.depth:=1 tags=a tags=b price=-.5")
	f.Fuzz(func(t *testing.T, base, words string) {
		if args, err := FromPairs(raw(editSchema), raw(base), strings.Fields(words)); err == nil && !rawjson.Valid(args) {
			t.Errorf("%s is not JSON", args)
		}
	})
}
