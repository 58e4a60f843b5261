package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/inert"
	"github.com/toolpost/toolpost/internal/loopback"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	braveURL        = "https://api.search.brave.com/res/v1/web/search"
	maxHits         = 10
	maxSnippetBytes = 600

	backendHint = `set web.search in your config file to {"backend": "searxng", "url": "http://localhost:8080"}, ` +
		`{"backend": "brave", "apiKey": "${secret:brave}"} or {"backend": "mcp", "tool": "SERVER.TOOL"}`
)

// CallTool calls a tool of a configured server, through the gate.
type CallTool = func(ctx context.Context, name string, args rawjson.Value) (rawjson.Value, error)

// Search runs websearch and returns an MCP tool result.
func (c *Client) Search(ctx context.Context, args rawjson.Value, callTool CallTool) (rawjson.Value, error) {
	query, err := parseQuery(args)
	if err != nil {
		return nil, err
	}
	settings := c.options.Settings.Search
	switch backend := strings.ToLower(settings.Backend); {
	case backend == "mcp" && (strings.Contains(settings.Tool, ".") || strings.Contains(settings.Tool, "__")):
		return c.searchByTool(ctx, query, callTool)
	case backend == "searxng" && settings.URL != "":
		return c.searchByHTTP(ctx, query, searxng())
	case backend == "brave" && settings.APIKey != "":
		return c.searchByHTTP(ctx, query, brave())
	case backend == "":
		return nil, fault.New(fault.Config, "websearch has no backend").WithHint("%s", backendHint)
	default:
		return nil, fault.New(fault.Config, "web.search is incomplete or names an unknown backend, %q", settings.Backend).WithHint("%s", backendHint)
	}
}

// searchByTool is not cached, so that the tool's own policy applies every time.
func (c *Client) searchByTool(ctx context.Context, query string, callTool CallTool) (rawjson.Value, error) {
	tool := c.options.Settings.Search.Tool
	raw, err := callTool(ctx, tool, new(rawjson.Object).Add("query", rawjson.String(query)).Value())
	if err != nil {
		return nil, err
	}
	result := protocol.ParseResult(raw)
	found := content{text: c.options.Redact(cmp.Or(result.Text(), string(result.StructuredContent)))}
	if len(found.text) > maxPartBytes {
		found = content{text: prefix(found.text, maxPartBytes), cut: "the results are longer than one answer holds"}
	}
	page := newPage(tool, found)
	return protocol.TextResult(page.header(false)+"\n"+page.text, result.IsError), nil
}

// backend is a search service with a JSON API.
type backend struct {
	prepare func(request *http.Request, parameters url.Values, key string)
	url     string   // the default
	hits    []string // the path to the list of results
	snippet func(hit rawjson.Value) string
	hint    string // for a refusal
}

func searxng() backend {
	return backend{
		prepare: func(request *http.Request, parameters url.Values, key string) {
			request.URL.Path = strings.TrimSuffix(strings.TrimSuffix(request.URL.Path, "/"), "/search") + "/search"
			parameters.Set("format", "json")
			if key != "" {
				request.Header.Set("Authorization", "Bearer "+key)
			}
		},
		hits:    []string{"results"},
		snippet: func(hit rawjson.Value) string { return rawjson.Text(rawjson.Get(hit, "content")) },
		hint:    "check web.search.url, and that search.formats in the instance's settings.yml includes json",
	}
}

func brave() backend {
	return backend{
		prepare: func(request *http.Request, parameters url.Values, key string) {
			parameters.Set("count", fmt.Sprint(maxHits))
			request.Header.Set("X-Subscription-Token", key)
		},
		url:     braveURL,
		hits:    []string{"web", "results"},
		snippet: func(hit rawjson.Value) string { return plainText(rawjson.Text(rawjson.Get(hit, "description"))) },
		hint:    "check web.search.apiKey and your plan's rate limit",
	}
}

// searchByHTTP skips the address guard: the user chose the backend, and it is often on this machine.
func (c *Client) searchByHTTP(ctx context.Context, query string, service backend) (rawjson.Value, error) {
	key := "search " + query
	if page := c.cache.get(key); page != nil {
		return page.part(0, true)
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	request, err := c.searchRequest(ctx, service, query)
	if err != nil {
		return nil, err
	}
	route, err := c.newRoute()
	if err != nil {
		return nil, err
	}
	got, err := c.get(route, request)
	if err != nil {
		return nil, err
	}
	if got.status != http.StatusOK || !rawjson.Valid(got.body) {
		return nil, fault.New(fault.Unavailable, "the search backend at %s answered HTTP %d without results", got.url.Host, got.status).WithHint("%s", service.hint)
	}
	source := url.URL{Scheme: got.url.Scheme, Host: got.url.Host, Path: got.url.Path}
	page := newPage(c.options.Redact(source.String()), content{text: c.listHits(service, got.body)})
	c.cache.put(key, page)
	return page.part(0, false)
}

func (c *Client) searchRequest(ctx context.Context, service backend, query string) (*http.Request, error) {
	settings := c.options.Settings.Search
	target, err := url.Parse(cmp.Or(settings.URL, service.url))
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, fault.New(fault.Config, "web.search.url is not an http or https URL").WithHint("%s", backendHint)
	}
	if (settings.APIKey != "" || target.User != nil) && target.Scheme == "http" && !loopback.Is(target.Hostname()) {
		return nil, fault.New(fault.Config, "web.search would send its credential unencrypted").WithHint("give web.search.url an https URL")
	}
	request, parameters := newRequest(ctx, target, "application/json"), target.Query()
	if target.User != nil {
		password, _ := target.User.Password()
		request.SetBasicAuth(target.User.Username(), password)
	}
	parameters.Set("q", query)
	service.prepare(request, parameters, settings.APIKey)
	target.RawQuery = parameters.Encode()
	return request, nil
}

func (c *Client) listHits(service backend, answer rawjson.Value) string {
	clean := func(text string, limit int) string { return inert.Line(prefix(c.options.Redact(text), limit)) }
	var hits []string
	for hit := range rawjson.Elements(rawjson.Get(answer, service.hits...)) {
		target := clean(rawjson.Text(rawjson.Get(hit, "url")), 2000)
		if target == "" {
			continue
		}
		title := cmp.Or(clean(rawjson.Text(rawjson.Get(hit, "title")), maxTitleBytes), "Untitled")
		hits = append(hits, fmt.Sprintf("%d. %s\n   %s", len(hits)+1, link(title, target), clean(service.snippet(hit), maxSnippetBytes)))
		if len(hits) == maxHits {
			break
		}
	}
	return cmp.Or(strings.Join(hits, "\n"), "No results.")
}
