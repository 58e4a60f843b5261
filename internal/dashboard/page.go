package dashboard

import (
	"embed"
	"io"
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
	_, _ = io.WriteString(w, strings.Replace(page, "{{key}}", key, 1))
}
