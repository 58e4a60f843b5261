package config

import "github.com/toolpost/toolpost/internal/rawjson"

// SharesURL reports whether more than one entry called name has this URL, in any scope here
// or in another project's local scope. Such entries are one account.
func SharesURL(src Source, name, url string) bool {
	l := readAll(src, nil)
	var urls []string
	for _, entry := range l.layers[name] {
		if entry.origin.Scope != ScopeLocal {
			urls = append(urls, entry.URL)
		}
	}
	for _, project := range l.projects {
		if written := project.Get("mcpServers", name, "url"); written != nil {
			urls = append(urls, rawjson.Text(written.Raw))
		}
	}
	count, wanted := 0, l.known(url)
	for _, other := range urls {
		if l.known(other) == wanted {
			count++
		}
	}
	return count > 1
}
