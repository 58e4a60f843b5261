package rawjson

import (
	"bytes"
	"strings"
	"sync"
)

// longString is the length from which a string is checked apart from the text around it.
const longString = 2 << 10

// Valid reports whether data is one JSON value.
func Valid(data []byte) bool { return validApart(data, longString) }

// validApart checks long strings itself and leaves the rest to the library, which
// is several times slower on strings that have many escapes. Most large results are such a string.
func validApart(data []byte, long int) bool {
	var hollow []byte
	copied := 0
	for at := 0; len(data)-at >= long; {
		skip := bytes.IndexByte(data[at:], '"')
		if skip < 0 {
			break
		}
		start := at + skip
		if at = endOfString(data, start); at-start < long {
			continue
		}
		if !validContent(data[start+1 : at-1]) {
			return false
		}
		hollow, copied = append(hollow, data[copied:start+1]...), at-1
	}
	if hollow != nil {
		data = append(hollow, data[copied:]...)
	}
	return Value(data).IsValid(Lenient)
}

// The states of reading a string's content. Each is the position, in a row of
// transitions, of the six bits that hold the next state, so a step is one shift.
const (
	broken = 6 * iota
	plain
	escaped
	fourDigits
	threeDigits
	twoDigits
	oneDigit
)

var transitions = sync.OnceValue(func() *[256]uint64 {
	var rows [256]uint64
	for b := range rows {
		switch {
		case b == '\\':
			rows[b] = escaped << plain
		case b >= ' ':
			rows[b] = plain << plain
		}
		if b == 'u' {
			rows[b] |= fourDigits << escaped
		}
		if strings.IndexByte(`"\/bfnrt`, byte(b)) >= 0 {
			rows[b] |= plain << escaped
		}
		if strings.IndexByte("0123456789abcdefABCDEF", byte(b)) >= 0 {
			rows[b] |= threeDigits<<fourDigits | twoDigits<<threeDigits | oneDigit<<twoDigits | plain<<oneDigit
		}
	}
	return &rows
})

// validContent reports whether text has no control character and only whole escapes.
func validContent(text []byte) bool {
	rows, state := transitions(), uint64(plain)
	for ; len(text) >= 4; text = text[4:] {
		state = rows[text[0]] >> (state & 63)
		state = rows[text[1]] >> (state & 63)
		state = rows[text[2]] >> (state & 63)
		state = rows[text[3]] >> (state & 63)
	}
	for _, b := range text {
		state = rows[b] >> (state & 63)
	}
	return state&63 == plain
}
