package protocol

import (
	"encoding/json"
	"testing"

	"golang.org/x/net/http/httpguts"
)

func FuzzHeaderValuesSurvive(f *testing.F) {
	for _, seed := range []string{"plain", " padded ", "line\r\nbreak", "é", base64Open + "AA==" + base64Close, base64Open + "="} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		_, _ = DecodeHeader(value)
		header := EncodeHeader(value)
		if back, err := DecodeHeader(header); err != nil || back != value || !httpguts.ValidHeaderFieldValue(header) {
			t.Fatalf("%q became %q, and then %q, %v", value, header, back, err)
		}
	})
}

func FuzzHeaderMarks(f *testing.F) {
	f.Add([]byte(`{"properties":{"a":{"properties":{"b":{"type":"string","x-mcp-header":"B"}}}},"anyOf":[{"const":{"x-mcp-header":1}}]}`))
	f.Fuzz(func(t *testing.T, schema []byte) {
		params, _ := HeaderParams(schema)
		for _, param := range params {
			if !httpguts.ValidHeaderFieldName(param.Header) || len(param.Path) == 0 {
				t.Fatalf("accepted %+v", param)
			}
		}
	})
}

func FuzzParseResult(f *testing.F) {
	f.Add([]byte(`{"content":[{"type":"text","text":"a\n"},7,{"type":"resource","resource":{"blob":"AA=="}}],"structuredContent":{},"isError":true}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, block := range ParseResult(raw).Content {
			if json.Valid(raw) && !json.Valid(block.Raw) {
				t.Fatalf("the block %q is not JSON", block.Raw)
			}
		}
	})
}
