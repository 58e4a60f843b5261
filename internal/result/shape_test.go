package result

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

type raw = rawjson.Value

func newStore(t testing.TB) *Store { return NewStore(home.Dirs{State: t.TempDir()}) }

func withBlocks(blocks ...raw) raw {
	return new(rawjson.Object).Add("content", rawjson.Array(blocks)).Value()
}

var handlePattern = regexp.MustCompile(`r_[a-z2-7]{10}`)

// savedIn returns what is kept under each handle that a result names.
func savedIn(s *Store, result raw) (texts []string) {
	for _, handle := range handlePattern.FindAllString(string(result), -1) {
		text, _ := s.load(handle)
		texts = append(texts, string(text))
	}
	return texts
}

func TestAResultThatFitsKeepsItsBytes(t *testing.T) {
	s := newStore(t)
	for _, result := range []string{
		`{ "content":[{"text":"a","type":"text"},{"type":"hologram","x":1.10}], "structuredContent":{"n":9007199254740993},"isError":true}`,
		`{"content":[{"type":"image","mimeType":"image/png","data":"` + strings.Repeat("A", 2*DefaultLimit) + `"}]}`,
		string(protocol.TextResult(strings.Repeat("x", DefaultLimit), false)),
		`{"content":[]}`,
	} {
		if got := s.Shape(raw(result), DefaultLimit); string(got) != result {
			t.Errorf("%.80s became %.200s", result, got)
		}
	}
	if _, err := os.Stat(s.dir); err == nil {
		t.Error("something was saved")
	}
}

func TestStructuredContentBecomesTextOnlyWithoutContent(t *testing.T) {
	const structured = `{"z":9007199254740993,"a":1.10}`
	got := protocol.ParseResult(newStore(t).Shape(raw(`{"content":[],"structuredContent":`+structured+`}`), DefaultLimit))
	if got.Text() != structured || string(got.StructuredContent) != structured {
		t.Errorf("got %+v", got)
	}
}

func TestShorteningKeepsOtherBlocksAndFields(t *testing.T) {
	const image, unknown = `{"type":"image","data":"AAAA","mimeType":"image/png"}`, `{"type":"hologram","x":1.10}`
	s, long := newStore(t), strings.Repeat("a", 30_000)
	got := s.Shape(fmt.Appendf(nil, `{"content":[{"type":"text","text":"%s","_meta":{"k":1}},%s,`+
		`{"type":"resource","resource":{"uri":"a:b","text":"%[1]sEND"}},%[3]s],"isError":true,"_meta":{"n":1.10}}`, long, image, unknown), DefaultLimit)
	parsed := protocol.ParseResult(got)
	blocks := parsed.Content
	if len(blocks) != 4 || string(blocks[1].Raw) != image || string(blocks[3].Raw) != unknown || rawjson.Get(blocks[0].Raw, "_meta") == nil ||
		blocks[2].URI != "a:b" || !strings.HasSuffix(blocks[2].Text, "END") || !parsed.IsError || string(rawjson.Get(got, "_meta")) != `{"n":1.10}` {
		t.Errorf("got %s", strings.ReplaceAll(string(got), "aaaa", ""))
	}
	if !slices.Equal(savedIn(s, got), []string{long + "\n" + long + "END"}) {
		t.Error("the saved text is not whole")
	}
}

func TestOversizedStructuredContentIsSavedAndSketched(t *testing.T) {
	s := newStore(t)
	structured := `{"rows":[` + strings.Repeat(`{"id":1},`, 4999) + `{"id":2}]}`
	for _, content := range []string{`[]`, `[{"type":"text","text":"5000 rows"}]`, `[` + string(protocol.TextBlock(structured)) + `]`} {
		got := s.Shape(raw(`{"content":`+content+`,"structuredContent":`+structured+`}`), DefaultLimit)
		parsed := protocol.ParseResult(got)
		if parsed.StructuredContent != nil || len(parsed.Text()) > DefaultLimit || !slices.Equal(savedIn(s, got), []string{structured}) ||
			!strings.Contains(parsed.Text(), `{"rows": [5000 × {"id": number}]}`) {
			t.Errorf("with content %.40s: got %.300s", content, got)
		}
	}
}

func TestAnyTextIsCutBetweenCharactersAndSavedWhole(t *testing.T) {
	s := newStore(t)
	rapid.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(600, 3000).Draw(t, "limit")
		var texts []string
		var blocks []raw
		for range rapid.IntRange(1, 5).Draw(t, "blocks") {
			text := strings.Repeat(rapid.StringMatching(`[aé漢😀\n"]{1,4}`).Draw(t, "unit"), rapid.IntRange(1, 400).Draw(t, "times"))
			texts, blocks = append(texts, text), append(blocks, protocol.TextBlock(text))
		}
		whole, got := strings.Join(texts, "\n"), s.Shape(withBlocks(blocks...), limit)
		shown := protocol.ParseResult(got).Text()
		if len(shown) > limit || strings.ContainsRune(shown, utf8.RuneError) {
			t.Fatalf("%d bytes are shown: %q", len(shown), shown)
		}
		if shown == whole {
			return
		}
		head, rest, _ := strings.Cut(shown, "\n\n[Shortened")
		_, tail, _ := strings.Cut(rest, "]\n\n")
		if !strings.HasPrefix(whole, head) || !strings.HasSuffix(whole, strings.TrimPrefix(tail, "\n")) || !slices.Equal(savedIn(s, got), []string{whole}) {
			t.Fatalf("got %q", shown)
		}
	})
}

func TestAFailureToSaveSaysThatTheCallRan(t *testing.T) {
	s := newStore(t)
	if err := home.Write(filepath.Dir(s.dir), []byte("a file where the folder should be"), 0o600); err != nil {
		t.Fatal(err)
	}
	got := protocol.ParseResult(s.Shape(protocol.TextResult(strings.Repeat("x", 1<<20), false), DefaultLimit))
	if text := got.Text(); got.IsError || len(text) > DefaultLimit || !strings.Contains(text, "The call did run") || strings.Contains(text, "read_result") {
		t.Errorf("got %s", strings.ReplaceAll(text, "xx", ""))
	}
}

func TestChatGetsTextAndImagesInOrder(t *testing.T) {
	png := base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\npixels"))
	s := newStore(t)
	got := s.ForChat(withBlocks(
		raw(`{"type":"text","text":"first"}`),
		raw(`{"type":"image","mimeType":"image/jpeg","data":"`+png+`"}`),
		raw(`{"type":"text","text":" "}`),
		raw(`{"type":"audio","mimeType":"audio/wav","data":"AAAA"}`),
		raw(`{"type":"hologram"}`),
		raw(`{"type":"resource","resource":{"uri":"a:note","text":"hello"}}`),
		raw(`{"type":"resource","resource":{"uri":"a:pic","blob":"`+png+`"}}`),
		raw(`{"type":"resource_link","uri":"a:more","name":"More"}`),
		raw(`{"type":"resource","resource":{"uri":"file:///report.pdf","mimeType":"application/pdf","blob":"JVBERg=="}}`),
	))
	files, _ := filepath.Glob(filepath.Join(s.dir, "report-*.pdf"))
	want := []Part{
		{Text: "first"}, {MIMEType: "image/png", Data: png},
		{Text: "[The audio block audio/wav is not shown]"}, {Text: "[The hologram block is not shown]"},
		{Text: "[Resource a:note]\nhello"}, {MIMEType: "image/png", Data: png}, {Text: "[Link to resource a:more] More"},
		{Text: "[The resource block file:///report.pdf application/pdf is saved as " + strings.Join(files, "") + "]"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
	if got := s.ForChat(raw(`{}`)); len(got) != 1 || got[0].Text == "" {
		t.Errorf("an empty result gave %q", got)
	}
}

func TestSaveBlockChoosesTheName(t *testing.T) {
	dir := t.TempDir()
	for pattern, block := range map[string]protocol.Block{
		"image-*.png":  {Type: "image", MIMEType: "IMAGE/PNG", Data: "data:image/png;base64,Pj4+Pw=="},
		"setup-*.bin":  {URI: "file:///../../setup.exe", MIMEType: "application/x-msdownload", Data: "Pj4-Pw"},
		"run-me-*.txt": {URI: `run\me.sh`, MIMEType: "text/x-sh; charset=utf-8", Text: ">>>?"},
	} {
		path, err := SaveBlock(dir, block)
		data, _ := os.ReadFile(path)
		if fits, _ := filepath.Match(pattern, filepath.Base(path)); err != nil || !fits || filepath.Dir(path) != dir || string(data) != ">>>?" {
			t.Errorf("%s: got %q in %s, %v", pattern, data, path, err)
		}
	}
	if _, err := SaveBlock(dir, protocol.Block{Data: "not base64!"}); !fault.Is(err, fault.ServerError) {
		t.Errorf("got %v", err)
	}
}

func FuzzShape(f *testing.F) {
	f.Add(`{"content":[{"type":"text","text":"héllo wörld"},{"type":"resource","resource":{"text":"x"}}],"structuredContent":{"a":[1,{}]}}`, uint8(4))
	f.Add(`{"content":7,"structuredContent":[[]]}`, uint8(1))
	s := newStore(f)
	f.Fuzz(func(t *testing.T, result string, limit uint8) {
		if line := Sketch(raw(result)); len(line) > maxSketchBytes+len("…") {
			t.Errorf("the sketch has %d bytes", len(line))
		}
		if rawjson.Valid(raw(result)) && !rawjson.Valid(s.Shape(raw(result), int(limit))) {
			t.Error("the shaped result is not JSON")
		}
	})
}

func BenchmarkShape(b *testing.B) {
	for _, size := range []int{100, 2 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			s, result := newStore(b), protocol.TextResult(strings.Repeat("x", size), false)
			for b.Loop() {
				s.Shape(result, DefaultLimit)
			}
		})
	}
}
