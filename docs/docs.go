// Package docs embeds the manual, so that help needs no network.
package docs

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
)

//go:embed *.md
var pages embed.FS

// Topics returns the names of the pages, sorted.
func Topics() []string {
	names, _ := fs.Glob(pages, "*.md")
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".md")
	}
	return names
}

// Page returns a topic's Markdown.
func Page(topic string) (string, error) {
	page, err := pages.ReadFile(strings.ToLower(topic) + ".md")
	if err != nil {
		return "", fault.New(fault.NotFound, "there is no help on %q", topic).
			WithHint("the topics are %s", strings.Join(Topics(), ", ")).Suggest(topic, Topics())
	}
	return string(page), nil
}
