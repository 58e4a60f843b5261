package secret

import (
	"bytes"
	"encoding/base64"
	"errors"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
)

// Mask stands in for a credential. It is unlike any text that a real file would hold.
const Mask = "[redacted-by-toolpost]"

// MinLength is the length below which a value is too likely to be ordinary text.
const MinLength = 12

const (
	maxAdded   = 1024
	maxRetired = 32
)

// HasMask reports whether data holds the Mask.
func HasMask(data []byte) bool { return bytes.Contains(data, []byte(Mask)) }

// Redactor masks the credentials it has been told of. The zero value is ready,
// and all methods may overlap.
type Redactor struct {
	matcher atomic.Pointer[matcher] // nil when it must be rebuilt

	mu    sync.Mutex
	added map[string]uint64 // each with the turn of its latest Add
	turn  uint64
	// Stored values are kept apart, so that rotating tokens never push out an added one.
	source  *Contents
	stored  map[string]bool
	retired []string // no longer stored, oldest first
}

// NewRedactor returns a Redactor that knows no credential.
func NewRedactor() *Redactor { return new(Redactor) }

// Add makes r mask values and their parts, apart from those under MinLength
// characters. Past 1,024 values it forgets the one least recently added.
func (r *Redactor) Add(values ...string) {
	for _, value := range values {
		if len(value) >= MinLength {
			r.add(maskable(value))
		}
	}
}

func (r *Redactor) add(values []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, value := range values {
		if r.added == nil {
			r.added = map[string]uint64{}
		}
		if _, known := r.added[value]; !known {
			r.matcher.Store(nil)
		}
		r.turn++
		r.added[value] = r.turn
		if len(r.added) > maxAdded {
			r.forgetOldest()
		}
	}
}

func (r *Redactor) forgetOldest() {
	oldest, oldestTurn := "", r.turn
	for value, turn := range r.added {
		if turn < oldestTurn {
			oldest, oldestTurn = value, turn
		}
	}
	delete(r.added, oldest)
}

// AddNamed is [Redactor.AddAs] for each of some headers or variables.
func (r *Redactor) AddNamed(values map[string]string) {
	for name, value := range values {
		r.AddAs(name, value)
	}
}

// AddAs adds a value that its name or its form shows to be a credential, and those inside a URL.
func (r *Redactor) AddAs(name, value string) {
	if len(value) < MinLength {
		return
	}
	if strings.Contains(value, "://") {
		r.AddURL(value)
	}
	if token, ok := strings.CutPrefix(value, "Bearer "); ok && LooksGenerated(token) || IsCredentialName(name) {
		r.Add(value)
	}
}

// AddURL adds a URL's password and its query values with a credential's name.
func (r *Redactor) AddURL(address string) {
	for s := range urlCredentials(address) {
		value := address[s.start:s.end]
		r.Add(value, unescaped(value, url.QueryUnescape), unescaped(value, url.PathUnescape))
	}
	if !strings.Contains(address, "@") {
		return
	}
	if parsed, err := url.Parse(address); err == nil {
		// This is how the password travels, and how a server would echo it.
		if password, _ := parsed.User.Password(); password != "" || isToken(parsed.User.Username()) {
			r.Add(base64.StdEncoding.EncodeToString([]byte(parsed.User.Username() + ":" + password)))
		}
	}
}

// follow makes r mask what contents holds, and the values that most recently left the store.
func (r *Redactor) follow(contents *Contents) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.source == contents {
		return
	}
	values := slices.Collect(maps.Values(contents.Secrets))
	for _, record := range contents.Records {
		values = append(values, record.Secrets...)
	}
	stored := map[string]bool{}
	for _, value := range values {
		for _, part := range maskable(value) {
			stored[part] = true
		}
	}
	r.source = contents
	if maps.Equal(stored, r.stored) {
		return
	}
	r.retired = r.retired[max(0, len(r.retired)-maxRetired):]
	for value := range r.stored {
		if !stored[value] {
			r.retired = append(r.retired, value)
		}
	}
	r.stored = stored
	r.matcher.Store(nil)
}

func (r *Redactor) current() *matcher {
	if m := r.matcher.Load(); m != nil {
		return m
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.matcher.Load() == nil {
		r.matcher.Store(newMatcher(slices.Concat(slices.Collect(maps.Keys(r.added)), slices.Collect(maps.Keys(r.stored)), r.retired)))
	}
	return r.matcher.Load()
}

// String masks every credential in text, however it is escaped.
func (r *Redactor) String(text string) string {
	return maskSpans(text, r.current().find(text))
}

// JSON masks every credential in raw. Valid JSON stays valid, and only the
// strings and numbers that held one are rewritten. With none, it returns raw itself.
func (r *Redactor) JSON(raw []byte) []byte {
	m := r.current()
	text := unsafe.String(unsafe.SliceData(raw), len(raw)) // a view that does not outlive this call
	spans := m.find(text)
	if spans == nil && !m.mayHideInEscapes(raw) {
		return raw
	}
	if masked, err := m.maskTokens(raw); err == nil {
		return masked
	}
	return []byte(maskSpans(text, spans))
}

// maskTokens goes token by token, since a match in the bytes may begin inside
// an escape or lie outside any string.
func (m *matcher) maskTokens(raw []byte) ([]byte, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var masked, plain []byte
	copied := 0
	for {
		kind := decoder.PeekKind()
		if kind != '"' && kind != '0' {
			if _, err := decoder.ReadToken(); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, err
			}
			continue
		}
		token, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		if len(token) < MinLength {
			continue
		}
		if kind == '"' {
			plain, _ = jsontext.AppendUnquote(plain[:0], token) // invalid UTF-8 becomes U+FFFD
		} else {
			plain = append(plain[:0], token...)
		}
		text := unsafe.String(unsafe.SliceData(plain), len(plain))
		if spans := m.find(text); spans != nil {
			end := int(decoder.InputOffset())
			if masked == nil {
				masked = make([]byte, 0, len(raw)+len(Mask))
			}
			masked = append(masked, raw[copied:end-len(token)]...)
			masked, _ = jsontext.AppendQuote(masked, maskSpans(text, spans))
			copied = end
		}
	}
	if masked == nil {
		return raw, nil
	}
	return append(masked, raw[copied:]...), nil
}
