package auth

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/toolpost/toolpost/internal/auth/authtest"
)

func TestEveryStepOfSigningInGoesThroughTheProxy(t *testing.T) {
	u := newUser(t, authtest.Options{})
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}})
	defer proxy.Close()
	address := proxy.Listener.Addr().String()
	// The proxy variables would exempt a test server, as it is on loopback.
	routes := u.Client.Transport.(*http.Transport)
	routes.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: address})
	routes.DialContext = func(ctx context.Context, network, to string) (net.Conn, error) {
		if to != address {
			return nil, errors.New("the proxy is the only route")
		}
		return new(net.Dialer).DialContext(ctx, network, to)
	}
	u.login()
	u.server.Expire()
	must(t, u.call("read"))
	equal(t, "registrations", u.server.Stats().Registrations, 1)
	equal(t, "refreshes", u.server.Stats().Refreshes, 1)
}
