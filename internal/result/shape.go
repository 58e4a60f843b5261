package result

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// DefaultLimit is how many bytes of text a model gets from one result.
const DefaultLimit = 20 << 10

// Shape returns the result that a model gets. Text past limit loses its middle,
// and structuredContent past limit is left out; a note gives the handle of
// each. structuredContent is written out as text when there is no content. All
// else stays, and a result that needs no change comes back as the same bytes.
func (s *Store) Shape(result rawjson.Value, limit int) rawjson.Value {
	if len(result) <= limit && hasContent(result) {
		return result
	}
	parsed := protocol.ParseResult(result)
	blocks, structured := parsed.Content, string(parsed.StructuredContent)
	changed := len(blocks) == 0 && structured != ""
	if changed {
		blocks = []protocol.Block{textBlock(structured)}
	}
	text := joinText(blocks)
	var extra string
	if len(structured) > limit {
		result, changed = rawjson.Set(result, "structuredContent", nil), true
		if structured != text {
			extra = fmt.Sprintf("[structuredContent (%d bytes) is left out. %s]", len(structured), s.offer(structured))
		}
	}
	if len(text) > limit {
		blocks, changed = s.shorten(blocks, text, limit-len(extra)), true
	}
	if !changed {
		return result
	}
	if extra != "" {
		blocks = append(blocks, textBlock(extra))
	}
	content := make([]rawjson.Value, len(blocks))
	for i, block := range blocks {
		content[i] = block.Raw
	}
	return rawjson.Set(result, "content", rawjson.Array(content))
}

func hasContent(result rawjson.Value) bool {
	for range rawjson.Elements(rawjson.Get(result, "content")) {
		return true
	}
	return false
}

func textBlock(text string) protocol.Block {
	return protocol.Block{Type: "text", Text: text, Raw: protocol.TextBlock(text)}
}

func hasText(b protocol.Block) bool {
	return b.Text != "" && (b.Type == "text" || b.Type == "resource")
}

func joinText(blocks []protocol.Block) string {
	var texts []string
	for _, block := range blocks {
		if hasText(block) {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// offer saves text and tells the model how to get at it.
func (s *Store) offer(text string) string {
	var offer string
	if handle, err := s.save(text); err != nil {
		offer = fmt.Sprintf("It could not be saved (%.200s). The call did run, so repeat it only if that is safe.", err)
	} else {
		offer = fmt.Sprintf(`All of it is saved: call read_result with {"handle":%q} and an offset, grep or jq.`, handle)
	}
	if sketch := Sketch(rawjson.Value(text)); sketch != "" {
		offer += " JSON shape: " + sketch
	}
	return offer
}

// shorten keeps the head and tail of text, which is the blocks' texts joined,
// in the blocks that they came from.
func (s *Store) shorten(blocks []protocol.Block, text string, limit int) []protocol.Block {
	const noteFrame = 100 // the note's bytes apart from the offer
	offer := s.offer(text)
	room := max(limit-len(offer)-noteFrame, limit/4, 0)
	headEnd := characterStart(text, room*3/4)
	tailStart := characterStart(text, min(len(text)-room/4+utf8.UTFMax, len(text)))
	note := fmt.Sprintf("\n\n[Shortened: bytes %d to %d of %d are left out. %s]\n\n", headEnd, tailStart, len(text), offer)

	var kept []protocol.Block
	start := 0
	for _, block := range blocks {
		if !hasText(block) {
			kept = append(kept, block)
			continue
		}
		size := len(block.Text)
		head, tail := block.Text[:min(max(headEnd-start, 0), size)], block.Text[min(max(tailStart-start, 0), size):]
		switch {
		case start <= headEnd && headEnd <= start+size:
			kept = append(kept, withText(block, head+note+tail))
		case head != "" || len(tail) == size:
			kept = append(kept, block)
		case tail != "":
			kept = append(kept, withText(block, tail))
		}
		start += size + len("\n")
	}
	return kept
}

// withText changes a block's text and keeps its other fields.
func withText(b protocol.Block, text string) protocol.Block {
	if b.Text = text; b.Type == "resource" {
		b.Raw = rawjson.Set(b.Raw, "resource", rawjson.Set(rawjson.Get(b.Raw, "resource"), "text", rawjson.String(text)))
	} else {
		b.Raw = rawjson.Set(b.Raw, "text", rawjson.String(text))
	}
	return b
}

// characterStart moves an offset back to the start of the character that it is in.
func characterStart[T string | []byte](text T, at int) int {
	for back := 0; back < utf8.UTFMax && back <= at && at < len(text); back++ {
		if utf8.RuneStart(text[at-back]) {
			return at - back
		}
	}
	return at
}
