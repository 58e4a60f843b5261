package proc

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestExtensionsFollowPathext(t *testing.T) {
	for _, c := range []struct {
		path, pathext string
		want          []string
	}{
		{"npx", ".EXE;.JS;.CMD;", []string{"npx.exe", "npx.cmd"}},
		{"npx.CMD", "", []string{"npx.CMD"}},
		{"python3.12", ".EXE", []string{"python3.12.exe"}},
	} {
		if got := withExtensions(c.path, c.pathext); !slices.Equal(got, c.want) {
			t.Errorf("%s under %q: got %v", c.path, c.pathext, got)
		}
	}
	if !isBatch(`C:\npx.CMD`) || isBatch(`C:\cmd.exe`) {
		t.Error("batch files are misjudged")
	}
}

func TestBatchCommandLine(t *testing.T) {
	got, err := batchCommandLine(`C:\Program Files\npx.cmd`, []string{"-y", "", "a&b", `say "hi"`, `C:\a b\`, "%PATH%"})
	want := `cmd.exe /e:ON /v:OFF /d /s /c ""C:\Program Files\npx.cmd" -y "" "a&b" "say ""hi""" "C:\a b\\" "%%cd:~,%PATH%%cd:~,%""`
	if err != nil || got != want {
		t.Errorf("got  %s (%v)\nwant %s", got, err, want)
	}
	if _, err := batchCommandLine("x.cmd", []string{"a\nb"}); err == nil {
		t.Error("a line break was accepted")
	}
}

// unquote reads one word as cmd.exe and then the C runtime do. exposed is what
// cmd.exe sees outside quotes.
func unquote(word string) (text, exposed string) {
	word = strings.ReplaceAll(word, "%cd:~,%", "")
	for i, part := range strings.Split(word, `"`) {
		if i%2 == 0 {
			exposed += part
		}
	}
	for inside := false; word != ""; {
		rest := strings.TrimLeft(word, `\`)
		slashes := len(word) - len(rest)
		if !strings.HasPrefix(rest, `"`) {
			text, word = text+word[:max(slashes, 1)], word[max(slashes, 1):]
			continue
		}
		text, word = text+strings.Repeat(`\`, slashes/2), rest[1:]
		switch {
		case slashes%2 == 1:
			text += `"`
		case inside && strings.HasPrefix(word, `"`):
			text, word = text+`"`, word[1:]
		default:
			inside = !inside
		}
	}
	return text, exposed
}

func TestBatchQuotingKeepsEveryArgument(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringOf(rapid.RuneFrom([]rune(`a é"\%&|<>^!()`))).Draw(t, "word")
		if text, exposed := unquote(quoteForBatch(word)); text != word || strings.ContainsAny(exposed, ` &|<>^()`) {
			t.Fatalf("%s reads as %s and exposes %q", quoteForBatch(word), text, exposed)
		}
	})
}
