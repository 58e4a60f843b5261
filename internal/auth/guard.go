package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"code.dny.dev/ssrf"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/loopback"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/shellword"
)

const requestTimeout = 30 * time.Second

type lookupFunc func(ctx context.Context, host string) ([]netip.Addr, error)

func lookupHost(ctx context.Context, host string) ([]netip.Addr, error) {
	return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
}

// guard carries the requests whose addresses a server chose. It keeps them
// encrypted, and keeps a public server from pointing into the user's network.
type guard struct {
	endpoint *config.Endpoint
	server   *url.URL // the endpoint's URL, with ws: as http:
	base     *http.Transport
	lookup   lookupFunc
}

func (a *authorizer) guard() *guard {
	server, err := url.Parse(a.Endpoint.URL)
	if err != nil {
		server = new(url.URL) // check refuses all that is derived from it
	}
	server.Scheme = strings.Replace(server.Scheme, "ws", "http", 1)
	return &guard{endpoint: a.Endpoint, server: server, base: a.Client.Transport.(*http.Transport), lookup: a.lookup}
}

func (g *guard) client() *http.Client {
	return &http.Client{Transport: g, Timeout: requestTimeout, CheckRedirect: func(_ *http.Request, via []*http.Request) error {
		const maxRedirects = 5
		if via[0].Method != http.MethodGet || len(via) > maxRedirects {
			return http.ErrUseLastResponse // a POST holds a credential meant for that address alone
		}
		return nil
	}}
}

func (g *guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.check(request.Context(), request.URL); err != nil {
		if request.Body != nil {
			_ = request.Body.Close()
		}
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Del("Referer") // it would carry the query of the server's URL
	if request.Header.Get("Accept") == "" {
		request.Header.Set("Accept", "application/json")
	}
	if origin(request.URL) == origin(g.server) { // a gateway in front of the server may need these
		for name, value := range g.endpoint.Headers {
			if value != "" && request.Header.Get(name) == "" {
				request.Header.Set(name, value)
			}
		}
	}
	return g.transportFor(request).RoundTrip(request)
}

// transportFor checks the address that a direct connection really reached,
// since a name can resolve differently the second time.
func (g *guard) transportFor(request *http.Request) *http.Transport {
	t := g.base.Clone()
	t.DisableKeepAlives = true
	if t.Proxy != nil {
		if proxy, _ := t.Proxy(request); proxy != nil {
			return t
		}
	}
	dial := t.DialContext
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		reached, _ := netip.ParseAddrPort(conn.RemoteAddr().String())
		if err := g.checkAddresses(ctx, request.URL, reached.Addr()); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return conn, nil
	}
	return t
}

func (g *guard) check(ctx context.Context, target *url.URL) error {
	plainIsFine := g.endpoint.AllowInsecure || (isLoopback(target.Hostname()) && isLoopback(g.server.Hostname()))
	if target.Host == "" || (target.Scheme != "https" && (target.Scheme != "http" || !plainIsFine)) {
		return fault.New(fault.Config, "server %q sends its sign-in to %.200q, which is not an https address", g.endpoint.Name, secret.MaskURL(target.String())).
			WithHint("if that is plain http on a network you trust, run: toolpost set %s allowInsecure true", shellword.Quote(g.endpoint.Name))
	}
	// A name that does not resolve here is left to the proxy, or to the dial's own error.
	return g.checkAddresses(ctx, target, g.resolve(ctx, target.Hostname())...)
}

func (g *guard) checkAddresses(ctx context.Context, target *url.URL, addresses ...netip.Addr) error {
	if strings.EqualFold(target.Hostname(), g.server.Hostname()) {
		return nil
	}
	for _, address := range addresses {
		// Link-local addresses are where clouds hand out machine credentials.
		if !isPublic(address) && (address.Unmap().IsLinkLocalUnicast() || !g.serverIsPrivate(ctx)) {
			return fault.New(fault.Config, "server %q sends its sign-in to %s, a private address (%s) outside its own network", g.endpoint.Name, target.Host, address).
				WithHint("if you trust it, get a token yourself and run: toolpost auth set %s", shellword.Quote(g.endpoint.Name))
		}
	}
	return nil
}

func (g *guard) serverIsPrivate(ctx context.Context) bool {
	addresses := g.resolve(ctx, g.server.Hostname())
	return len(addresses) > 0 && !slices.ContainsFunc(addresses, isPublic)
}

func (g *guard) resolve(ctx context.Context, host string) []netip.Addr {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}
	}
	addresses, _ := g.lookup(ctx, host)
	return addresses
}

func isPublic(address netip.Addr) bool { return ssrf.New().SafeAddr(address.Unmap()) == nil }

// isLoopback also takes the names under localhost, which providers for development use.
func isLoopback(host string) bool {
	return loopback.Is(host) || strings.HasSuffix(strings.ToLower(host), ".localhost")
}

// origin is a URL's scheme and host, without a default port.
func origin(u *url.URL) string {
	defaultPort := ":443"
	if u.Scheme == "http" {
		defaultPort = ":80"
	}
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// unreachable explains a request that got no usable answer.
func (a *authorizer) unreachable(address string, err error) error {
	if refused, ok := errors.AsType[*fault.Error](err); ok {
		return refused
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = cmp.Or(wrapped.Err, err)
	}
	name := a.Endpoint.Name
	failed := fault.New(fault.Unavailable, "cannot reach %s for the sign-in to server %q: %w", secret.MaskURL(address), name, err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failed.WithRetry(false).WithHint("if it uses a private CA, run: toolpost set %s caFile PATH", shellword.Quote(name))
	}
	return failed.WithHint("check the network and try again")
}
