package rawjson

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestStringsEndWhereTheyWereClosed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.SampledFrom([]string{`"`, `\`, `\"`, "a", "é", "abcdefghi"}), 0, 300).Draw(t, "pieces")
		quoted := String(strings.Join(pieces, ""))
		if end := endOfString(append(quoted.Clone(), `,"more\"":"text"`...), 0); end != len(quoted) {
			t.Fatalf("%s ends at %d, not %d", quoted, len(quoted), end)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	for name, row := range map[string]string{"prose": "The quick brown fox jumps over the lazy dog, once more and on.\n", "records": `{"id":12345,"title":"a page","tags":["a","b"]},`} {
		text := String(strings.Repeat(row, 1<<20/len(row)))
		for pass, scan := range map[string]func(){"split": func() { Depth(text) }, "validate": func() { Valid(text) }, "decode": func() { Text(text) }} {
			b.Run(name+"/"+pass, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					scan()
				}
			})
		}
	}
}

func TestLongStringsAreJudgedAsTheLibraryJudgesThem(t *testing.T) {
	pieces := rapid.SampledFrom([]string{`"`, `\`, `\"`, `\\`, `\n`, `\u00e9`, `\u12`, `\x`, "\n", "\xff", "a", "f0", `","`})
	rapid.Check(t, func(t *rapid.T) {
		text := `["` + strings.Join(rapid.SliceOfN(pieces, 0, 6).Draw(t, "pieces"), "") + rapid.SampledFrom([]string{`"]`, `"`, ""}).Draw(t, "end")
		if got := validApart([]byte(text), 2); got != Value(text).IsValid(Lenient) {
			t.Fatalf("%q: valid is %v", text, got)
		}
	})
}

func FuzzValid(f *testing.F) {
	f.Add([]byte(`{"a\"b":["\u00e9\\",1.10,"\ud800"]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if got := validApart(data, 2); got != Value(data).IsValid(Lenient) {
			t.Fatalf("%q: valid is %v", data, got)
		}
	})
}
