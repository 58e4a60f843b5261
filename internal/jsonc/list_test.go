package jsonc

import "testing"

func TestSetListedLeavesTheRestAsWritten(t *testing.T) {
	for _, c := range []struct {
		doc    string
		listed bool
		want   string
	}{
		{`{"l": ["a"]}`, true, `{"l": ["a", "x"]}`},
		{`{"l": ["x"]}`, true, `{"l": ["x"]}`},
		{`{"l": []}`, true, `{"l": ["x"]}`},
		{"{\"l\": [\n  \"a\" // why\n]}", true, "{\"l\": [\n  \"a\", // why\n  \"x\"\n]}"},
		{`{"l": ["x", "a", "x"]}`, false, `{"l": ["a"]}`},
		{"{\"l\": [\n  \"a\", // why\n  \"x\",\n]}", false, "{\"l\": [\n  \"a\", // why\n]}"},
		{`{"l": ["x"]}`, false, `{"l": []}`},
		{`{}`, false, `{}`},
	} {
		if got, err := SetListed([]byte(c.doc), []string{"l"}, "x", c.listed); err != nil || string(got) != c.want {
			t.Errorf("%s, listed %v: got %s, %v; want %s", c.doc, c.listed, got, err, c.want)
		}
	}
}
