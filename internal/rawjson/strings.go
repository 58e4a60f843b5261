package rawjson

import (
	"bytes"
	"encoding/binary"
)

// denseRun is how far a string is read a word at a time after an escaped quote.
const denseRun = 512

// endOfString returns the position after the string that opens at start.
func endOfString(data []byte, start int) int {
	for at := start + 1; ; {
		skip := bytes.IndexByte(data[at:], '"')
		if skip < 0 {
			return len(data)
		}
		at += skip
		backslashes := 0
		for data[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
		at = skipEscapedQuotes(data, at+1)
	}
}

// skipEscapedQuotes steps over words in which each quote follows exactly one backslash.
// Results often hold JSON as text, where seeking the quotes one by one is several times slower.
func skipEscapedQuotes(data []byte, at int) int {
	for end := min(at+denseRun, len(data)-8); at <= end; at += 8 {
		window := data[at-2 : at+8]
		quotes := bytesEqual(binary.LittleEndian.Uint64(window[2:]), '"')
		escaped := bytesEqual(binary.LittleEndian.Uint64(window[1:]), '\\') &^ bytesEqual(binary.LittleEndian.Uint64(window), '\\')
		if quotes&^escaped != 0 {
			break
		}
	}
	return at
}

// bytesEqual sets the top bit of each byte of word that equals b.
func bytesEqual(word uint64, b byte) uint64 {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	word ^= ones * uint64(b)
	return ^((word&low + low) | word | low)
}
