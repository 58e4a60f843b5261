package secret

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	gramBytes  = 4
	maxStride  = 29
	filterBits = 17
)

// matcher finds many long patterns without reading most of the text. Any match
// covers a whole gram at a multiple of stride, so only those grams are looked up.
type matcher struct {
	stride   int
	filter   *[1 << filterBits / 64]uint64 // turns nearly every gram away before the map
	grams    map[uint32][]placement
	alphabet [utf8.RuneSelf]bool // the ASCII characters that credentials hold
}

// placement says that a gram occurs in pattern at offset.
type placement struct {
	pattern string
	offset  int
}

type span struct{ start, end int }

func newMatcher(values []string) *matcher {
	m := &matcher{stride: maxStride}
	if len(values) == 0 {
		return m
	}
	var patterns []string
	for _, value := range values {
		patterns = append(patterns, spellings(value)...)
		m.stride = min(m.stride, len(value)-gramBytes+1) // no spelling is shorter
		for _, r := range value {
			if r < utf8.RuneSelf {
				m.alphabet[r] = true
			}
		}
	}
	m.filter, m.grams = new([1 << filterBits / 64]uint64), map[uint32][]placement{}
	for _, pattern := range distinct(patterns) {
		// The end of a token is its most random part; the start is often a common prefix.
		last := len(pattern) - gramBytes
		for offset := last - m.stride + 1; offset <= last; offset++ {
			gram := gramAt(pattern, offset)
			m.grams[gram] = append(m.grams[gram], placement{pattern, offset})
			m.filter[hash(gram)/64] |= 1 << (hash(gram) % 64)
		}
	}
	return m
}

func gramAt(text string, i int) uint32 {
	b := text[i : i+gramBytes]
	return uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16 | uint32(b[3])<<24
}

func hash(gram uint32) uint32 { return gram * 0x9e3779b1 >> (32 - filterBits) }

// find returns where patterns occur, in no order and perhaps overlapping.
func (m *matcher) find(text string) (spans []span) {
	if m.filter == nil {
		return nil
	}
	for i := m.nextCandidate(text, 0); i >= 0; i = m.nextCandidate(text, i+m.stride) {
		for _, p := range m.grams[gramAt(text, i)] {
			if start := i - p.offset; start >= 0 && strings.HasPrefix(text[start:], p.pattern) {
				spans = appendSpan(spans, span{start, start + len(p.pattern)})
			}
		}
	}
	return spans
}

func (m *matcher) nextCandidate(text string, from int) int {
	filter, stride := m.filter, m.stride
	for i := from; i+gramBytes <= len(text); i += stride {
		if h := hash(gramAt(text, i)); filter[h/64]&(1<<(h%64)) != 0 {
			return i
		}
	}
	return -1
}

// appendSpan joins s to the last span where they overlap, which keeps the list
// short when a repetitive credential matches at every byte.
func appendSpan(spans []span, s span) []span {
	if n := len(spans) - 1; n >= 0 && s.start < spans[n].end && spans[n].start < s.end {
		spans[n] = span{min(s.start, spans[n].start), max(s.end, spans[n].end)}
		return spans
	}
	return append(spans, s)
}

// mayHideInEscapes reports whether JSON spells a character of some credential as \u00XX.
func (m *matcher) mayHideInEscapes(raw []byte) bool {
	if m.filter == nil {
		return false
	}
	// IndexByte is the fastest way to a backslash, but slow to restart where they are dense.
	const blockBytes = 1024
	for {
		first := bytes.IndexByte(raw, '\\')
		if first < 0 {
			return false
		}
		raw = raw[first:]
		size := min(blockBytes, len(raw))
		if m.escapeBeginsWithin(raw, size) {
			return true
		}
		raw = raw[size:]
	}
}

// escapeBeginsWithin looks for \u at eight places at once. A zero byte in differs marks one.
func (m *matcher) escapeBeginsWithin(raw []byte, size int) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	i := 0
	for end := min(size, len(raw)-8); i < end; i += 8 {
		window := raw[i : i+9]
		differs := (binary.LittleEndian.Uint64(window) ^ '\\'*ones) | (binary.LittleEndian.Uint64(window[1:]) ^ 'u'*ones)
		for found := (differs - ones) &^ differs & highs; found != 0; found &= found - 1 {
			if m.escapesAlphabet(raw[i+bits.TrailingZeros64(found)/8:]) {
				return true
			}
		}
	}
	for ; i < size; i++ {
		if m.escapesAlphabet(raw[i:]) {
			return true
		}
	}
	return false
}

func (m *matcher) escapesAlphabet(text []byte) bool {
	if len(text) < 6 || string(text[:4]) != `\u00` {
		return false
	}
	var c [1]byte
	_, err := hex.Decode(c[:], text[4:6])
	return err == nil && c[0] < utf8.RuneSelf && m.alphabet[c[0]]
}

func maskSpans(text string, spans []span) string {
	if spans == nil {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var masked strings.Builder
	masked.Grow(len(text) + len(Mask))
	copied := 0
	for _, s := range spans {
		if s.start >= copied {
			masked.WriteString(text[copied:s.start])
			masked.WriteString(Mask)
		}
		copied = max(copied, s.end)
	}
	masked.WriteString(text[copied:])
	return masked.String()
}

// spellings returns the ways in which common encoders write value: in a URL,
// in JSON, and in JSON that is itself inside a JSON string.
func spellings(value string) []string {
	all := []string{value}
	if !strings.ContainsFunc(value, func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("-_.", r) }) {
		return all
	}
	query := url.QueryEscape(value)
	strict := strings.ReplaceAll(query, "+", "%20")
	all = append(all, query, strict, lowerEscapes(query), lowerEscapes(strict), strings.ReplaceAll(strict, "%2F", "/"),
		url.PathEscape(value), strings.TrimPrefix(url.UserPassword("", value).String(), ":"))
	for range 2 {
		all = distinct(all)
		for _, text := range all {
			all = append(all,
				jsonStyle{}.escape(text),
				jsonStyle{hex: "<>&"}.escape(text),                                // Go
				jsonStyle{ascii: true}.escape(text),                               // Python
				jsonStyle{ascii: true, slash: true}.escape(text),                  // PHP
				jsonStyle{hex: "<>&='"}.escape(text),                              // Gson
				jsonStyle{hex: "<>&+'\"`", ascii: true, upper: true}.escape(text)) // .NET
		}
	}
	return all
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

func lowerEscapes(escaped string) string {
	parts := strings.Split(escaped, "%")
	for i, part := range parts[1:] {
		parts[i+1] = strings.ToLower(part[:2]) + part[2:]
	}
	return strings.Join(parts, "%")
}

// jsonStyle is the choices that one JSON encoder makes.
type jsonStyle struct {
	hex   string // ASCII characters that it writes as \u00XX
	ascii bool   // it escapes all beyond ASCII
	slash bool   // it writes \/
	upper bool   // its hex digits are capitals
}

func (style jsonStyle) escape(text string) string {
	format := `\u%04x`
	if style.upper {
		format = `\u%04X`
	}
	var out []byte
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		short := strings.IndexRune("\"\\\b\f\n\r\t", r)
		switch {
		case strings.ContainsRune(style.hex, r), short < 0 && r < ' ', style.ascii && r >= utf8.RuneSelf:
			for _, unit := range utf16.AppendRune(nil, r) {
				out = fmt.Appendf(out, format, unit)
			}
		case short >= 0:
			out = append(out, '\\', `"\bfnrt`[short])
		case style.slash && r == '/':
			out = append(out, `\/`...)
		default:
			out = append(out, text[i:i+size]...)
		}
		i += size
	}
	return string(out)
}
