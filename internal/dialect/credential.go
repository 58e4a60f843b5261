package dialect

import (
	"maps"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
)

// Package config finds the credentials that have a telling name. This file finds
// those that have only a random look, such as a token in a URL's path.

const mask = "***"

var (
	longWord = pattern(`[A-Za-z0-9_+=-]{20,}`)
	mixedRun = pattern(`[A-Za-z][0-9]+[A-Za-z]+[0-9]`)
)

func maskRandomWords(text string) string {
	return longWord().ReplaceAllStringFunc(text, func(word string) string {
		if mixedRun().MatchString(word) {
			return mask
		}
		return word
	})
}

// holdsUnnamedCredential errs towards yes, which only keeps a server out of a shared file.
func holdsUnnamedCredential(entry config.Entry) bool {
	entry, _ = entry.WithoutCredentials(mask)
	texts := slices.Concat([]string{entry.Command, entry.URL}, entry.Args, slices.Collect(maps.Values(entry.Env)), slices.Collect(maps.Values(entry.Headers)))
	return slices.ContainsFunc(texts, func(text string) bool { return maskRandomWords(text) != text })
}

// endpoint shows an entry's URL or command line, without credentials.
func endpoint(entry config.Entry) string {
	entry, _ = entry.WithoutCredentials(mask)
	return maskRandomWords(entry.URL + strings.Join(append([]string{entry.Command}, entry.Args...), " "))
}
