package web

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// content is readable, redacted text.
type content struct {
	title, text string
	cut         string // why the text is incomplete
}

// page is content with its origin. It is not changed once made.
type page struct {
	content
	source    string
	retrieved time.Time
	receipt   string // equal for equal text
}

func newPage(source string, c content) *page {
	if len(c.text) > maxTextBytes {
		c.text, c.cut = strings.Clone(prefix(c.text, maxTextBytes)), cmp.Or(c.cut, tooMuchText)
	}
	c.title = inert.Line(prefix(c.title, maxTitleBytes))
	sum := sha256.Sum256([]byte(c.text))
	return &page{c, source, time.Now(), fmt.Sprintf("%x", sum[:6])}
}

const tooMuchText = "the page holds more text than is kept"

// prefix cuts text to at most limit bytes, between characters.
func prefix(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

func (p *page) header(cached bool) string {
	state := "fresh"
	if cached {
		state = "cached"
	}
	header := fmt.Sprintf("Source: %s\nRetrieved: %s\nReceipt: %s (%s, %d bytes)\n",
		p.source, p.retrieved.UTC().Format(time.RFC3339), p.receipt, state, len(p.text))
	if p.title != "" {
		header += fmt.Sprintf("Cite as: %s\n", link(p.title, p.source))
	}
	if p.cut != "" {
		header += fmt.Sprintf("The text was cut: %s.\n", p.cut)
	}
	return header
}

func link(title, target string) string {
	return fmt.Sprintf("[%s](%s)", strings.NewReplacer("[", `\[`, "]", `\]`).Replace(title), strings.NewReplacer("(", "%28", ")", "%29").Replace(target))
}

func (p *page) receiptOnly() rawjson.Value {
	return protocol.TextResult(p.header(true)+"\nThis session has fetched the page already. Pass offset: 0 to get its text again, or refresh: true to download it anew.", false)
}

// part returns as much of the text from offset as one result holds.
func (p *page) part(offset int, cached bool) (rawjson.Value, error) {
	if offset > len(p.text) {
		return nil, fault.New(fault.InvalidArgs, "offset %d is past the end of the text", offset).WithHint("the text has %d bytes", len(p.text))
	}
	start := len(prefix(p.text, offset))
	text := prefix(p.text[start:], maxPartBytes)
	if end := start + len(text); end < len(p.text) {
		text += fmt.Sprintf("\n\n[Cut at byte %d of %d. Call webfetch with the same url and offset: %d for more.]", end, len(p.text), end)
	}
	return protocol.TextResult(p.header(cached)+"\n"+text, false), nil
}

const (
	cacheLifetime = 15 * time.Minute
	maxCachePages = 64
	maxCacheBytes = 4 << 20
)

// cache holds a session's latest pages.
type cache struct {
	mu      sync.Mutex
	entries []cacheEntry // oldest first
}

type cacheEntry struct {
	key  string
	page *page
}

func (c *cache) get(key string) *page {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range c.entries {
		if entry.key == key && time.Since(entry.page.retrieved) < cacheLifetime {
			return entry.page
		}
	}
	return nil
}

func (c *cache) put(key string, p *page) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = append(slices.DeleteFunc(c.entries, func(e cacheEntry) bool { return e.key == key }), cacheEntry{key, p})
	size := 0
	for i, entry := range slices.Backward(c.entries) {
		if size += len(entry.page.text); size > maxCacheBytes || len(c.entries)-i > maxCachePages {
			c.entries = slices.Delete(c.entries, 0, i+1)
			break
		}
	}
}
