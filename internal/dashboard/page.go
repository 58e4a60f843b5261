package dashboard

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed static
var files embed.FS

//go:embed index.html
var page string

// servePage hands over the key with the page that the link opens, and with no other.
func (s *site) servePage(w http.ResponseWriter, r *http.Request) {
	var key string
	switch {
	case s.guard.redeem(w, r):
		key = s.guard.key
	case !s.guard.hasCookie(r):
		http.Error(w, lockedOut, http.StatusUnauthorized)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = strings.NewReplacer("{{key}}", key, "{{files}}", s.files, "{{modules}}", s.preloads()).WriteString(w, page)
}

// preloads lets a browser fetch all modules at once, instead of import by import.
func (s *site) preloads() string {
	var links strings.Builder
	modules, _ := fs.Glob(files, "static/js/*/*.js") // the pattern is valid
	for _, module := range modules {
		fmt.Fprintf(&links, `<link rel="modulepreload" href="%s/%s">`, s.files, module)
	}
	return links.String()
}

func (s *site) serveFile(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "private, max-age=86400, immutable")
	if strings.HasSuffix(r.URL.Path, ".js") { // Windows' registry may say text/plain, which no browser runs
		w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
	}
	http.StripPrefix(s.files, http.FileServerFS(files)).ServeHTTP(w, r)
}
