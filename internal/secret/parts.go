package secret

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxParts keeps one long file from filling a [Redactor].
const maxParts = 64

// maskable returns a credential and the parts of it that are credentials by themselves:
// the x of "Bearer x" or "session=x", each key of a list, and each line of a private key,
// which a log takes one at a time.
func maskable(value string) []string {
	value = strings.TrimSpace(strings.TrimPrefix(value, "\ufeff"))
	all := []string{value}
	words := strings.FieldsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' })
	if len(words) == 2 && isScheme(words[0]) {
		all = append(all, words[1])
	}
	for _, word := range words[:min(len(words), maxParts)] {
		switch name, rest, named := strings.Cut(strings.TrimRight(word, "="), "="); {
		case named && (IsCredentialName(name) || isSessionName(name)):
			all = append(all, strings.Trim(rest, `"`))
		case !named && len(words) > 1 && !strings.ContainsAny(word, `"'`) && LooksGenerated(word):
			all = append(all, word)
		}
	}
	return slices.DeleteFunc(all, func(part string) bool {
		return utf8.RuneCountInString(part) < MinLength || strings.Contains(Mask, part) || strings.Contains(part, Mask)
	})
}

func isScheme(word string) bool {
	return slices.Contains([]string{"bearer", "basic", "token", "apikey", "api-key", "key", "bot", "dpop"}, strings.ToLower(word))
}

func isSessionName(cookie string) bool {
	cookie = strings.ToLower(cookie)
	return strings.Contains(cookie, "sess") || strings.HasSuffix(cookie, "sid")
}

// LooksGenerated reports whether text has a long run of letters and digits mixed, as keys do and names do not.
func LooksGenerated(text string) bool {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isAlphanumeric(r) }) {
		if len(run) >= MinLength && strings.ContainsFunc(run, unicode.IsDigit) && strings.ContainsFunc(run, unicode.IsLetter) {
			return true
		}
	}
	return false
}
