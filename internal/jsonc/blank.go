package jsonc

import (
	"bytes"
	"errors"
)

// blank makes the plain form: spaces stand in for a byte-order mark, comments
// and trailing commas. It also counts the items of each object and array.
func (d *document) blank() error {
	d.plain = bytes.Clone(d.text)
	if bytes.HasPrefix(d.plain, []byte(bom)) {
		erase(d.plain[:len(bom)])
	}
	var previous byte // the last byte that was part of a token
	comma := -1       // where previous is, if it is a comma after a value
	var open []int    // the brackets around at, by their place in d.sizes
	for at := 0; at < len(d.plain); at++ {
		c := d.plain[at]
		switch c {
		case ' ', '\t', '\r', '\n':
			continue
		case '/':
			size, err := commentSize(d.plain[at:])
			if err != nil {
				return &SyntaxError{Line: d.lineAt(at), Err: err}
			}
			erase(d.plain[at : at+size])
			continue
		case '"':
			at = stringEnd(d.plain, at)
		case '{', '[':
			open, d.sizes = append(open, len(d.sizes)), append(d.sizes, 1)
		case '}', ']':
			open = open[:max(len(open)-1, 0)]
			if comma >= 0 {
				d.plain[comma], d.trailingCommas[at] = ' ', comma
			}
		}
		if len(open) > MaxDepth {
			return &SyntaxError{Line: d.lineAt(at), Err: ErrTooDeep}
		}
		comma = -1
		if c == ',' && previous != '{' && previous != '[' && previous != ',' && len(open) > 0 {
			comma = at
			d.sizes[open[len(open)-1]]++
		}
		previous = c
	}
	return nil
}

// commentSize is 0 where text does not begin with a comment.
func commentSize(text []byte) (int, error) {
	switch {
	case bytes.HasPrefix(text, []byte("//")):
		if end := bytes.IndexAny(text, "\r\n"); end >= 0 {
			return end, nil
		}
		return len(text), nil
	case bytes.HasPrefix(text, []byte("/*")):
		if end := bytes.Index(text[2:], []byte("*/")); end >= 0 {
			return end + len("/**/"), nil
		}
		return 0, errors.New("a comment is never closed with */")
	default:
		return 0, nil
	}
}

// stringEnd finds the quote that closes the string opened at at.
func stringEnd(text []byte, at int) int {
	for at++; at < len(text) && text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at
}

func erase(text []byte) {
	for i, c := range text {
		if c != '\n' && c != '\r' {
			text[i] = ' '
		}
	}
}
