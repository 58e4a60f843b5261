// Package authtest is a scripted authorization server with a protected MCP endpoint, for tests.
//
// Start with [New], and play the person with [Approve] or [Browse]. The server
// is strict: it checks PKCE, callbacks and the resource, and a refresh token that
// is used twice revokes every token.
package authtest

import (
	"cmp"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
)

// Options scripts a Server. The zero value is a well-behaved one.
type Options struct {
	// MCP serves the requests that carry a good token. The default has the tools "read" and "write".
	MCP http.Handler
	TLS bool // with a private CA, in Server.CAFile

	Scope      string            // named in the 401
	ToolScopes map[string]string // the scope that a tool needs; without it a call gets a 403
	Lifetime   time.Duration     // of access tokens; an hour by default
	Token      string            // a static bearer token that is accepted too

	IssuerPath       string // such as /realms/x; the metadata is then only at its openid-configuration
	BareChallenge    bool   // the 401 has no resource_metadata, which is only at the root
	BareResource     bool   // the resource is the origin, with no slash
	RefuseResource   bool   // the resource parameter is an invalid_target
	KeepRefreshToken bool   // refresh replies leave out refresh_token
	NoRegistration   bool
	Clients          []Client // registered beforehand
	// Edit changes a metadata document before it is sent.
	Edit func(document map[string]any)
}

// Client is a registered client. A Secret must be sent with HTTP Basic.
type Client struct{ ID, Secret, Callback string }

// Stats counts what a Server has seen.
type Stats struct {
	Registrations, Authorizations int
	Refreshes                     int    // attempts, answered or not
	Reuses                        int    // of a spent refresh token
	Scope                         string // of the latest authorization
}

// Server is a running authorization server and MCP server on one loopback origin.
type Server struct {
	URL    string // of the MCP endpoint
	Issuer string
	CAFile string

	options Options
	origin  string

	mu      sync.Mutex
	stats   Stats
	outage  int
	issued  []string
	clients map[string]Client
	codes   map[string]url.Values // each with its authorization request
	access  map[string]*token
	refresh map[string]*token
}

type token struct {
	client, scope string
	expiry        time.Time
	spent         bool
}

// New starts a Server that stops with the test.
func New(t testing.TB, options Options) *Server {
	t.Helper()
	options.Lifetime = cmp.Or(options.Lifetime, time.Hour)
	if options.MCP == nil {
		options.MCP = http.HandlerFunc(serveTools)
	}
	s := &Server{options: options, clients: map[string]Client{}, codes: map[string]url.Values{}, access: map[string]*token{}, refresh: map[string]*token{}}
	for _, client := range options.Clients {
		s.clients[client.ID] = client
	}
	server := httptest.NewUnstartedServer(s.routes())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	if options.TLS {
		server.StartTLS()
		s.CAFile = filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(s.CAFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600); err != nil {
			t.Fatal(err)
		}
	} else {
		server.Start()
	}
	s.origin, s.URL, s.Issuer = server.URL, server.URL+"/mcp", server.URL+options.IssuerPath
	return s
}

func (s *Server) routes() http.Handler {
	mux, path := http.NewServeMux(), s.options.IssuerPath
	handle := func(pattern string, handler http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.change(func() { handler(w, r) })
		})
	}
	mux.HandleFunc("/mcp", s.protect)
	handle("GET "+s.resourceMetadataPath(), s.serveResourceMetadata)
	if path == "" {
		handle("GET /.well-known/oauth-authorization-server", s.serveMetadata)
	} else {
		handle("GET "+path+"/.well-known/openid-configuration", s.serveMetadata)
	}
	handle("POST "+path+"/oauth/register", s.serveRegistration)
	handle("GET "+path+"/oauth/authorize", s.serveAuthorization)
	handle("POST "+path+"/oauth/token", s.serveToken)
	return mux
}

func (s *Server) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// Stats returns the counts so far.
func (s *Server) Stats() (stats Stats) {
	s.change(func() { stats = s.stats })
	return stats
}

// Issued returns every access and refresh token so far, to look for in output.
func (s *Server) Issued() (tokens []string) {
	s.change(func() { tokens = slices.Clone(s.issued) })
	return tokens
}

// Expire ends every access token now.
func (s *Server) Expire() { s.change(func() { clear(s.access) }) }

// Revoke ends every access token and refresh token.
func (s *Server) Revoke() { s.change(s.revoke) }

func (s *Server) revoke() {
	clear(s.access)
	clear(s.refresh)
}

// ForgetClients purges every registration.
func (s *Server) ForgetClients() { s.change(func() { clear(s.clients) }) }

// SetOutage makes the token endpoint answer with an HTTP status, or drop its
// connections for a negative one. Zero ends the outage.
func (s *Server) SetOutage(status int) { s.change(func() { s.outage = status }) }

// Approve consents at a login's link, and returns the address to which the
// browser would go next, without going there.
func Approve(t testing.TB, client *http.Client, link string) string {
	t.Helper()
	stay := *client
	stay.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	status, header, page := get(t, &stay, link)
	if status != http.StatusFound {
		t.Fatalf("the authorization endpoint answered %d: %s", status, page)
	}
	return header.Get("Location")
}

// Browse follows a link to its end as a browser does, and returns the last page.
func Browse(t testing.TB, client *http.Client, link string) string {
	t.Helper()
	_, _, page := get(t, &http.Client{Transport: client.Transport}, link)
	return page
}

func get(t testing.TB, client *http.Client, link string) (int, http.Header, string) {
	t.Helper()
	response, err := client.Get(link)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, response.Header, string(page)
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body)
}
