package codemode

import (
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzJSONSurvivesAScript(f *testing.F) {
	f.Add(`{"z":9007199254740993,"10":[1.10,-0,1e999],"2":{"b":1E2,"1":{}},"__proto__":1.50}`)
	f.Add(`{"b":1,"\u0031":2}`)
	f.Add(`{"toJSON":1.0,"0":"\ud83d\ude00"}`)
	r := newRunner(f)
	f.Fuzz(func(t *testing.T, text string) {
		want := jsontext.Value("[" + text + "]")
		if markInexact(want); len(text) > 1000 || want.Format() != nil { // that keeps digits and order, and spells strings one way
			return
		}
		out, err := r.Run(t.Context(), testHost, Script{Code: "return args", Args: []byte("[" + text + "]")})
		if err != nil || out.Value.Format() != nil || string(out.Value) != string(want) {
			t.Fatalf("got %s, %v; want %s", out.Value, err, want)
		}
	})
}
