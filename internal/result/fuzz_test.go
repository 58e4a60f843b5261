package result

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
)

func FuzzJQKeepsDigitsAndOrder(f *testing.F) {
	f.Add(`{"b":[1.10,9007199254740993,-0,1e999],"a":{"\u0000":"é","":[]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _, _ = runJQ(".", []byte(text))
		want := jsontext.Value("[" + text + "]")
		if want.Format() != nil {
			return
		}
		got, _, err := runJQ(".", want)
		if err != nil || (*jsontext.Value)(&got).Format() != nil || !bytes.Equal(got, want) {
			t.Fatalf("got %s, %v; want %s", got, err, want)
		}
	})
}

func FuzzGrepGivesTruePlaces(f *testing.F) {
	f.Add("one\r\n"+strings.Repeat("é", 300)+"one, and one\n", "one")
	f.Fuzz(func(t *testing.T, text, word string) {
		found, err := grep(regexp.QuoteMeta(word), []byte(text))
		if err != nil || word == "" || strings.ContainsAny(word, "\r\n\uFFFD") {
			return
		}
		if strings.Contains(text, word) != bytes.Contains(found, []byte(word)) {
			t.Fatalf("found %q", found)
		}
		for line := range strings.Lines(string(found)) {
			var number, offset int
			_, _ = fmt.Sscanf(line, "%d:%d:", &number, &offset)
			_, shown, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
			if !strings.HasPrefix(text[offset:], shown) || strings.Count(text[:offset], "\n")+1 != number {
				t.Fatalf("%q is not there", line)
			}
		}
	})
}

func FuzzEverySpellingOfBase64IsRead(f *testing.F) {
	f.Add([]byte("\xfb\xff\xfe?"))
	f.Fuzz(func(t *testing.T, data []byte) {
		plain := base64.StdEncoding.EncodeToString(data)
		for _, text := range []string{plain + "\r\n", "data:a/b-c;base64," + plain, base64.URLEncoding.EncodeToString(data), base64.RawStdEncoding.EncodeToString(data)} {
			if got, err := decodeBase64(text); err != nil || !bytes.Equal(got, data) {
				t.Fatalf("%q gave %q, %v", text, got, err)
			}
		}
	})
}
