package secret

import (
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
