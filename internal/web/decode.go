package web

import (
	"bytes"
	"cmp"
	"context"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/toolpost/toolpost/internal/fault"
)

// readContent turns a download into text. It redacts before converting, which could
// disguise a secret with escapes, and after, which could reveal one.
func readContent(ctx context.Context, got download, redact func(string) string) (content, error) {
	contentType := got.header.Get("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(contentType)
	if mediaType == "" || mediaType == "application/octet-stream" {
		mediaType, _, _ = mime.ParseMediaType(http.DetectContentType(got.body))
	}
	isHTML := mediaType == "text/html" || mediaType == "application/xhtml+xml"
	if !isHTML && !isText(mediaType) {
		return content{}, fault.New(fault.Failed, "the page is %.100s, and webfetch reads only HTML and text", redact(mediaType)).
			WithHint("download it with another tool").WithRan(fault.RanYes)
	}
	text := redact(decode(got.body, contentType, isHTML))
	if !isHTML {
		return content{text: text, cut: got.cut}, nil
	}
	converted, err := toMarkdown(ctx, text, got.url)
	return content{redact(converted.title), redact(converted.text), cmp.Or(got.cut, converted.cut)}, err
}

func isText(mediaType string) bool {
	kind, subtype, _ := strings.Cut(mediaType, "/")
	switch subtype[strings.LastIndexByte(subtype, '+')+1:] {
	case "json", "x-ndjson", "jsonl", "xml", "yaml", "x-yaml", "toml", "javascript", "x-javascript", "x-sh":
		return true
	}
	return kind == "text"
}

// decode trusts a byte order mark, then the header, then a meta tag, then the look of the bytes.
func decode(body []byte, contentType string, isHTML bool) string {
	declared, _, certain := charset.DetermineEncoding(body, contentType)
	if !certain {
		declared = nil
		if isHTML {
			declared = metaEncoding(body)
		}
		if declared == nil && !looksLikeUTF8(body) {
			declared, _ = charset.Lookup("windows-1252")
		}
	}
	if declared != nil {
		body, _ = declared.NewDecoder().Bytes(body) // decoders replace what they cannot read
	}
	return strings.TrimPrefix(strings.ToValidUTF8(string(body), "\uFFFD"), "\uFEFF")
}

// looksLikeUTF8 forgives a last character that was cut in two.
func looksLikeUTF8(body []byte) bool {
	for i := len(body) - 1; i >= max(len(body)-utf8.UTFMax, 0); i-- {
		if utf8.RuneStart(body[i]) && !utf8.FullRune(body[i:]) {
			return utf8.Valid(body[:i])
		}
	}
	return utf8.Valid(body)
}

// metaEncoding reads the whole head, where package charset reads only its first kilobyte.
func metaEncoding(body []byte) encoding.Encoding {
	for tokens := html.NewTokenizer(bytes.NewReader(body)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.DataAtom == atom.Body {
			break
		}
		if token.DataAtom != atom.Meta {
			continue
		}
		label := attribute(token.Attr, "charset")
		if strings.EqualFold(attribute(token.Attr, "http-equiv"), "content-type") {
			_, rest, _ := strings.Cut(strings.ToLower(attribute(token.Attr, "content")), "charset")
			label = cmp.Or(label, strings.Trim(rest, ` ="';`))
		}
		// A tag that could be read as ASCII is not in UTF-16, whatever it says.
		if declared, name := charset.Lookup(label); declared != nil && !strings.HasPrefix(name, "utf-16") {
			return declared
		}
	}
	return nil
}

func attribute(attributes []html.Attribute, name string) string {
	for _, a := range attributes {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
