package secret

import (
	"cmp"
	"iter"
	"net/url"
	"slices"
	"strings"
)

// MaskURL hides a URL's password, its query values with a credential's name, however short,
// and what looks like a key in its path. An expression such as ${secret:KEY} stays readable.
func MaskURL(address string) string {
	var spans []span
	for _, s := range urlSuspects(address) {
		if value := address[s.start:s.end]; !strings.HasPrefix(value, "${") || !strings.HasSuffix(value, "}") || strings.Contains(value, ":-") {
			spans = append(spans, s)
		}
	}
	return maskSpans(address, spans)
}

// urlSuspects adds the keys in a path to urlCredentials. Such a part may also be an id
// that results hold, so it is kept out of messages and shared files but is not learnt.
func urlSuspects(address string) []span {
	spans := slices.Collect(urlCredentials(address))
	_, rest, _ := strings.Cut(address, "://")
	_, path, _ := strings.Cut(rest, "/")
	if start := len(address) - len(path); !strings.ContainsAny(address[:start], "?#") {
		path, _, _ = strings.Cut(path, "?")
		for segment := range strings.SplitSeq(path, "/") {
			if isPathKey(segment) {
				spans = append(spans, span{start, start + len(segment)})
			}
			start += len(segment) + 1
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// isPathKey leaves out UUIDs and plain hexadecimal, which mostly name an account or a project.
func isPathKey(segment string) bool {
	foreign := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("-_=", r) }
	dashes := strings.Count(segment, "-")
	isID := strings.Trim(segment, "0123456789abcdefABCDEF-") == "" && (dashes == 0 || dashes == 4)
	return isToken(segment) && !isID && !strings.ContainsFunc(segment, foreign)
}

// urlCredentials works on the text, because a URL that does not parse is just
// the one that ends up in an error.
func urlCredentials(address string) iter.Seq[span] {
	return func(yield func(span) bool) {
		beforeQuery, query, _ := strings.Cut(address, "?")
		if scheme, rest, ok := strings.Cut(beforeQuery, "://"); ok {
			authority, _, _ := strings.Cut(rest, "/")
			start := len(scheme) + len("://")
			colon, at := userEnd(authority), strings.LastIndexByte(authority, '@')
			if user, _, _ := strings.Cut(authority[:max(at, 0)], ":"); isToken(user) && !yield(span{start, start + len(user)}) {
				return
			}
			if colon >= 0 && colon+1 < at && !yield(span{start + colon + 1, start + at}) {
				return
			}
		}
		query, _, _ = strings.Cut(query, "#")
		start := len(beforeQuery) + 1
		for pair := range strings.SplitSeq(query, "&") {
			key, value, _ := strings.Cut(pair, "=")
			if value != "" && IsCredentialName(unescaped(key, url.QueryUnescape)) && !yield(span{start + len(key) + 1, start + len(pair)}) {
				return
			}
			start += len(pair) + 1
		}
	}
}

// isToken reports whether a part of a URL may itself be the credential, as in https://TOKEN@host.
func isToken(part string) bool {
	const shortest = 20
	return len(part) >= shortest && LooksGenerated(part)
}

// userEnd finds the colon after the user name, which may be an expression with a colon of its own.
func userEnd(authority string) int {
	skip := 0
	if strings.HasPrefix(authority, "${") {
		skip = strings.IndexByte(authority, '}') + 1
	}
	colon := strings.IndexByte(authority[skip:], ':')
	if colon < 0 {
		return -1
	}
	return skip + colon
}

func unescaped(text string, unescape func(string) (string, error)) string {
	if plain, err := unescape(text); err == nil {
		return plain
	}
	return text
}

// ReplaceInURL rewrites what [MaskURL] hides.
func ReplaceInURL(address string, replace func(value string) string) string {
	var out strings.Builder
	done := 0
	for _, s := range urlSuspects(address) {
		out.WriteString(address[done:s.start] + replace(address[s.start:s.end]))
		done = s.end
	}
	return out.String() + address[done:]
}
