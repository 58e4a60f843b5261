package auth

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
)

const defaultCallback = "http://127.0.0.1:0/callback"

// callback is the loopback page to which the browser returns.
type callback struct {
	url       string
	server    http.Server
	listeners []net.Listener
}

// listenForCallback keeps a configured URL exactly as written, apart from port 0.
func listenForCallback(e *config.Endpoint, login *Login) (*callback, error) {
	c := &callback{url: cmp.Or(e.OAuth.CallbackURL, defaultCallback)}
	address, err := url.Parse(c.url)
	if err == nil && address.Scheme == "https" {
		return c, nil // the page is someone else's, so its address has to be pasted
	}
	if err != nil || address.Scheme != "http" || !isLoopback(address.Hostname()) {
		return nil, fault.New(fault.Config, "oauth.callbackUrl of server %q is neither on loopback nor https", e.Name).
			WithHint("use an address such as http://localhost:8765/callback")
	}
	port, err := c.listen(address.Hostname(), cmp.Or(address.Port(), "80"))
	if err != nil {
		return nil, fault.New(fault.Config, "cannot listen on the callback %s: %w", c.url, err).
			WithHint("stop the program or the other login that uses that port, or register another callback and set oauth.callbackUrl")
	}
	if address.Port() == "0" {
		address.Host = net.JoinHostPort(address.Hostname(), port)
		c.url = address.String()
	}
	c.server.ReadHeaderTimeout, c.server.WriteTimeout = 10*time.Second, 3*requestTimeout
	c.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Path != cmp.Or(address.Path, "/") {
			http.NotFound(w, r)
			return
		}
		login.deliver(r.URL.Query(), func(again string, err error) { showOutcome(w, e.Name, again, err) })
	})
	for _, listener := range c.listeners {
		go func() { _ = c.server.Serve(listener) }()
	}
	return c, nil
}

// listen takes both loopback addresses for a name, since a browser may pick either.
func (c *callback) listen(host, port string) (boundPort string, err error) {
	isName := net.ParseIP(host) == nil
	if isName {
		host = "127.0.0.1"
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return "", err
	}
	c.listeners = append(c.listeners, listener)
	port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	if isName {
		if second, err := net.Listen("tcp", net.JoinHostPort("::1", port)); err == nil {
			c.listeners = append(c.listeners, second)
		}
	}
	return port, nil
}

func (c *callback) close() {
	_ = c.server.Close()
	for _, listener := range c.listeners {
		_ = listener.Close() // the server does not know one that it has yet to serve
	}
}

// showOutcome sends the whole page before it returns, as the server closes next.
func showOutcome(w http.ResponseWriter, name, again string, err error) {
	status, title, text := http.StatusOK, "Signed in to "+name, "You can close this tab."
	switch {
	case again != "":
		status, title, text = http.StatusFound, "Sign in once more", again
		w.Header().Set("Location", again)
	case err != nil:
		status, title, text = http.StatusBadRequest, "Not signed in to "+name, err.Error()
	}
	page := fmt.Sprintf(`<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">`+
		`<title>%[1]s - toolpost</title><body style="font-family:system-ui;max-width:36rem;margin:20vh auto;padding:1rem"><h1>%[1]s</h1><p>%[2]s</p></html>`,
		html.EscapeString(title), html.EscapeString(text))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, page)
	_ = http.NewResponseController(w).Flush()
}
