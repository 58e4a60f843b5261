package dialect

import (
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
)

var (
	credentialName = pattern(`(?i)token|secret|passw|pwd|key|auth|cred|cookie|private|signature|dsn|(?:^|[^a-z])(?:pass|pat|pin|sig)(?:$|[^a-z])`)
	// namedValue finds NAME=VALUE in flags, queries and connection strings, and NAME: VALUE in headers and JSON.
	namedValue   = pattern(`([\w-]+)"?(?:=|: ?)"?((?i:bearer |basic )?[^\s&;"/][^\s&;"]*)`)
	urlPassword  = pattern(`://(?:[^/@\s:]*:)?([^/@\s]+)@`)
	longWord     = pattern(`[A-Za-z0-9_+=-]{20,}`)
	mixedRun     = pattern(`[A-Za-z][0-9]+[A-Za-z]+[0-9]`)
	ownReference = pattern(`\$\{[^{}]*\}`)
	authScheme   = pattern(`(?i)^\s*(?:bearer|basic|token)\b`)
)

// credentialsIn returns the pieces of an entry that may be credentials written
// out. It errs towards yes: that only keeps a server out of a shared file.
func credentialsIn(entry config.Entry) (found []string) {
	named := func(name, value string) {
		rest := strings.TrimSpace(authScheme().ReplaceAllString(literalPart(value), ""))
		if credentialName().MatchString(name) && rest != "" && rest != "true" && rest != "false" {
			found = append(found, rest)
		}
	}
	texts := append([]string{entry.Command, entry.URL}, entry.Args...)
	named("secret", entry.OAuth.ClientSecret)
	for _, pairs := range []map[string]string{entry.Env, entry.Headers} {
		for name, value := range pairs {
			named(name, value)
			texts = append(texts, value)
		}
	}
	for i, arg := range entry.Args {
		if i > 0 && strings.HasPrefix(entry.Args[i-1], "-") && !strings.Contains(entry.Args[i-1], "=") && !strings.HasPrefix(arg, "-") {
			named(entry.Args[i-1], arg)
		}
	}
	for _, text := range texts {
		text = literalPart(text)
		for _, match := range namedValue().FindAllStringSubmatch(text, -1) {
			named(match[1], match[2])
		}
		for _, match := range urlPassword().FindAllStringSubmatch(text, -1) {
			found = append(found, match[1])
		}
		for _, word := range longWord().FindAllString(text, -1) {
			if mixedRun().MatchString(word) {
				found = append(found, word)
			}
		}
	}
	return found
}

// literalPart blanks a value's expressions, but keeps their defaults.
func literalPart(value string) string {
	return ownReference().ReplaceAllStringFunc(value, func(expression string) string {
		_, fallback, _ := strings.Cut(strings.TrimSuffix(expression, "}"), ":-")
		if fallback == "" {
			return " "
		}
		return fallback
	})
}

// endpoint shows an entry's URL or command line, without credentials.
func endpoint(entry config.Entry) string {
	shown := entry.URL + strings.Join(append([]string{entry.Command}, entry.Args...), " ")
	credentials := credentialsIn(entry)
	slices.SortFunc(credentials, func(a, b string) int { return len(b) - len(a) })
	for _, credential := range credentials {
		shown = strings.ReplaceAll(shown, credential, "***")
	}
	return shown
}
