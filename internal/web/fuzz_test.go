package web

import (
	"testing"
	"unicode/utf8"
)

func FuzzDecodeGivesUTF8(f *testing.F) {
	f.Add([]byte("<meta http-equiv=content-type content='text/html; charset=gbk'>\xc4\xe3"), "text/html", true)
	f.Add([]byte("\xff\xfea\x00"), "text/plain; charset=shift_jis", false)
	f.Fuzz(func(t *testing.T, body []byte, contentType string, isHTML bool) {
		if text := decode(body, contentType, isHTML); !utf8.ValidString(text) {
			t.Fatalf("got %q", text)
		}
	})
}
