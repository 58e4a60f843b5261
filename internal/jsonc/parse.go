// Package jsonc reads and edits JSON with comments and trailing commas.
//
// Start with [Parse] or [Standard] to read, and [Set] or [Delete] to edit. An
// edit splices the text, so comments, order, indentation, line ends and a
// byte-order mark stay as they are. UTF-16 is read too, and written as UTF-8.
//
// Comments are blanked in place and the rest is left to jsontext. That keeps
// every offset, bounds nesting, and gives errors that never quote a value, which
// may be a credential.
package jsonc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxDepth is how deeply a document may nest.
const MaxDepth = 1000

const bom = "\ufeff"

// ErrTooDeep is in the chain of the error for a document past [MaxDepth].
var ErrTooDeep = errors.New("nested more than 1,000 levels deep")

// SyntaxError says where a document stops making sense.
type SyntaxError struct {
	Line int
	Err  error
	Fix  string // what to do, where that is clear
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *SyntaxError) Unwrap() error { return e.Err }

// Value is one value of a document, and where it is written.
type Value struct {
	Name  string         // its name, in an object
	Line  int            // the line on which its name, or else it, begins
	Raw   jsontext.Value // as plain JSON
	Items []Value        // an object's members or an array's elements

	nameStart, start, end int
}

// Get follows names down through objects, and returns nil where one is missing.
// Of repeated names the last counts. It may be called on nil.
func (v *Value) Get(path ...string) *Value {
	if v == nil || len(path) == 0 {
		return v
	}
	if v.Raw.Kind() == '{' {
		for i := len(v.Items) - 1; i >= 0; i-- {
			if v.Items[i].Name == path[0] {
				return v.Items[i].Get(path[1:]...)
			}
		}
	}
	return nil
}

// Parse reads a document. One with only blanks and comments is an empty object.
func Parse(doc []byte) (*Value, error) {
	d, err := parse(doc)
	if err != nil {
		return nil, err
	}
	return &d.root, nil
}

// Standard returns doc as plain JSON with every token on its original line.
func Standard(doc []byte) ([]byte, error) {
	d, err := parse(doc)
	if err != nil {
		return nil, err
	}
	return d.plain, nil
}

// document is a text beside its plain form, which has the same offsets.
type document struct {
	text, plain    []byte
	trailingCommas map[int]int // by the offset of the bracket that follows
	sizes          []int       // for each opening bracket still to be read, at least the number of its items
	root           Value

	line, counted int // the line number at an offset, which only moves forward
}

func parse(doc []byte) (*document, error) {
	d := &document{text: doc, line: 1, trailingCommas: map[int]int{}}
	if !bytes.HasPrefix(doc, []byte(bom)) {
		var err error
		if d.text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), doc); err != nil {
			return nil, &SyntaxError{Line: 1, Err: err}
		}
	}
	if err := d.blank(); err != nil {
		return nil, err
	}
	if d.skip(0, blanks) == len(d.plain) {
		return parse(append(d.endedLine(), "{}"+d.newline()...))
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(d.plain), jsontext.AllowDuplicateNames(true))
	if err := d.read(decoder, &d.root); err != nil {
		return nil, d.explain(err, int(decoder.InputOffset()))
	}
	if rest := d.skip(d.root.end, blanks); rest < len(d.plain) {
		return nil, &SyntaxError{Line: d.lineAt(rest), Err: errors.New("more text after the end of the document")}
	}
	return d, nil
}

// endedLine returns a copy of the text after which a new line begins.
func (d *document) endedLine() []byte {
	text := bytes.Clone(d.text)
	if len(text) > 0 && string(text) != bom && text[len(text)-1] != '\n' {
		text = append(text, d.newline()...)
	}
	return text
}

func (d *document) read(decoder *jsontext.Decoder, v *Value) error {
	v.start = d.skip(int(decoder.InputOffset()), blanks+",:")
	if v.Line == 0 {
		v.Line = d.lineAt(v.start)
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if kind := token.Kind(); kind == '{' || kind == '[' {
		if err := d.readItems(decoder, v, kind == '{'); err != nil {
			return err
		}
	}
	v.end = int(decoder.InputOffset())
	v.Raw = d.plain[v.start:v.end:v.end]
	return nil
}

func (d *document) readItems(decoder *jsontext.Decoder, v *Value, named bool) error {
	size := d.sizes[0]
	d.sizes = d.sizes[1:]
	for next := decoder.PeekKind(); next != '}' && next != ']'; next = decoder.PeekKind() {
		if v.Items == nil {
			v.Items = make([]Value, 0, size) // growing a long list would take five times the memory
		}
		v.Items = append(v.Items, Value{})
		item := &v.Items[len(v.Items)-1]
		item.nameStart = d.skip(int(decoder.InputOffset()), blanks+",")
		if named {
			name, err := decoder.ReadToken()
			if err != nil {
				return err
			}
			item.Name, item.Line = name.String(), d.lineAt(item.nameStart)
		}
		if err := d.read(decoder, item); err != nil {
			return err
		}
	}
	_, err := decoder.ReadToken()
	return err
}

func (d *document) explain(err error, offset int) error {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		err, offset = syntax.Err, int(syntax.ByteOffset)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the text ends early: a closing bracket or quote is missing")
	}
	offset = min(offset, len(d.plain))
	return &SyntaxError{Line: d.lineAt(offset), Err: err, Fix: fixFor(d.plain[offset:])}
}

// fixFor knows the usual slips by the character at which reading stopped.
func fixFor(rest []byte) string {
	switch r, size := utf8.DecodeRune(rest); {
	case r == '\\':
		return `write each backslash twice, as in "C:\\tools"`
	case strings.ContainsRune("'‘’“”", r):
		return "use straight double quotes"
	case r == '#':
		return "begin a comment with //"
	case r == '\u00a0':
		return "replace the no-break spaces with ordinary ones"
	case r == utf8.RuneError && size == 1:
		return "save the file as UTF-8"
	default:
		return ""
	}
}

func (d *document) lineAt(offset int) int {
	for ; d.counted < offset; d.counted++ {
		c, rest := d.text[d.counted], d.text[d.counted+1:]
		if c == '\n' || c == '\r' && (len(rest) == 0 || rest[0] != '\n') {
			d.line++
		}
	}
	return d.line
}

const blanks = " \t\r\n"

// skip returns the first offset from at on whose plain byte is not in set.
func (d *document) skip(at int, set string) int {
	for at < len(d.plain) && strings.IndexByte(set, d.plain[at]) >= 0 {
		at++
	}
	return at
}
