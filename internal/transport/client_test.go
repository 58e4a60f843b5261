package transport

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
)

func writeFile(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "ca")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func servePrivately(t *testing.T, handler http.Handler) (server *httptest.Server, caFile string) {
	server = httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server, writeFile(t, append([]byte("\ufeff"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})...))
}

func TestPrivateCA(t *testing.T) {
	for name, kind := range remoteKinds() {
		t.Run(name, func(t *testing.T) {
			server, caFile := servePrivately(t, kind.handler)
			expectFailure(t, firstFailure(t, kind.dial, Remote{URL: server.URL}), outcome{ran: fault.RanNo}, "caFile")
			for _, trusting := range []*http.Client{
				client(t, nil, caFile),
				client(t, nil, writeFile(t, server.Certificate().Raw)),
				client(t, environ.Env{"NODE_EXTRA_CA_CERTS": caFile, "SSL_CERT_FILE": caFile + ".missing"}, ""),
				client(t, environ.Env{"SSL_CERT_DIR": filepath.Dir(caFile)}, ""),
			} {
				connect(t, kind.dial, Remote{URL: server.URL, Client: trusting}).handshake().expectLetters(3)
			}
		})
	}
}

func TestBadCAFileIsAConfigError(t *testing.T) {
	for _, path := range []string{writeFile(t, []byte("text")), filepath.Join(t.TempDir(), "missing")} {
		if _, err := NewClient(nil, path); !fault.Is(err, fault.Config) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

// tunnelTo is a proxy that joins every CONNECT to one address.
func tunnelTo(address string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		far, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}
}

func TestProxyCarriesEveryTransport(t *testing.T) {
	for name, kind := range remoteKinds() {
		t.Run(name, func(t *testing.T) {
			server, caFile := servePrivately(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				r.Host = "localhost" // the SDK refuses other names on loopback
				kind.handler(w, r)
			}))
			proxy := serve(t, tunnelTo(server.Listener.Addr().String()))
			proxied := client(t, environ.Env{"https_proxy": proxy}, caFile)
			proxied.Transport.(*http.Transport).DialContext = func(_ context.Context, network, address string) (net.Conn, error) {
				if "http://"+address != proxy {
					return nil, errors.New("the proxy is the only route")
				}
				return net.Dial(network, address)
			}
			// The test certificate is for this name.
			connect(t, kind.dial, Remote{URL: "https://example.com", Client: proxied}).handshake().expectLetters(3)
		})
	}
}

func TestLoopbackAndExemptHostsGoDirect(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://process.test")
	upper := proxies(environ.Env{"HTTPS_PROXY": "proxy.test:3128", "NO_PROXY": ".inside.test"})
	lower := proxies(environ.Env{"https_proxy": "proxy.test:3128", "no_proxy": ".inside.test"})
	for target, proxied := range map[string]bool{
		"https://outside.test": true, "https://a.inside.test": false, "https://localhost": false, "https://127.0.0.1": false, "http://outside.test": false,
	} {
		for _, proxyFor := range []func(*url.URL) (*url.URL, error){upper, lower} {
			if proxy, err := proxyFor(httptest.NewRequest(http.MethodGet, target, nil).URL); err != nil || (proxy != nil) != proxied {
				t.Errorf("%s goes by %v (%v)", target, proxy, err)
			}
		}
	}
}

func TestACAFileAddsToTheSystemsRoots(t *testing.T) {
	server, caFile := servePrivately(t, nil)
	want, err := x509.SystemCertPool()
	roots, load, ownErr := lazyRoots(nil, caFile)
	if err := errors.Join(err, ownErr); err != nil {
		t.Fatal(err)
	}
	want.AddCert(server.Certificate())
	if load(); !roots.Equal(want) {
		t.Error("the roots are not the system's and the file's")
	}
}

func TestNoDeadlineCoversAWholeStream(t *testing.T) {
	// That the end of a dial's context ends no connection is shown by every test that connects.
	if timeout := client(t, nil, "").Timeout; timeout != 0 {
		t.Errorf("every response is cut after %v", timeout)
	}
}

func TestRedirects(t *testing.T) {
	var strays atomic.Int32
	other := serve(t, func(http.ResponseWriter, *http.Request) { strays.Add(1) })
	redirected := func(status int, to string) peer {
		url := serve(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/mcp":
				http.Redirect(w, r, to, status)
			case methodOf(r) == protocol.Ping && r.Header.Get("Authorization") == "Bearer s3cret":
				answer(w, "")
			default:
				strays.Add(1)
			}
		})
		return connect(t, dialHTTP, Remote{URL: url + "/mcp", Headers: map[string]string{"Authorization": "Bearer s3cret"}})
	}
	redirected(307, "/mcp/").call(protocol.Ping, "")
	redirected(308, "/mcp/").call(protocol.Ping, "")
	expectFailure(t, redirected(301, "/new").try(protocol.Ping, ""), outcome{ran: fault.RanNo, status: 301}, "/new")
	expectFailure(t, redirected(303, "/new").try(protocol.Ping, ""), outcome{ran: fault.RanUnknown, status: 303}, "/new")
	expectFailure(t, redirected(307, other+"?key=s3cret").try(protocol.Ping, ""), outcome{ran: fault.RanNo, status: 307}, other)
	expectFailure(t, redirected(307, "/mcp").try(protocol.Ping, ""), outcome{ran: fault.RanNo, status: 307}, "too many")
	if strays.Load() > 0 {
		t.Errorf("%d requests went astray", strays.Load())
	}
}
