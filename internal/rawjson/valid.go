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

// Inspect is [Valid] and [Depth] together, which reads a long string only once.
func Inspect(data []byte) (depth int, valid bool) {
	outline, valid := hollow(data, longString)
	return Depth(outline), valid && Value(outline).IsValid(Lenient)
}

func validApart(data []byte, long int) bool {
	outline, valid := hollow(data, long)
	return valid && Value(outline).IsValid(Lenient)
}

// hollow checks long strings and returns data without their content, for the library to check.
// That is several times slower on strings with many escapes, which most large results are.
func hollow(data []byte, long int) (outline []byte, valid bool) {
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
			return nil, false
		}
		outline, copied = append(outline, data[copied:start+1]...), at-1
	}
	if outline == nil {
		return data, true
	}
	return append(outline, data[copied:]...), true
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
