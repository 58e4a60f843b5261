// Package web is the built-in tools webfetch and websearch.
//
// Start with [New]. Whether a call may run is decided by the caller; this package
// decides which addresses a fetch may reach, and turns what it finds into bounded,
// redacted text.
//
// A page's main content is found by its markup rather than by go-readability,
// whose tables cost every start of the program 0.4 ms.
package web

import (
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// The tools' names.
const (
	FetchTool  = "webfetch"
	SearchTool = "websearch"
)

// The tools' definitions, as tools/list gives them.
const (
	FetchDefinition = `{"name":"webfetch","description":"Get one HTTP(S) page as Markdown; text and JSON come as they are. ` +
		`A long page comes in parts. Repeating a URL returns only a receipt, unless offset or refresh is given.",` +
		`"inputSchema":{"type":"object","properties":{"url":{"type":"string"},` +
		`"offset":{"type":"integer","minimum":0,"description":"Where in the text to start; 0 shows a fetched page again"},` +
		`"refresh":{"type":"boolean","description":"Download the page again"}},"required":["url"]},` +
		`"annotations":{"openWorldHint":true}}`
	SearchDefinition = `{"name":"websearch","description":"Search the web. Returns numbered results with title, URL and snippet.",` +
		`"inputSchema":{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]},` +
		`"annotations":{"openWorldHint":true}}`
)

const (
	defaultTimeout = 30 * time.Second
	maxBodyBytes   = 10 << 20 // after decompression
	maxTextBytes   = 1 << 20  // kept of one page
	maxPartBytes   = 30_000   // returned by one call
	maxURLBytes    = 8 << 10
	maxQueryBytes  = 2000
)

// Options configures a Client.
type Options struct {
	Settings config.Web  // with expressions already evaluated
	Env      environ.Env // for proxy and CA variables
	Redact   func(string) string

	// Resolver and Dial default to the system's.
	Resolver func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial     func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client serves one session, whose recent pages it holds. It is safe for
// concurrent use, and keeps no connection open between calls.
type Client struct {
	options Options
	timeout time.Duration
	cache   cache
}

// New does no I/O.
func New(options Options) *Client {
	if options.Redact == nil {
		options.Redact = func(text string) string { return text }
	}
	if options.Resolver == nil {
		options.Resolver = net.DefaultResolver.LookupNetIP
	}
	if options.Dial == nil {
		options.Dial = new(net.Dialer).DialContext
	}
	return &Client{options: options, timeout: defaultTimeout}
}

// Subject is what a person is asked about: the host of a fetch, or the query of a search.
func Subject(tool string, args rawjson.Value) (string, error) {
	if tool == SearchTool {
		return parseQuery(args)
	}
	request, err := parseFetch(args)
	if err != nil {
		return "", err
	}
	return request.target.Hostname(), nil
}

func parseQuery(args rawjson.Value) (string, error) {
	query := strings.TrimSpace(rawjson.Text(rawjson.Get(args, "query")))
	if query == "" || len(query) > maxQueryBytes {
		return "", fault.New(fault.InvalidArgs, "websearch needs a query of 1 to %d bytes", maxQueryBytes).WithHint(`pass {"query": "a few words"}`)
	}
	return query, nil
}
