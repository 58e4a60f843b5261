package dashboard

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
)

// guard admits the one browser that opened the link.
//
// The link's token is exchanged, once, for two secrets. A cookie fetches the static
// files and nothing else, because a browser sends it to every port of this host. The key
// does the work: the page keeps it in storage that only this port's pages can read.
type guard struct {
	host               string
	token, cookie, key string
	spent              atomic.Bool
}

const lockedOut = "This dashboard opens only by its link, and a link works once.\nRun `toolpost dashboard` for a new one."

func newGuard(host string) *guard {
	return &guard{host: host, token: rand.Text(), cookie: rand.Text(), key: rand.Text()}
}

func (g *guard) origin() string { return "http://" + g.host }

func (g *guard) link() string { return g.origin() + "/?token=" + g.token }

func (g *guard) cookieName() string {
	_, port, _ := net.SplitHostPort(g.host)
	return "toolpost-" + port
}

// protect refuses requests for another host or from another site, and confines what a page may do.
func (g *guard) protect(next http.Handler) http.Handler {
	policy := "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; media-src data:; " +
		"connect-src 'self' ws://" + g.host + "; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin") // with no-referrer, a POST's Origin may be "null"
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		if origin := r.Header.Get("Origin"); r.Host != g.host || origin != "" && origin != g.origin() {
			http.Error(w, "This dashboard answers only its own page, at "+g.origin()+".", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// redeem spends the link's token, if the request has it, and sets the cookie.
func (g *guard) redeem(w http.ResponseWriter, r *http.Request) bool {
	// A browser may fetch a pasted address ahead of time, and throw the answer away.
	speculative := r.Method != http.MethodGet || r.Header.Get("Sec-Purpose") != ""
	if speculative || !equal(r.URL.Query().Get("token"), g.token) || g.spent.Swap(true) {
		return false
	}
	http.SetCookie(w, &http.Cookie{Name: g.cookieName(), Value: g.cookie, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
	return true
}

func (g *guard) hasCookie(r *http.Request) bool {
	cookie, err := r.Cookie(g.cookieName())
	return err == nil && equal(cookie.Value, g.cookie)
}

// hasKey also looks among the subprotocols, which are all that a page can add to a WebSocket's request.
func (g *guard) hasKey(r *http.Request) bool {
	_, offered, _ := strings.Cut(r.Header.Get("Sec-WebSocket-Protocol"), ",")
	return equal(r.Header.Get("Authorization"), "Bearer "+g.key) || equal(strings.TrimSpace(offered), g.key)
}

func (g *guard) needCookie(next http.Handler) http.Handler { return need(g.hasCookie, next) }

func (g *guard) needKey(next http.Handler) http.Handler { return need(g.hasKey, next) }

func need(admits func(*http.Request) bool, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !admits(r) {
			http.Error(w, lockedOut, http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func equal(given, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}
