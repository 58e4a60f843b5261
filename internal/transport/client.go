package transport

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

const (
	connectLimit = 30 * time.Second
	// idleLimit is under the five seconds after which Node and uvicorn hang up. A POST
	// that crosses such a hang-up has an unknown outcome and cannot be sent again.
	idleLimit    = 4 * time.Second
	maxIdle      = 128
	maxRedirects = 5
)

// NewClient returns a client that takes its proxies and extra CAs from env, trusts
// caFile too if one is given, has no total deadline and follows only safe redirects.
// Its Transport is an [*http.Transport]. Explain its errors with [Unreachable].
//
// It speaks HTTP/1.1 alone, because net/http's HTTP/2 client sends a POST again
// after a stream error that does not prove that the first one was ignored.
func NewClient(env environ.Env, caFile string) (*http.Client, error) {
	roots, loadRoots, err := lazyRoots(env, caFile)
	if err != nil {
		return nil, err
	}
	proxyFor := proxies(env)
	transport := &http.Transport{
		// This hook runs before every dial, and alone knows whether TLS will follow.
		Proxy: func(request *http.Request) (*url.URL, error) {
			proxy, err := proxyFor(request.URL)
			if request.URL.Scheme == "https" || proxy != nil && proxy.Scheme == "https" {
				loadRoots()
			}
			return proxy, err
		},
		DialContext:         (&net.Dialer{Timeout: connectLimit}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(4)},
		TLSHandshakeTimeout: connectLimit,
		MaxIdleConnsPerHost: maxIdle,
		IdleConnTimeout:     idleLimit,
		Protocols:           new(http.Protocols),
	}
	transport.Protocols.SetHTTP1(true)
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}, nil
}

func proxies(env environ.Env) func(*url.URL) (*url.URL, error) {
	get := func(name string) string { return cmp.Or(env.Get(strings.ToLower(name)), env.Get(name)) }
	config := httpproxy.Config{
		HTTPProxy:  cmp.Or(get("HTTP_PROXY"), get("ALL_PROXY")),
		HTTPSProxy: cmp.Or(get("HTTPS_PROXY"), get("ALL_PROXY")),
		NoProxy:    get("NO_PROXY"),
	}
	return config.ProxyFunc()
}

// lazyRoots returns a pool, nil for the system's own, that load fills. Reading the
// system's roots takes longer than a whole call to a local server.
func lazyRoots(env environ.Env, caFile string) (roots *x509.CertPool, load func(), err error) {
	own, err := readCAFile(caFile)
	if err != nil {
		return nil, nil, err
	}
	var files []string
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"} {
		if file := env.Get(name); file != "" {
			files = append(files, file)
		}
	}
	folders := filepath.SplitList(env.Get("SSL_CERT_DIR"))
	if own == nil && len(files)+len(folders) == 0 {
		return nil, func() {}, nil
	}
	roots = x509.NewCertPool()
	return roots, sync.OnceFunc(func() {
		if system, err := x509.SystemCertPool(); err == nil {
			*roots = *system
		}
		addCertificates(roots, own)
		for _, folder := range folders {
			inside, _ := filepath.Glob(filepath.Join(folder, "*"))
			files = append(files, inside...)
		}
		for _, file := range files {
			// A stale variable, perhaps meant for another program, must not stop a connection.
			data, _ := os.ReadFile(file)
			addCertificates(roots, data)
		}
	}), nil
}

func readCAFile(path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	const hint = `set the server's "caFile" to a PEM file that holds the CA's certificate`
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.New(fault.Config, "cannot read caFile: %w", err).WithHint(hint)
	}
	if !addCertificates(x509.NewCertPool(), data) {
		return nil, fault.New(fault.Config, "caFile %s holds no certificate", path).WithHint(hint)
	}
	return data, nil
}

// addCertificates takes PEM, or the DER that Windows exports.
func addCertificates(pool *x509.CertPool, data []byte) bool {
	if certificate, err := x509.ParseCertificate(data); err == nil {
		pool.AddCert(certificate)
		return true
	}
	return pool.AppendCertsFromPEM(bytes.TrimPrefix(data, []byte("\ufeff")))
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	var reason string
	switch first := via[0]; {
	case !sameOrigin(first.URL, next.URL):
		reason = "it is on another origin"
	case next.Method != first.Method:
		reason = "it would turn a " + first.Method + " into a " + next.Method
	case len(via) > maxRedirects:
		reason = "there are too many redirects"
	default:
		return nil
	}
	code := next.Response.StatusCode
	refusal := fault.New(fault.Unavailable, "refused the redirect (%w) to %s: %s", &StatusError{Code: code}, SafeURL(next.URL), reason).
		WithHint(`if that address is right, make it the server's "url"`).WithRetry(false)
	if code == http.StatusSeeOther { // this one points to the outcome of a request that was carried out
		return refusal.WithRan(fault.RanUnknown)
	}
	return refusal
}

func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		if u.Scheme == "https" {
			return cmp.Or(u.Port(), "443")
		}
		return cmp.Or(u.Port(), "80")
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}
