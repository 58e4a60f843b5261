package transport

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"pgregory.net/rapid"
)

func parseEvents(r io.Reader) (all []string, at cursor) {
	events := newEventReader(r, &at)
	defer events.release()
	for {
		e, err := events.next()
		if err != nil {
			return all, at
		}
		all = append(all, e.name+"|"+string(e.text))
	}
}

func TestEventSyntax(t *testing.T) {
	const text = "\ufeffdata: é\ndata\ndata:  世界\n\n: comment\n\n\nevent: unused\nid: 1\ndata:\n\n" +
		"retry: 250\nretry: soon\nother: x\ndata:a:b\n\nevent: named\nid: 2\nid: \x00\ndata: c\n\nid: torn\ndata: d\n"
	want := []string{"|é\n\n 世界", "|a:b", "named|c"}
	for _, end := range []string{"\n", "\r\n", "\r"} {
		whole := strings.ReplaceAll(text, "\n", end)
		for _, r := range []io.Reader{strings.NewReader(whole), iotest.OneByteReader(strings.NewReader(whole))} {
			if got, at := parseEvents(r); !slices.Equal(got, want) || at != (cursor{"2", 250 * time.Millisecond}) {
				t.Errorf("with %q: got %q at %v", end, got, at)
			}
		}
	}
}

func TestLinesAroundTheBufferSizeStayWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		long := strings.Repeat("x", rapid.IntRange(1, 2).Draw(t, "buffers")*eventBufferSize-rapid.IntRange(0, 9).Draw(t, "less"))
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "end")
		got, _ := parseEvents(strings.NewReader(strings.Join([]string{":" + long, "data: " + long, "data: y", "", ""}, end)))
		if !slices.Equal(got, []string{"|" + long + "\ny"}) {
			t.Fatalf("got %.20q", got)
		}
	})
}

func FuzzEventsIgnoreLineEndsAndPacketSizes(f *testing.F) {
	f.Add("id: 1\r\nevent: message\rdata: " + emptyResult + "\n\r\n\r")
	f.Fuzz(func(t *testing.T, text string) {
		got, gotAt := parseEvents(iotest.OneByteReader(strings.NewReader(text)))
		want, wantAt := parseEvents(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)))
		if !slices.Equal(got, want) || gotAt != wantAt {
			t.Errorf("got %q at %v, want %q at %v", got, gotAt, want, wantAt)
		}
	})
}

func BenchmarkEvent(b *testing.B) {
	for _, mebibytes := range []int{1, 100} {
		b.Run(fmt.Sprint(mebibytes, "MiB"), func(b *testing.B) {
			text := `data: {"jsonrpc":"2.0","id":1,"result":"` + strings.Repeat("x", mebibytes<<20) + "\"}\r\n\r\n"
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				events := newEventReader(strings.NewReader(text), new(cursor))
				if e, err := events.next(); err != nil || e.messages[0].Result == nil {
					b.Fatal("no result: ", err)
				}
				events.release()
			}
		})
	}
}
