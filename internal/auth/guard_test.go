package auth

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
)

var errDialled = errors.New("dialled")

// fakeNetwork is a guard that resolves from a table and opens no socket.
func fakeNetwork(server string, base *http.Transport) *guard {
	m := newManager("")
	m.lookup = func(_ context.Context, host string) (addresses []netip.Addr, _ error) {
		for _, address := range map[string][]string{
			"public.example": {"93.184.216.34"}, "idp.example": {"93.184.216.35"},
			"wiki.corp": {"10.0.0.1"}, "idp.corp": {"10.0.0.2"}, "localhost": {"127.0.0.1"},
			"mixed.example": {"93.184.216.36", "10.0.0.3"},
		}[host] {
			addresses = append(addresses, netip.MustParseAddr(address))
		}
		return addresses, nil
	}
	if base.DialContext == nil {
		base.DialContext = func(context.Context, string, string) (net.Conn, error) { return nil, errDialled }
	}
	return m.authorizer(Target{Endpoint: &config.Endpoint{Name: "wiki", URL: server}, Client: &http.Client{Transport: base}}).guard()
}

func fetchThrough(g *guard, address string) error {
	response, err := g.client().Get(address)
	if err == nil {
		_ = response.Body.Close()
	}
	return err
}

func TestPublicServerMayNotPointInward(t *testing.T) {
	for _, c := range []struct {
		server, target string
		allowed        bool
	}{
		{"https://public.example", "https://idp.example", true},
		{"https://public.example", "http://idp.example", false},
		{"https://public.example", "https://idp.corp", false},
		{"https://public.example", "https://mixed.example", false},
		{"https://public.example", "http://localhost:8080", false},
		{"https://public.example", "https://[::ffff:10.0.0.2]", false},
		{"https://mixed.example", "https://idp.corp", false},
		{"https://unresolved.example", "https://idp.corp", false},
		{"wss://wiki.corp", "https://idp.corp", true},
		{"https://wiki.corp", "https://idp.example", true},
		{"https://wiki.corp", "https://169.254.0.7", false},
		{"http://127.0.0.1:1", "http://localhost:2", true},
	} {
		for _, base := range []*http.Transport{{}, {Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: "idp.corp:3128"})}} {
			err := fetchThrough(fakeNetwork(c.server, base), c.target)
			if errors.Is(err, errDialled) != c.allowed || fault.Is(err, fault.Config) == c.allowed {
				t.Errorf("%s to %s: allowed should be %v, got %v", c.server, c.target, c.allowed, err)
			}
		}
	}
}

type reboundConn struct{ net.Conn }

func (reboundConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(10, 0, 0, 2), Port: 443} }

func TestNameThatTurnsPrivateAtDialIsRefused(t *testing.T) {
	g := fakeNetwork("https://public.example", &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		return reboundConn{near}, far.Close()
	}})
	wantFault(t, fetchThrough(g, "https://idp.example"), fault.Config, "10.0.0.2")
}

func TestOtherOriginsGetNoHeadersAndNoRedirectedPost(t *testing.T) {
	seen := make(chan *http.Request, 10)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		seen <- r
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	}))
	defer other.Close()
	u := newUser(t, authtest.Options{Edit: edit("token_endpoint", other.URL)})
	u.Endpoint.Headers = map[string]string{"X-Api-Key": "for-the-server-alone"}
	wantFault(t, u.tryLogin(), fault.SignInRequired, "307")
	equal(t, "requests", len(seen), 1)
	equal(t, "header", (<-seen).Header.Get("X-Api-Key"), "")
}
