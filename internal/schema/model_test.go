package schema

import (
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestTopLevelAlternativesBecomeOneObject(t *testing.T) {
	const branches = `[{"properties":{"op":{"const":"get"},"id":{"type":"integer"}},"required":["op","id"]},
		{"properties":{"op":{"const":"find"},"q":{"type":"string"}},"required":["op","q"]}]`
	for keyword, required := range map[string]string{"anyOf": `["op"]`, "oneOf": `["op"]`, "allOf": `["op","id","q"]`} {
		original := raw(`{"` + keyword + `":` + branches + `}`)
		got := ForModel(original)
		var names []string
		for name := range rawjson.Members(rawjson.Get(got, "properties")) {
			names = append(names, string(name))
		}
		if rawjson.Get(got, keyword) != nil || string(rawjson.Get(got, "type")) != `"object"` ||
			!slices.Equal(names, []string{"op", "id", "q"}) || string(rawjson.Get(got, "required")) != required {
			t.Errorf("%s: got %s", keyword, got)
		}
		if Compile(original).Validate(raw(`{"op":"get"}`)) == nil {
			t.Errorf("%s: the original does not ask for id", keyword)
		}
		if keyword != "allOf" {
			for _, args := range []string{`{"op":"get","id":1}`, `{"op":"find","q":"x"}`} {
				if err := Compile(got).Validate(raw(args)); err != nil {
					t.Errorf("%s: %s refuses %s: %v", keyword, got, args, err)
				}
			}
		}
		if host := Repair(original); string(rawjson.Get(host, keyword)) != branches {
			t.Errorf("%s: a host gets %s", keyword, host)
		}
	}
}

const referringSchema = `{"type":"object","properties":{"tree":{"$ref":"#/$defs/tree"},"gone":{"$ref":"#/$defs/gone"},` +
	`"far":{"$ref":"https://example.com/far.json"}},"$defs":{"tree":{"type":"object","properties":{"n":{"type":"integer"},` +
	`"kids":{"type":"array","items":{"$ref":"#/$defs/tree"}}}}}}`

func TestReferencesAreInlinedOrLoosened(t *testing.T) {
	const want = `{"type":"object","properties":{"tree":{"type":"object","properties":{"n":{"type":"integer"},` +
		`"kids":{"type":"array","items":{}}}},"gone":{},"far":{}}}`
	if got := ForModel(raw(referringSchema)); string(got) != want {
		t.Errorf("got %s", got)
	}
	s := Compile(raw(referringSchema))
	if err := s.Validate(raw(`{"tree":{"kids":[{"kids":[]}]},"gone":1,"far":"x"}`)); err != nil {
		t.Error(err)
	}
	if err := s.Validate(raw(`{"tree":{"kids":[{"kids":[{"n":"x"}]}]}}`)); err == nil || !strings.Contains(err.Error(), "tree.kids.0.kids.0.n") {
		t.Errorf("a recursive reference is not checked: %v", err)
	}
}

func TestInliningIsBounded(t *testing.T) {
	schema := doubling(40, `{"description":"`+strings.Repeat("x", 500)+`","properties":{"l":%s,"r":%s}}`)
	if declared, signature := ForModel(schema), Signature(Tool{Input: schema, Output: schema}); len(declared) > 2*maxInlineBytes || len(signature) > 4*maxInlineBytes {
		t.Errorf("the declaration has %d bytes and the signature %d", len(declared), len(signature))
	}
}

func TestRepairFillsGapsWithoutNarrowing(t *testing.T) {
	const empty = `{"type":"object","properties":{}}`
	for _, c := range [][2]string{
		{``, empty}, {`true`, empty}, {`{}`, empty},
		{`{"type":"object","properties":[],"required":null}`, empty},
		{`{"properties":{"a":true}}`, `{"properties":{"a":{}},"type":"object"}`},
		{`{"type":"object","properties":{"a":{"type":"array"}}}`, `{"type":"object","properties":{"a":{"type":"array","items":{}}}}`},
		{`{ "type": "object", "properties": { "b": { "default": { "type": "array" }, "maximum": 1.10 } } }`, ""},
	} {
		if c[1] == "" {
			c[1] = c[0]
		}
		got := Repair(raw(c[0]))
		if err := Compile(got).Validate(raw(`{"a":[1,"x"],"other":null}`)); string(got) != c[1] || err != nil {
			t.Errorf("%s: got %s, %v; want %s", c[0], got, err, c[1])
		}
	}
}

func TestSignatures(t *testing.T) {
	for want, tool := range map[string]Tool{
		`"a-b"(): Promise<ToolResult>`: {Name: "a-b"},
		"/** Ends *\\/ early */\nwalk(args?: { tree?: { n?: number; kids?: any[] }; gone?: any; far?: any }): Promise<ToolResult>": {
			Name: "walk", Description: "Ends */ early", Input: raw(referringSchema),
		},
		"get(args: {\n  /** Rows (min 1, default 5) */\n  n: number;\n  by?: (\"a\" | \"b\")[];\n}): Promise<ToolResult<{ next: string | null }>>": {
			Name: "get",
			Input: raw(`{"required":["n"],"properties":{"n":{"type":"integer","description":"Rows","minimum":1,"default":5},
				"by":{"type":"array","items":{"enum":["a","b"]}}}}`),
			Output: raw(`{"required":["next"],"properties":{"next":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`),
		},
	} {
		if got := Signature(tool); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if got := Declarations([]Tool{{Name: "a"}}); !strings.HasSuffix(got, "declare const tools: {\n  a(): Promise<ToolResult>;\n};\n") {
		t.Errorf("got %s", got)
	}
}

func TestFieldsLookThroughReferencesAndNull(t *testing.T) {
	got := rawjson.Encode(Fields(raw(`{"required":["size"],"properties":{
		"size":{"$ref":"#/$defs/size"},
		"colours":{"anyOf":[{"type":"array","items":{"oneOf":[{"const":"r","title":"Red"},{"const":"g"}]}},{"type":"null"}]}},
		"$defs":{"size":{"type":"integer","description":"In bytes","maximum":9007199254740993}}}`)))
	const want = `[{"name":"size","type":"integer","required":true,"description":"In bytes","maximum":9007199254740993},` +
		`{"name":"colours","type":"string[]","required":false,"nullable":true,"enum":["r","g"],"enumTitles":["Red","g"]}]`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(editSchema, `{"path":"x","ids":"[1]"}`)
	f.Add(referringSchema, `{"tree":{"kids":[{}]}}`)
	f.Add(`{"oneOf":[{"$ref":"#"},{"not":false,"required":["a"]}],"if":{},"then":{"properties":{"a":{"multipleOf":1e-9}}}}`, `{"a":1e99}`)
	f.Fuzz(func(t *testing.T, schema, args string) {
		if !rawjson.Valid(raw(schema)) || !rawjson.Valid(raw(args)) {
			return // the transports let only JSON through
		}
		s, repaired := Compile(raw(schema)), Repair(raw(schema))
		for _, made := range []raw{repaired, ForModel(raw(schema)), s.Coerce(raw(args)), rawjson.Encode(Fields(raw(schema)))} {
			if !rawjson.Valid(made) {
				t.Fatalf("%s is not JSON", made)
			}
		}
		if s.Validate(raw(args)) == nil {
			if err := Compile(repaired).Validate(raw(args)); err != nil {
				t.Errorf("the repaired %s is narrower: %v", repaired, err)
			}
		}
		Signature(Tool{Input: raw(schema), Output: raw(schema)})
		Example(raw(schema))
	})
}
