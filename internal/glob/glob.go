// Package glob matches names against patterns in which * is any run of
// characters and ? is any one. Unlike path.Match, nothing else is special, since
// tool names may hold slashes and brackets.
package glob

import "unicode/utf8"

// Match reports whether the whole of name fits pattern.
func Match(pattern, name string) bool {
	var p, n int
	star, resume := -1, 0
	for n < len(name) {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			star, resume = p, n
			p++
		case p < len(pattern) && pattern[p] == '?':
			_, size := utf8.DecodeRuneInString(name[n:])
			p, n = p+1, n+size
		case p < len(pattern) && pattern[p] == name[n]:
			p, n = p+1, n+1
		case star >= 0:
			_, size := utf8.DecodeRuneInString(name[resume:])
			resume += size
			p, n = star+1, resume
		default:
			return false
		}
	}
	for p < len(pattern) && pattern[p] == '*' {
		p++
	}
	return p == len(pattern)
}

// First returns the first of patterns that name fits.
func First(patterns []string, name string) (string, bool) {
	for _, pattern := range patterns {
		if Match(pattern, name) {
			return pattern, true
		}
	}
	return "", false
}
