package jsonc

import (
	"errors"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"
)

func TestSetMatchesTheLayoutAndDeleteUndoesIt(t *testing.T) {
	for _, c := range []struct{ name, doc, path, value, want string }{
		{"empty object", "{}\n", "a", `{"x":[1,2]}`, "{\n  \"a\": {\n    \"x\": [1, 2]\n  }\n}\n"},
		{"after a comment", "{\n\t\"a\": 1 // one\n}", "b", `{"c":2}`, "{\n\t\"a\": 1, // one\n\t\"b\": {\n\t\t\"c\": 2\n\t}\n}"},
		{"trailing comma", "{\n    \"a\": 1,\n}", "b", `2`, "{\n    \"a\": 1,\n    \"b\": 2,\n}"},
		{"mark and CRLF", bom + "{\r\n  \"a\": 1\r\n}\r\n", "b", `2`, bom + "{\r\n  \"a\": 1,\r\n  \"b\": 2\r\n}\r\n"},
		{"one line", `{"a": { "b": 1 }}`, "a.c", `{"d":[]}`, `{"a": { "b": 1, "c": {"d": []} }}`},
		{"only a comment inside", "{\n  // none\n}", "a", `1`, "{\n  // none\n  \"a\": 1\n}"},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := strings.Split(c.path, ".")
			got, err := Set([]byte(c.doc), path, []byte(c.value))
			if err != nil || string(got) != c.want {
				t.Fatalf("Set = %q, %v; want %q", got, err, c.want)
			}
			back, found, err := Delete(got, path)
			if err != nil || !found || string(back) != c.doc {
				t.Fatalf("Delete = %q, %v, %v; want %q", back, found, err, c.doc)
			}
		})
	}
}

func TestSetCreatesParents(t *testing.T) {
	const body = "{\n  \"a\": {\n    \"b\": 1\n  }\n}\n"
	for doc, want := range map[string]string{"": body, "// mine": "// mine\n" + body, "{\n  \"a\": null\n}\n": body} {
		if got, err := Set([]byte(doc), []string{"a", "b"}, []byte("1")); err != nil || string(got) != want {
			t.Errorf("Set(%q) = %q, %v; want %q", doc, got, err, want)
		}
	}
	if _, err := Set([]byte(`{"a": [1]}`), []string{"a", "b"}, []byte("1")); err == nil {
		t.Error("a list was overwritten to make a parent")
	}
}

func TestErrorsGiveTheLineAndNoValue(t *testing.T) {
	for doc, line := range map[string]int{
		"{\n\"a\": 1\n\"b\": 2}":        3,
		"{\r\"a\": 1\r\"b\": 2}":        3,
		"{\n\"a\": \"hunter2\\q\"}":     2,
		"{\n\"a\": hunter2}":            2,
		"{\n\n/* open":                  3,
		"{}\n{}":                        2,
		"{,}":                           1,
		"[1,,]":                         1,
		"{\"a\":,}":                     1,
		"{\n\"a\": {":                   2,
		strings.Repeat("[", MaxDepth+1): 1,
	} {
		_, err := Standard([]byte(doc))
		if syntax, ok := errors.AsType[*SyntaxError](err); !ok || syntax.Line != line || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("Standard(%.30q): %v; want an error on line %d", doc, err, line)
		}
	}
}

func TestNestingLimit(t *testing.T) {
	nest := func(n int) []byte { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
	if _, err := Parse(nest(MaxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := Parse(nest(MaxDepth + 1)); !errors.Is(err, ErrTooDeep) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestReadsUTF16(t *testing.T) {
	root, err := Parse([]byte("\xff\xfe{\x00\"\x00\xe9\x00\"\x00:\x001\x00}\x00"))
	if err != nil || root.Get("é") == nil {
		t.Fatalf("got %+v, %v", root, err)
	}
}

func decoded(t interface{ Fatalf(string, ...any) }, doc []byte) (value map[string]any) {
	plain, err := Standard(doc)
	if err == nil {
		err = json.Unmarshal(plain, &value)
	}
	if err != nil {
		t.Fatalf("%q: %v", doc, err)
	}
	return value
}

func TestEditsChangeOneMemberAndKeepComments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		gap := func() string {
			return rapid.SampledFrom([]string{"", " ", "\n", "\r\n\t", " /* c, } */ ", " // c, \"\n"}).Draw(t, "gap")
		}
		names := []string{"a", "b", "c", "d"}
		var members []string
		for _, name := range names[:rapid.IntRange(0, 3).Draw(t, "members")] {
			members = append(members, gap()+`"`+name+`": "// ,}"`+gap())
		}
		text := "{" + strings.Join(members, ",")
		if len(members) > 0 && rapid.Bool().Draw(t, "trailing comma") {
			text += ","
		}
		doc := []byte(text + gap() + "}")
		want, comments := decoded(t, doc), strings.Count(string(doc), " c, ")
		for range 4 {
			var err error
			name := rapid.SampledFrom(names).Draw(t, "name")
			if rapid.Bool().Draw(t, "set") {
				doc, err = Set(doc, []string{name}, []byte(`{"x":true}`))
				want[name] = map[string]any{"x": true}
			} else {
				doc, _, err = Delete(doc, []string{name})
				delete(want, name)
			}
			if err != nil || !reflect.DeepEqual(decoded(t, doc), want) || strings.Count(string(doc), " c, ") != comments {
				t.Fatalf("got %q, %v; want %v and %d comments", doc, err, want, comments)
			}
		}
	})
}

func FuzzEdit(f *testing.F) {
	f.Add([]byte("{\"a\": {\"b\": 1, /* c */},\r\n} // end"))
	f.Add([]byte(`{"a": {"b": 1, "b": 2}}`))
	f.Fuzz(func(t *testing.T, doc []byte) {
		path := []string{"a", "b"}
		set, err := Set(doc, path, []byte("42"))
		if err != nil {
			return
		}
		if root, err := Parse(set); err != nil || string(root.Get(path...).Raw) != "42" {
			t.Fatalf("after Set: %q, %v", set, err)
		}
		deleted, _, _ := Delete(set, path)
		if root, err := Parse(deleted); err != nil || root.Get("a") == nil || root.Get(path...) != nil {
			t.Fatalf("after Delete: %q, %v", deleted, err)
		}
	})
}
