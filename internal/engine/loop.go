package engine

import (
	"crypto/rand"
	"errors"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// ErrOwnUpstream is the failure of a server whose URL leads back to the HTTP gateway that calls it.
var ErrOwnUpstream = errors.New("the URL leads to this gateway itself, which cannot be its own upstream")

// listensAt reports whether a URL plainly names the engine's own gateway.
func (e *Engine) listensAt(address string) bool {
	own := e.options.Listening
	parsed, err := url.Parse(address)
	if !own.IsValid() || err != nil || parsed.Port() != strconv.Itoa(int(own.Port())) {
		return false
	}
	host, err := netip.ParseAddr(strings.Replace(parsed.Hostname(), "localhost", "127.0.0.1", 1))
	return err == nil && (host == own.Addr().Unmap() || host.IsLoopback() && own.Addr().IsUnspecified())
}

// A loop through another name, a tunnel or a proxy shows in the Via header.
func newVia() string { return "1.1 toolpost-" + strings.ToLower(rand.Text()[:12]) }

func (e *Engine) marked(headers map[string]string) map[string]string {
	if e.via == "" {
		return headers
	}
	marked := map[string]string{"Via": e.via}
	maps.Copy(marked, headers)
	return marked
}

// Sent reports whether a request with these Via headers came from this engine.
func (e *Engine) Sent(via []string) bool {
	return e.via != "" && slices.ContainsFunc(via, func(hops string) bool { return strings.Contains(hops, e.via) })
}
