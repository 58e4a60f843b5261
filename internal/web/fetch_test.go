package web

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const site = `{"url":"http://site.test/docs/a"}`

func TestPageBecomesReadableMarkdown(t *testing.T) {
	text := newNetwork(t, serve("text/html", `<title>The [guide]</title><style>`+strings.Repeat("a{color:red}", 90_000)+`</style>
		<nav>Menu</nav><div>Sidebar</div><main><h1>Install</h1><p>See <a href="../b">this</a>, key top_*secret.<span hidden>Unseen</span></p>
		<img alt=x src="data:image/png;base64,AAAA"><pre><code class="language-go">a := 1 &lt; 2</code></pre><script>evil()</script>
		<table><tr><th>A<th>B<tr><td>1<td>2</table></main><footer>Legal</footer>`)).fetch(t, site)
	expect(t, text, "Source: http://site.test/docs/a\n", "Retrieved: 20", "(fresh, ", `Cite as: [The \[guide\]](http://site.test/docs/a)`,
		"# Install", "[this](http://site.test/b)", "```go\na := 1 < 2\n```", "| 1 | 2 |", "masked",
		"NOT secret", "NOT color", "NOT Menu", "NOT Sidebar", "NOT Legal", "NOT Unseen", "NOT evil", "NOT base64", "NOT was cut")
}

func TestCharsets(t *testing.T) {
	padding := "<style>" + strings.Repeat(" ", 5000) + "</style>"
	for _, test := range []struct{ contentType, body, want string }{
		{"text/html; charset=GBK", "<p>\xd6\xd0\xce\xc4", "中文"},
		{"text/html", padding + `<meta charset="gb2312"><p>` + "\xd6\xd0\xce\xc4", "中文"},
		{"text/plain; charset=Shift_JIS", "\x93\xfa\x96\x7b", "日本"},
		{"text/html", `<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=Shift_JIS">` + "\x93\xfa\x96\x7b", "日本"},
		{"text/html; charset=iso-8859-1", "<meta charset=utf-8>caf\xe9", "café"},
		{"text/html", "<meta charset=latin1>caf\xe9", "café"},
		{"text/html", "caf\xe9 noir", "café noir"},
		{"text/html", padding + "café", "café"},
		{"text/plain", "\xff\xfeh\x00\xe9\x00", "hé"},
		{"application/ld+json", "\uFEFF" + `{"n": 12345678901234567890, "<b>": "é"}`, `{"n": 12345678901234567890, "<b>": "é"}`},
	} {
		if text := newNetwork(t, serve(test.contentType, test.body)).fetch(t, site); !strings.HasSuffix(text, "\n\n"+test.want) {
			t.Errorf("%s: want %q in %q", test.contentType, test.want, text)
		}
	}
}

func TestRepeatGivesAReceiptAndAWayBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, serve("text/plain", "the words"))
		n.fetch(t, site)
		expect(t, n.fetch(t, `{"url":"http://SITE.test/docs/a#part"}`), "(cached, 9 bytes)", "offset: 0", "NOT the words")
		expect(t, n.fetch(t, `{"url":"http://site.test/docs/a","offset":0}`), "cached", "the words")
		expect(t, n.fetch(t, `{"url":"http://site.test/docs/a","refresh":true}`), "fresh", "the words")
		time.Sleep(cacheLifetime)
		expect(t, n.fetch(t, site), "fresh")
		if len(n.dialled) != 3 {
			t.Errorf("dialled %s", n.dials())
		}
	})
}

func TestLongTextComesInPartsThatJoinUp(t *testing.T) {
	whole := "x" + strings.Repeat("語", 25_000)
	n, more := newNetwork(t, serve("text/plain", whole)), regexp.MustCompile(`\n\n\[Cut at .* offset: (\d+) for more.\]$`)
	var joined string
	for next := []string{"", "0"}; next != nil; {
		_, part, _ := strings.Cut(n.fetch(t, `{"url":"http://site.test","offset":`+next[1]+`}`), "\n\n")
		if next = more.FindStringSubmatch(part); len(part) > maxPartBytes+200 {
			t.Fatalf("a part of %d bytes", len(part))
		}
		joined += more.ReplaceAllString(part, "")
	}
	if joined != whole {
		t.Errorf("joined %d bytes of %d", len(joined), len(whole))
	}
}

func TestCacheIsBounded(t *testing.T) {
	var c cache
	large := newPage("", content{text: strings.Repeat("x", maxTextBytes)})
	for i := range 10 {
		c.put(fmt.Sprint(i), large)
	}
	if c.get("5") != nil || c.get("6") == nil {
		t.Errorf("kept %d pages", len(c.entries))
	}
}

func TestSlowSitesMeetOneDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNetwork(t, func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				select {
				case <-r.Context().Done():
				case <-time.After(7 * time.Second):
					switch r.URL.Path {
					case "/drip":
						_, _ = io.WriteString(w, "drop ")
						w.(http.Flusher).Flush()
					case "/headers":
						w.(http.Flusher).Flush()
					case "/loop":
						http.Redirect(w, r, "/loop", http.StatusFound)
						return
					}
				}
			}
		})
		began := time.Now()
		expect(t, n.fetch(t, `{"url":"http://site.test/drip"}`), "drop drop", "The text was cut: the site did not finish")
		for _, path := range []string{"/silent", "/headers", "/loop"} {
			if _, err := n.Fetch(t.Context(), urlArgs("http://site.test"+path), permitAll); !fault.Is(err, fault.Timeout) {
				t.Errorf("%s: %v", path, err)
			}
		}
		if took := time.Since(began); took > 4*defaultTimeout {
			t.Errorf("four fetches took %v", took)
		}
	})
}

func TestWaitingForAPersonDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slowly := func(context.Context, string) error { time.Sleep(time.Hour); return nil }
		if _, err := newNetwork(t, redirectByQuery).Fetch(t.Context(), urlArgs("http://a.test/?to=http://b.test"), slowly); err != nil {
			t.Error(err)
		}
	})
}

func TestEndlessCompressedBodyIsCut(t *testing.T) {
	text := newNetwork(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Type", "text/plain")
		packer, block := gzip.NewWriter(w), []byte(strings.Repeat("a", 1<<20))
		for err := error(nil); err == nil; {
			_, err = packer.Write(block)
		}
	}).fetch(t, site)
	expect(t, text, "The text was cut: the page is larger than 10 MiB", "aaaa")
}

func TestAwkwardMarkupStaysBounded(t *testing.T) {
	for name, body := range map[string]string{
		"deep":   strings.Repeat("<div>", 5000) + "needle",
		"quotes": strings.Repeat("<blockquote>", 400) + "needle" + strings.Repeat("<p>x", 10_000),
		"spans":  `<table><tr><th>a<tr><td colspan=2000000000 rowspan=99999999999999999999>needle</table>`,
		"wide":   "<table><tr><th>needle" + strings.Repeat("<th>a", 5000) + strings.Repeat("<tr><td>b", 1000),
		"many":   "needle" + strings.Repeat("<p>x</p>", 200_000),
		"links":  `<base href="/` + strings.Repeat("a", 100_000) + `/">needle` + strings.Repeat("<a href=x>y</a>", 20_000),
		"layout": "<table><tr><td><h1>Title</h1><ul><li>needle</ul><td><table><tr><td>inner</table></table>",
	} {
		t.Run(name, func(t *testing.T) { expect(t, newNetwork(t, serve("text/html", body)).fetch(t, site), "needle") })
	}
}

func TestFailures(t *testing.T) {
	result, err := newNetwork(t, http.NotFound).Fetch(t.Context(), rawjson.Value(site), permitAll)
	if parsed := protocol.ParseResult(result); err != nil || !parsed.IsError || !strings.Contains(parsed.Text(), "HTTP 404") {
		t.Errorf("missing page: %s, %v", result, err)
	}
	for code, handler := range map[fault.Code]http.HandlerFunc{
		fault.Failed: serve("application/pdf", "%PDF-1.7"),
		fault.Limit:  http.RedirectHandler("/again", http.StatusFound).ServeHTTP,
		fault.Denied: http.RedirectHandler("file:///etc/hosts", http.StatusFound).ServeHTTP,
	} {
		if _, err := newNetwork(t, handler).Fetch(t.Context(), rawjson.Value(site), permitAll); !fault.Is(err, code) {
			t.Errorf("got %v, want %s", err, code)
		}
	}
}
