package secret

import (
	"iter"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// IsCredentialName reports whether a header, query key or variable with this
// name holds a credential, rather than the path or the settings of one.
func IsCredentialName(name string) bool {
	words := splitWords(name)
	if len(words) == 0 || describesCredential(words[len(words)-1]) {
		return false
	}
	before := ""
	for i, word := range words {
		switch word {
		case "key", "keys":
			if !isOtherKindOfKey(before) {
				return true
			}
		case "credential", "credentials", "creds":
			if before != "application" { // GOOGLE_APPLICATION_CREDENTIALS is a path
				return true
			}
		case "pwd": // alone it is the current folder
			if before != "" {
				return true
			}
		case "auth", "pass", "sig", "signature":
			if i == len(words)-1 {
				return true
			}
		case "authorization", "authentication", "bearer", "cookie", "jwt", "pat", "secrets":
			return true
		}
		endings := []string{"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey", "privatekey", "authkey"}
		if slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(word, ending) }) {
			return true
		}
		before = word
	}
	return false
}

func describesCredential(lastWord string) bool {
	switch lastWord {
	case "file", "path", "dir", "directory", "folder", "sock", "socket", "url", "uri", "endpoint", "host", "server", "domain",
		"id", "name", "type", "kind", "mode", "method", "scope", "scopes", "issuer", "audience", "algorithm", "prefix",
		"limit", "ttl", "timeout", "expiry", "cmd", "command", "helper", "provider", "backend", "env", "var", "arn":
		return true
	}
	return false
}

func isOtherKindOfKey(wordBefore string) bool {
	switch wordBefore {
	case "public", "publishable", "project", "space", "issue", "primary", "foreign", "sort", "partition", "cache", "idempotency", "websocket", "socket":
		return true
	}
	return false
}

// splitWords cuts at punctuation, digits and camelCase humps, and lowers the case.
func splitWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}

// MaskURL hides a URL's password and its query values with a credential's name,
// however short. An expression such as ${secret:KEY} stays readable.
func MaskURL(address string) string {
	var spans []span
	for s := range urlCredentials(address) {
		if value := address[s.start:s.end]; !strings.HasPrefix(value, "${") || !strings.HasSuffix(value, "}") || strings.Contains(value, ":-") {
			spans = append(spans, s)
		}
	}
	return maskSpans(address, spans)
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

// isToken reports whether a URL's user name is itself the credential, as in https://TOKEN@host.
func isToken(user string) bool {
	const shortest = 20
	return len(user) >= shortest && LooksGenerated(user)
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

// ReplaceInURL rewrites what [MaskURL] looks at: a password, and the query values with a credential's name.
func ReplaceInURL(address string, replace func(value string) string) string {
	var out strings.Builder
	done := 0
	for s := range urlCredentials(address) {
		out.WriteString(address[done:s.start] + replace(address[s.start:s.end]))
		done = s.end
	}
	return out.String() + address[done:]
}
