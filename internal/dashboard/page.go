package dashboard

import (
	_ "embed"
	"io"
	"net/http"
	"strings"
)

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
	_, _ = strings.NewReplacer("{{key}}", key, "{{files}}", s.files).WriteString(w, page)
}

// serveFile makes its content for each request, as a browser asks once.
func serveFile(mediaType string, content func() string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Cache-Control", "private, max-age=86400, immutable")
		w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
		_, _ = io.WriteString(w, content())
	}
}
