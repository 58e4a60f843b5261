package protocol

import (
	"testing"

	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestParseResultReadsWhatItCan(t *testing.T) {
	r := ParseResult(rawjson.Value(`{"isError": "true", "structuredContent": {"n": 1.0}, "content": [
		{"type": "text", "text": "a\n"}, {"type": "image", "data": "AA==", "mimeType": "image/png"}, 7, {"type": "future", "text": 1},
		{"resource": {"uri": "file:///b", "text": "b", "type": "text"}, "type": "resource"}]}`))
	if r.IsError || string(r.StructuredContent) != `{"n": 1.0}` || r.Text() != "a\n\nb" || len(r.Content) != 5 {
		t.Fatalf("got %+v", r)
	}
	if image := r.Content[1]; image.Data != "AA==" || image.MIMEType != "image/png" {
		t.Errorf("got %+v", image)
	}
	if resource := r.Content[4]; resource.Type != "resource" || resource.URI != "file:///b" {
		t.Errorf("got %+v", resource)
	}
}

func TestTextResult(t *testing.T) {
	if got, want := string(TextResult("a\"b", true)), `{"content":[{"type":"text","text":"a\"b"}],"isError":true}`; got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}
