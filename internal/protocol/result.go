package protocol

import (
	"bytes"
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Result is a view of the result of a tool call.
type Result struct {
	Content           []Block
	StructuredContent rawjson.Value // nil when absent
	IsError           bool
}

// Block is a view of one content block, or of one item of a resource's contents.
// The fields of an embedded resource are lifted into it.
type Block struct {
	Type     string // text, image, audio, resource, resource_link, or one that is not known
	Text     string
	Data     string // base64, from data or blob
	MIMEType string
	URI      string
	Raw      rawjson.Value
}

// ParseResult reads what it can of a result. A field of the wrong type counts as absent.
func ParseResult(raw rawjson.Value) Result {
	var r Result
	for name, value := range rawjson.Members(raw) {
		switch string(name) {
		case "content":
			for block := range rawjson.Elements(value) {
				r.Content = append(r.Content, ParseBlock(block))
			}
		case "structuredContent":
			r.StructuredContent = value
		case "isError":
			r.IsError = rawjson.IsTrue(value)
		}
	}
	return r
}

// IsError reports whether a tool's result says that it failed. It is quick on a large one.
func IsError(result rawjson.Value) bool {
	return bytes.Contains(result, []byte("Error")) && rawjson.IsTrue(rawjson.Get(result, "isError"))
}

// ParseBlock reads what it can of a content block.
func ParseBlock(raw rawjson.Value) Block {
	b := Block{Raw: raw}
	b.fill(raw)
	if b.Type == "resource" {
		b.fill(rawjson.Get(raw, "resource"))
		b.Type = "resource"
	}
	return b
}

func (b *Block) fill(object rawjson.Value) {
	for name, value := range rawjson.Members(object) {
		switch string(name) {
		case "type":
			b.Type = rawjson.Text(value)
		case "text":
			b.Text = rawjson.Text(value)
		case "data", "blob":
			b.Data = rawjson.Text(value)
		case "mimeType":
			b.MIMEType = rawjson.Text(value)
		case "uri":
			b.URI = rawjson.Text(value)
		}
	}
}

// Text joins the result's texts with newlines.
func (r Result) Text() string {
	var texts []string
	for _, block := range r.Content {
		if block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// TextBlock makes a content block of text.
func TextBlock(text string) rawjson.Value {
	return new(rawjson.Object).Add("type", rawjson.String("text")).Add("text", rawjson.String(text)).Value()
}

// TextResult makes a result that holds one text.
func TextResult(text string, isError bool) rawjson.Value {
	result := new(rawjson.Object).Add("content", rawjson.Array([]rawjson.Value{TextBlock(text)}))
	if isError {
		result.Add("isError", rawjson.Value("true"))
	}
	return result.Value()
}
