package transport

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
)

type sseConn struct {
	remote   Remote
	endpoint *url.URL
	to       Receiver
	life     lifetime
	version  atomic.Pointer[string]
}

// DialSSE speaks the legacy HTTP+SSE transport: one event stream down, and a POST
// for each message up. Its Send returns when the server has acknowledged that POST.
// ctx bounds connecting only.
func DialSSE(ctx context.Context, remote Remote, to Receiver) (Conn, error) {
	target, err := remote.parseURL()
	if err != nil {
		return nil, err
	}
	c := &sseConn{remote: remote, to: to}
	x, err := c.life.begin(ctx)
	if err != nil {
		return nil, err
	}
	connected := make(chan error, 1)
	go c.run(x, target, connected)
	if err := <-connected; err != nil {
		c.Close()
		return nil, notConnected(ctx, err)
	}
	return c, nil
}

// notConnected is the error of a dial, in which no call can have run.
func notConnected(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return interrupted(ctx, fault.RanNo)
	}
	if fault.Is(err, fault.ConnectionLost) {
		return fault.New(fault.Unavailable, "%w", err).WithHint(`check that the server is running, and its "url" and "type"`)
	}
	return err
}

func (c *sseConn) run(x *exchange, target *url.URL, connected chan<- error) {
	defer x.end()
	response, err := c.remote.openEvents(x.ctx, request{method: http.MethodGet, url: target, header: http.Header{"Accept": {eventsType}}})
	if err != nil {
		connected <- err
		return
	}
	defer response.Body.Close()
	events := newEventReader(response.Body, new(cursor))
	defer events.release()
	c.endpoint, err = readEndpoint(events, response.Request.URL)
	if err == nil && !x.detach() {
		err = errClosed // the dial's context has ended, and is ending the stream
	}
	if connected <- err; err != nil {
		return
	}
	failure := lost("the event stream from %s ended: %w", SafeURL(target), c.read(events))
	if c.life.finish(failure) {
		c.to.Lost(failure)
	}
}

func (c *sseConn) read(events *eventReader) error {
	for {
		e, err := events.next()
		if err != nil {
			return err
		}
		for _, m := range e.carried(c.to) {
			c.to.Receive(m, nil)
		}
	}
}

func readEndpoint(events *eventReader, stream *url.URL) (*url.URL, error) {
	for {
		e, err := events.next()
		if err != nil {
			return nil, lost("the event stream from %s ended before naming an endpoint: %w", SafeURL(stream), err)
		}
		if e.name == endpointEvent {
			return resolveEndpoint(stream, strings.TrimSpace(string(e.text)))
		}
	}
}

// resolveEndpoint carries over the stream's own query, which often holds an API
// key that the server leaves out of the endpoint.
func resolveEndpoint(stream *url.URL, reference string) (*url.URL, error) {
	const hint = `use the server's own address as "url", or have it name a relative endpoint`
	endpoint, err := stream.Parse(reference)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "%s named an endpoint that is not a URL", SafeURL(stream)).WithHint(hint).WithRetry(false)
	}
	if !sameOrigin(stream, endpoint) {
		return nil, fault.New(fault.Unavailable, "refused the endpoint %s: it is on another origin than %s", SafeURL(endpoint), SafeURL(stream)).
			WithHint(hint).WithRetry(false)
	}
	own := endpoint.Query()
	for pair := range strings.SplitSeq(stream.RawQuery, "&") {
		name, _, _ := strings.Cut(pair, "=")
		if name, _ = url.QueryUnescape(name); name != "" && !own.Has(name) {
			endpoint.RawQuery = strings.TrimPrefix(endpoint.RawQuery+"&"+pair, "&")
		}
	}
	endpoint.User = stream.User
	return endpoint, nil
}

func (c *sseConn) Send(ctx context.Context, m *jsonrpc.Message, _ http.Header) error {
	x, err := c.life.begin(ctx)
	if err != nil {
		return err
	}
	q := request{method: http.MethodPost, url: c.endpoint, header: http.Header{"Content-Type": {jsonType}}, body: m.Bytes()}
	if version := c.version.Load(); version != nil {
		q.header.Set(protocol.HeaderVersion, *version)
	}
	response, err := c.remote.do(x.ctx, q)
	if err == nil && succeeded(response) {
		x.discard(response.Body)
		return nil
	}
	defer x.end()
	if err != nil {
		return err
	}
	f := c.remote.readRefusal(response)
	if f.expired() {
		return gone(f.failure())
	}
	return f.settle(m, c.to)
}

func (c *sseConn) Ready(version string) { c.version.Store(&version) }

func (c *sseConn) Close() {
	c.life.close(0)
	c.remote.Client.CloseIdleConnections()
}
