package transport

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// expiryPatience is how long Close lets the other calls of an expired session wait
// for their own refusals, which prove that they too can be sent again.
const expiryPatience = 2 * time.Second

// listenPatience is the GET stream's head start on the first call. Servers drop
// what they have to say before it is open, but some never flush its headers.
const listenPatience = time.Second

type httpConn struct {
	remote    Remote
	url       *url.URL
	badURL    error
	to        Receiver
	life      lifetime
	closeOnce sync.Once

	mu               sync.Mutex
	session, version string
	authorization    string // the last that the server took
	expired          bool
	listening        *exchange // the GET stream
}

// NewHTTP speaks Streamable HTTP, of either era. It connects on the first Send.
//
// A Send that finds the session expired, or the server unreachable, says so with
// [ErrGone] and does not call Lost, since other calls may still get their answers.
func NewHTTP(remote Remote, to Receiver) Conn {
	c := &httpConn{remote: remote, to: to}
	c.url, c.badURL = remote.parseURL()
	return c
}

func (c *httpConn) Ready(version string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version = version
}

// request starts a request in the current session.
func (c *httpConn) request(method, accept string) request {
	header := http.Header{"Accept": {accept}}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != "" {
		header[protocol.HeaderSession] = []string{c.session}
	}
	if c.version != "" {
		header[protocol.HeaderVersion] = []string{c.version}
	}
	return request{method: method, url: c.url, header: header}
}

func (c *httpConn) post(m *jsonrpc.Message, header http.Header) request {
	q := c.request(http.MethodPost, jsonType+", "+eventsType)
	q.header["Content-Type"] = []string{jsonType}
	maps.Copy(q.header, header)
	q.body = m.Bytes()
	return q
}

func (c *httpConn) Send(ctx context.Context, m *jsonrpc.Message, header http.Header) error {
	if c.badURL != nil {
		return c.badURL
	}
	x, err := c.life.begin(ctx)
	if err != nil {
		return err
	}
	q := c.post(m, header)
	response, err := c.remote.do(x.ctx, q)
	if err != nil {
		x.end()
		return err
	}
	if !succeeded(response) {
		defer x.end()
		return c.refused(x.ctx, m, q, c.remote.readRefusal(response))
	}
	c.accepted(m, response)
	switch {
	case !m.IsRequest():
		x.discard(response.Body)
		return nil
	case hasType(response, eventsType):
		return c.follow(x, m.ID, response.Body, q.header.Get(protocol.HeaderVersion) != protocol.Modern)
	default:
		defer x.end()
		return c.readBody(x.ctx, m.ID, response)
	}
}

// accepted takes the steps of the legacy handshake that belong to the transport.
func (c *httpConn) accepted(m *jsonrpc.Message, response *http.Response) {
	c.mu.Lock()
	if c.authorization = response.Request.Header.Get("Authorization"); m.Method == protocol.Initialize {
		c.session = response.Header.Get(protocol.HeaderSession)
	}
	c.mu.Unlock()
	if m.Method == protocol.Initialized {
		if tried := c.startListening(); tried != nil {
			select {
			case <-tried:
			case <-time.After(listenPatience):
			}
		}
	}
}

// startListening returns a channel that is closed after the first try at the GET
// stream, or nil when none is due.
func (c *httpConn) startListening() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.version == protocol.Modern || c.listening != nil {
		return nil
	}
	x, err := c.life.begin(context.Background())
	if err != nil {
		return nil
	}
	c.listening = x
	tried := make(chan struct{})
	go c.listen(x, sync.OnceFunc(func() { close(tried) }))
	return tried
}

func (c *httpConn) refused(ctx context.Context, m *jsonrpc.Message, q request, f refusal) error {
	inSession := q.header.Get(protocol.HeaderSession) != ""
	if !inSession || !f.expired() && !c.refusesEverything(ctx, f) {
		return f.settle(m, c.to)
	}
	expiry := fault.New(fault.Unavailable, "the session has expired: %w", f.failure()).WithHint("try again")
	c.mu.Lock()
	c.expired = true
	c.mu.Unlock()
	c.life.finish(expiry)
	return gone(expiry)
}

// refusesEverything recognises the servers that answer an unknown session with 400
// instead of 404. If a ping gets the very same refusal, it was not about the message.
func (c *httpConn) refusesEverything(ctx context.Context, f refusal) bool {
	if f.code != http.StatusBadRequest || f.answer != nil && f.answer.Code == jsonrpc.CodeMethodNotFound {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, refusalPatience)
	defer cancel()
	again, refused := c.ping(ctx)
	return refused && again.code == f.code && again.reason == f.reason
}

func (c *httpConn) ping(ctx context.Context) (_ refusal, refused bool) {
	ping := &jsonrpc.Message{ID: rawjson.String("session-check-" + rand.Text()), Method: protocol.Ping}
	response, err := c.remote.do(ctx, c.post(ping, nil))
	if err != nil {
		return refusal{}, false
	}
	defer response.Body.Close()
	if succeeded(response) {
		return refusal{}, false
	}
	return c.remote.readRefusal(response), true
}

func (c *httpConn) readBody(ctx context.Context, id rawjson.Value, response *http.Response) error {
	defer response.Body.Close()
	messages, _, err := jsonrpc.ReadAll(response.Body)
	switch {
	case c.deliver(messages, id):
		return nil
	case ctx.Err() != nil:
		return interrupted(ctx, fault.RanUnknown)
	case err != nil && !errors.Is(err, jsonrpc.ErrNotMessage):
		return lost("the reply from %s was cut short: %w", SafeURL(c.url), err)
	default:
		return lost("%s answered HTTP %d (type %q) without a JSON-RPC response to the request",
			SafeURL(c.url), response.StatusCode, response.Header.Get("Content-Type")).
			WithHint(`check that "url" is the server's MCP endpoint; a call may have run`)
	}
}

// deliver hands over messages that came in reply to the request id, which is nil
// on the GET stream, and reports whether its response was among them.
func (c *httpConn) deliver(messages []*jsonrpc.Message, id rawjson.Value) (answered bool) {
	for _, m := range messages {
		if m.IsResponse() && id != nil {
			if m.ID == nil {
				m.ID = id
			}
			answered = answered || bytes.Equal(m.ID, id)
		}
		c.to.Receive(m, id)
	}
	return answered
}

func (c *httpConn) Close() {
	c.closeOnce.Do(func() {
		c.life.finish(errClosed)
		c.mu.Lock()
		session, authorization, expired, listening := c.session, c.authorization, c.expired, c.listening
		c.mu.Unlock()
		if listening != nil {
			listening.cancel(errClosed)
		}
		if expired {
			c.life.close(expiryPatience)
		} else if c.life.close(0); session != "" {
			c.endSession(authorization)
		}
		c.remote.Client.CloseIdleConnections()
	})
}

// endSession is a courtesy, so it reports no failure and asks for no fresh credential: a
// process that is ending may be killed between spending a refresh token and saving the next.
func (c *httpConn) endSession(authorization string) {
	ctx, cancel := context.WithTimeout(context.Background(), closePatience)
	defer cancel()
	q, remote := c.request(http.MethodDelete, jsonType+", "+eventsType), c.remote
	if remote.Auth = nil; authorization != "" {
		q.header.Set("Authorization", authorization)
	}
	if response, err := remote.do(ctx, q); err == nil {
		_ = response.Body.Close()
	}
}
