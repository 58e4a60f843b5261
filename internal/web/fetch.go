package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	maxRedirects  = 10
	maxErrorBytes = 2000
	maxTitleBytes = 300
)

// Permit decides whether a fetch may go on to another host. It may take as long as a person does.
type Permit = func(ctx context.Context, host string) error

type fetchRequest struct {
	URL     string `json:"url"`
	Offset  *int   `json:"offset"`
	Refresh bool   `json:"refresh"`

	target *url.URL
}

func parseFetch(args rawjson.Value) (request fetchRequest, err error) {
	if err := rawjson.Decode(args, &request); err != nil || request.Offset != nil && *request.Offset < 0 {
		return request, fault.New(fault.InvalidArgs, "webfetch takes a url, and optionally an offset of 0 or more and a boolean refresh").
			WithHint(`pass {"url": "https://example.com/page"}`)
	}
	request.target, err = parseTarget(request.URL)
	return request, err
}

// Fetch runs webfetch and returns an MCP tool result. The URL's own host must
// already be permitted; permit is asked about each other one before it is contacted.
func (c *Client) Fetch(ctx context.Context, args rawjson.Value, permit Permit) (rawjson.Value, error) {
	request, err := parseFetch(args)
	if err != nil {
		return nil, err
	}
	key, offset := request.target.String(), *cmp.Or(request.Offset, new(0))
	if page := c.cache.get(key); page != nil && !request.Refresh {
		if request.Offset == nil {
			return page.receiptOnly(), nil
		}
		return page.part(offset, true)
	}
	got, left, err := c.follow(ctx, request.target, permit)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, left)
	defer cancel()
	content, err := readContent(ctx, got, c.options.Redact)
	source := c.options.Redact(got.url.String())
	if got.status/100 != 2 {
		text := fmt.Sprintf("%s answered HTTP %d %s.\n\n%s", source, got.status, http.StatusText(got.status), prefix(content.text, maxErrorBytes))
		return protocol.TextResult(text, true), nil
	}
	if err != nil {
		return nil, err
	}
	page := newPage(source, content)
	c.cache.put(key, page)
	return page.part(offset, false)
}

// follow downloads a page through its redirects, and returns how much of the time
// limit is left. It keeps a sixth for converting, and does not count waiting on permit.
func (c *Client) follow(ctx context.Context, target *url.URL, permit Permit) (got download, left time.Duration, err error) {
	left = c.timeout
	permitted := map[string]bool{target.Hostname(): true}
	for range maxRedirects + 1 {
		if host := target.Hostname(); !permitted[host] {
			if err := permit(ctx, host); err != nil {
				return got, 0, err
			}
			permitted[host] = true
		}
		began := time.Now()
		hop, cancel := context.WithTimeout(ctx, left-c.timeout/6)
		got, err = c.getGuarded(hop, target)
		cancel()
		if left -= time.Since(began); err != nil || !got.isRedirect() {
			return got, left, err
		}
		if target, err = redirectTarget(got); err != nil {
			return got, 0, err
		}
	}
	return got, 0, fault.New(fault.Limit, "the page redirected more than %d times", maxRedirects).WithHint("it may need a browser, or a sign-in")
}

func redirectTarget(got download) (*url.URL, error) {
	if next, err := got.url.Parse(got.header.Get("Location")); err == nil {
		if next, err = parseTarget(next.String()); err == nil {
			return next, nil
		}
	}
	return nil, fault.New(fault.Denied, "%s redirected to something that is not a plain http or https URL", got.url.Host).WithHint("use another source")
}
