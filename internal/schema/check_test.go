package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

type raw = rawjson.Value

const editSchema = `{"type":"object","required":["path"],"additionalProperties":false,"properties":{
	"path":{"type":"string","minLength":1,"description":"Where to\nwrite"},
	"count":{"type":"integer","maximum":9007199254740992},
	"price":{"type":"number","multipleOf":0.01},
	"force":{"type":"boolean","default":false},
	"mode":{"enum":["append","replace"]},
	"tags":{"type":"array","items":{"type":"string"},"uniqueItems":true},
	"ids":{"type":"array","items":{"type":"integer"}},
	"edits":{"type":"array","items":{"$ref":"#/$defs/edit"}},
	"options":{"anyOf":[{"type":"object","properties":{"depth":{"type":"integer"}}},{"type":"null"}]},
	"a.b":{"type":"integer"},
	"id":{"type":["string","integer"]},
	"extra":{}},
	"$defs":{"edit":{"type":"object","required":["old"],"properties":{"old":{"type":"string"},"line":{"type":"integer"}}}}}`

func TestValidateNamesTheWrongArgument(t *testing.T) {
	s := Compile(raw(editSchema))
	for _, c := range []struct{ args, message, hint string }{
		{``, `missing required argument "path"`, "add path (string)"},
		{`{"pth":"x"}`, `missing required argument "path"`, `"pth" is not known; did you mean path?`},
		{`{"path":"x","cuont":1}`, `argument "cuont" is not known`, "did you mean count?"},
		{`{"path":7}`, `argument "path" must be a string, not a number`, ""},
		{`{"path":""}`, `argument "path" must have at least 1 character, not 0`, ""},
		{`{"path":"x","count":1.5}`, `argument "count" must be an integer, not a fraction`, ""},
		{`{"path":"x","count":9007199254740993}`, `argument "count" must be at most 9007199254740992`, ""},
		{`{"path":"x","price":1.105}`, `argument "price" must be a multiple of 0.01`, ""},
		{`{"path":"x","mode":"apend"}`, `argument "mode" must be "append" or "replace"`, "did you mean append?"},
		{`{"path":"x","tags":["a","\u0061"]}`, `argument "tags" must not repeat an item`, ""},
		{`{"path":"x","edits":[{"old":"a"},{}]}`, `missing required argument "edits.1.old"`, ""},
		{`{"path":"x","options":{"depth":"deep"}}`, `argument "options.depth" must be an integer, not a string`, ""},
		{`{"path":"x","options":3}`, `argument "options" must be an object or null, not a number`, ""},
		{`[]`, `the arguments must be an object, not an array`, ""},
	} {
		err := s.Validate(raw(c.args))
		if !fault.Is(err, fault.InvalidArgs) || err.Error() != c.message || fault.From(err).Hint == "" || !strings.Contains(fault.From(err).Hint, c.hint) {
			t.Errorf("%s: got %#v, want %q with hint %q", c.args, err, c.message, c.hint)
		}
	}
	if err := s.Validate(raw(` {"path":"x","count":2.0,"price":1.10,"options":null}`)); err != nil {
		t.Error(err)
	}
}

func TestValidateExplainsAUnionByItsTag(t *testing.T) {
	s := Compile(raw(`{"oneOf":[{"properties":{"op":{"const":"get"}}},{"properties":{"op":{"const":"put"},"n":{"type":"integer"}}}]}`))
	for args, want := range map[string]string{
		`{"op":"put","n":"x"}`: `argument "n" must be an integer, not a string`,
		`{"op":"cut"}`:         `argument "op" must be "get" or "put"`,
	} {
		if err := s.Validate(raw(args)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", args, err, want)
		}
	}
}

// doubling returns a schema in which every level refers twice to the next.
func doubling(levels int, shape string) raw {
	var defs []string
	for i := range levels {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		defs = append(defs, fmt.Sprintf(`"d%d":`+shape, i, next, next))
	}
	return raw(`{"properties":{"a":{"$ref":"#/$defs/d0"}},"$defs":{` + strings.Join(defs, ",") + `}}`)
}

func TestWhatCannotBeJudgedIsAccepted(t *testing.T) {
	for _, schema := range []string{
		``, `null`, `"object"`, `{"type":`, `{"properties":7,"required":"b"}`, `{"$ref":"#"}`,
		`{"properties":{"a":{"type":"text"}}}`,
		`{"properties":{"a":{"$ref":"#/$defs/gone"}}}`,
		`{"properties":{"a":{"$ref":"https://example.com/a.json"}}}`,
		`{"properties":{"a":{"not":{"$ref":"other.json"}}}}`,
		`{"properties":{"a":{"oneOf":[{"$ref":"one.json"},{"$ref":"two.json"}]}}}`,
		`{"properties":{"a":{"pattern":"^(?=y)"}}}`,
		`{"properties":{"a":{"pattern":"^\\w+$"}}}`,
		string(doubling(28, `{"allOf":[%s,%s]}`)),
	} {
		if err := Compile(raw(schema)).Validate(raw(`{"a":"é"}`)); err != nil {
			t.Errorf("%.80s: %v", schema, err)
		}
	}
}

func TestCoerceDecodesOnlyWhatTheSchemaRulesOut(t *testing.T) {
	s := Compile(raw(editSchema))
	for args, want := range map[string]string{
		`{"price":"1.10","path":"12","ids":"[9007199254740993]"}`: `{"price":1.10,"path":"12","ids":[9007199254740993]}`,
		`"{\"path\":\"x\",\"force\":\"true\"}"`:                   `{"path":"x","force":true}`,
		`{"path":"x","edits":["{\"old\":\"1\",\"line\":\"2\"}"]}`: `{"path":"x","edits":[{"old":"1","line":2}]}`,
		`{"path":"x","options":"{\"depth\":3}","id":"7"}`:         `{"path":"x","options":{"depth":3},"id":"7"}`,
		`{"path":"x", "count":"1.5", "ids":"[\"a\"]"}`:            "",
		`{"path": "{}", "extra": "[1]"}`:                          "",
		`"[1]"`:                                                   "",
		`"plain words"`:                                           "",
	} {
		if want == "" {
			want = args
		}
		if got := s.Coerce(raw(args)); string(got) != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	s, args := Compile(raw(editSchema)), raw(`{"path":"README.md","count":3,"force":true}`)
	for b.Loop() {
		if err := s.Validate(args); err != nil {
			b.Fatal(err)
		}
	}
}

func TestARequiredArgumentWithADefaultMayBeLeftOut(t *testing.T) {
	s := Compile(raw(`{"type":"object","required":["scale","type","path"],"$defs":{"type":{"default":"png"}},
		"properties":{"scale":{"enum":["css","device"],"default":"css"},"type":{"$ref":"#/$defs/type"},"path":{"type":"string"}}}`))
	for args, want := range map[string]string{
		`{"path":"a"}`:           "<nil>",
		`{}`:                     `missing required argument "path"`,
		`{"path":"a","scale":1}`: `argument "scale" must be "css" or "device"`,
	} {
		if got := fmt.Sprint(s.Validate(raw(args))); got != want {
			t.Errorf("%s: got %s, want %s", args, got, want)
		}
	}
}

func TestNothingThatAServerMayTakeIsRefused(t *testing.T) {
	for _, c := range []struct{ schema, value string }{
		{`{"pattern":"^\\s$"}`, `"\u000b"`},
		{`{"pattern":"^[^]*[a-z]$"}`, `"a-b"`},
		{`{"pattern":"^.{2}$"}`, `"😀"`},
		{`{"oneOf":[{"type":"string","format":"date"},{"type":"string","format":"email"}]}`, `"2030-01-31"`},
		{`{"oneOf":[{"maximum":0,"exclusiveMaximum":true},{"minimum":0}]}`, `0`},
		{`{"oneOf":[{"type":"object"},{"required":["kind"]}],"discriminator":{"propertyName":"kind"}}`, `{"kind":"a"}`},
		{`{"oneOf":[{"type":"file"},{"type":"string"}]}`, `"a"`},
		{`{"not":{"const":1,"enum":[1,2]}}`, `2`},
		{`{"not":{"enum":[]}}`, `2`},
		{`{"type":"string","enum":["a"],"nullable":true}`, `null`},
		{`{"$ref":"#/$defs/text","nullable":true}`, `null`},
		{`{"allOf":[{"$ref":"#/$defs/text"}],"nullable":true}`, `null`},
	} {
		for _, draft := range []string{"http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema"} {
			schema := fmt.Sprintf(`{"$schema":%q,"properties":{"a":%s},"$defs":{"text":{"type":"string"}}}`, draft, c.schema)
			if err := Compile(raw(schema)).Validate(raw(`{"a":` + c.value + `}`)); err != nil {
				t.Errorf("%s refused %s: %v", schema, c.value, err)
			}
		}
	}
	if err := Compile(raw(`{"$schema":"https://example.com/own","properties":{"a":{"minimum":10}}}`)).Validate(raw(`{"a":1}`)); err != nil {
		t.Errorf("in an unknown dialect: %v", err)
	}
}
