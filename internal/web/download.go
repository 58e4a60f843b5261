package web

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/transport"
	"github.com/toolpost/toolpost/internal/version"
)

// download is the answer to one request.
type download struct {
	url    *url.URL
	status int
	header http.Header
	body   []byte
	cut    string // why the body is incomplete
}

func (d download) isRedirect() bool { return d.status/100 == 3 && d.header.Get("Location") != "" }

// getGuarded makes one request to a URL that the user did not choose.
func (c *Client) getGuarded(ctx context.Context, target *url.URL) (download, error) {
	route, err := c.newRoute()
	if err != nil {
		return download{}, err
	}
	request := newRequest(ctx, target, "text/markdown, text/html;q=0.9, text/*;q=0.8, application/json;q=0.8, */*;q=0.1")
	if c.isAllowed(target) {
		return c.get(route, request)
	}
	addresses, err := c.addresses(ctx, target.Hostname())
	if err != nil {
		return download{}, err
	}
	// A proxy is the user's own choice, and is dialled wherever it is.
	if proxy, _ := route.Proxy(request); proxy == nil {
		route.DialContext = func(context.Context, string, string) (net.Conn, error) {
			return c.dialAny(ctx, addresses, portOf(target))
		}
	}
	return c.get(route, request)
}

// newRoute serves one request, so no connection is reused for a target that was not checked.
func (c *Client) newRoute() (*http.Transport, error) {
	client, err := transport.NewClient(c.options.Env, "")
	if err != nil {
		return nil, err
	}
	route := client.Transport.(*http.Transport)
	route.DialContext, route.DisableKeepAlives, route.MaxResponseHeaderBytes = c.options.Dial, true, 256<<10
	return route, nil
}

// dialAny gives each address but the last a short turn, as one family is often unreachable.
func (c *Client) dialAny(ctx context.Context, addresses []netip.Addr, port string) (conn net.Conn, err error) {
	err = errors.New("the name has no address")
	for i, address := range addresses {
		turn := 3 * time.Second
		if i == len(addresses)-1 {
			turn = c.timeout
		}
		ctx, cancel := context.WithTimeout(ctx, turn)
		conn, err = c.options.Dial(ctx, "tcp", net.JoinHostPort(address.Unmap().String(), port))
		cancel()
		if err == nil {
			break
		}
	}
	return conn, err
}

func newRequest(ctx context.Context, target *url.URL, accept string) *http.Request {
	header := http.Header{"Accept": {accept}, "User-Agent": {"toolpost/" + version.Number}}
	return (&http.Request{Method: http.MethodGet, URL: target, Header: header}).WithContext(ctx)
}

// get follows no redirect. A body that is too large or too slow is cut, not lost.
func (c *Client) get(route *http.Transport, request *http.Request) (download, error) {
	defer route.CloseIdleConnections()
	response, err := route.RoundTrip(request)
	if err != nil {
		return download{}, c.failure(request, err)
	}
	defer response.Body.Close()
	got := download{url: request.URL, status: response.StatusCode, header: response.Header}
	if got.isRedirect() {
		return got, nil
	}
	got.body, err = io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	switch ended := request.Context().Err(); {
	case len(got.body) > maxBodyBytes:
		got.body, got.cut = got.body[:maxBodyBytes], fmt.Sprintf("the page is larger than %d MiB", maxBodyBytes>>20)
	case err == nil:
	case len(got.body) == 0 || errors.Is(ended, context.Canceled):
		return download{}, c.failure(request, err)
	case ended != nil:
		got.cut = "the site did not finish sending it in time"
	default:
		got.cut = "the connection broke"
	}
	return got, nil
}

func (c *Client) failure(request *http.Request, err error) error {
	switch host, ended := request.URL.Host, request.Context().Err(); {
	case errors.Is(ended, context.Canceled):
		return fault.New(fault.Cancelled, "the request to %s was cancelled: %w", host, ended)
	case ended != nil:
		return fault.New(fault.Timeout, "%s did not answer within %v", host, c.timeout).WithHint("try again later")
	default:
		return fault.New(fault.Unavailable, "cannot reach %s: %s", host, c.options.Redact(err.Error())).WithHint("check the URL and your network")
	}
}
