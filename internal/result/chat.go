package result

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Part is a piece of a result for a model API: text, or an image when Data is set.
type Part struct {
	Text     string `json:"text,omitzero"`
	MIMEType string `json:"mimeType,omitzero"`
	Data     string `json:"data,omitzero"` // base64
}

// maxImageBytes is the most base64 that the model APIs all take for one image.
const maxImageBytes = 5 << 20

// ForChat shapes a result and returns its texts and images in order. Other
// blocks become a line of text. There is always a part, and none is empty.
func (s *Store) ForChat(result rawjson.Value) []Part {
	var parts []Part
	for _, block := range protocol.ParseResult(s.Shape(result, DefaultLimit)).Content {
		if part := s.part(block); part.Data != "" || strings.TrimSpace(part.Text) != "" {
			parts = append(parts, part)
		}
	}
	if parts == nil {
		return []Part{{Text: "[The tool returned nothing.]"}}
	}
	return parts
}

func (s *Store) part(b protocol.Block) Part {
	switch {
	case b.Type == "text":
		return Part{Text: b.Text}
	case b.Type == "resource" && b.Data == "":
		return Part{Text: fmt.Sprintf("[Resource %.500s]\n%s", b.URI, b.Text)}
	case b.Type == "resource", b.Type == "image":
		if image, ok := imagePart(b.Data); ok {
			return image
		}
		path, err := s.saveBlock(b)
		if err != nil {
			return Part{Text: fmt.Sprintf("[%s is not shown, and could not be saved: %v]", describe(b), err)}
		}
		return Part{Text: fmt.Sprintf("[%s is saved as %s]", describe(b), path)}
	case b.Type == "resource_link":
		about := cmp.Or(rawjson.Text(rawjson.Get(b.Raw, "description")), rawjson.Text(rawjson.Get(b.Raw, "name")))
		return Part{Text: strings.TrimSpace(fmt.Sprintf("[Link to resource %.2000s] %.500s", b.URI, about))}
	default:
		return Part{Text: fmt.Sprintf("[%s is not shown]", describe(b))}
	}
}

func describe(b protocol.Block) string {
	return strings.Join(strings.Fields(fmt.Sprintf("The %.50s block %.500s %.100s", b.Type, b.URI, b.MIMEType)), " ")
}

// imagePart goes by the bytes and not by their label, because an API refuses the
// whole conversation over one mislabelled image.
func imagePart(encoded string) (Part, bool) {
	if len(encoded) > maxImageBytes {
		return Part{}, false
	}
	data, err := decodeBase64(encoded)
	var format string
	switch start := string(data[:min(len(data), 12)]); {
	case err != nil:
		return Part{}, false
	case strings.HasPrefix(start, "\x89PNG\r\n\x1a\n"):
		format = "png"
	case strings.HasPrefix(start, "\xff\xd8\xff"):
		format = "jpeg"
	case strings.HasPrefix(start, "GIF8"):
		format = "gif"
	case strings.HasPrefix(start, "RIFF") && strings.HasSuffix(start, "WEBP"):
		format = "webp"
	default:
		return Part{}, false
	}
	return Part{MIMEType: "image/" + format, Data: base64.StdEncoding.EncodeToString(data)}, true
}
