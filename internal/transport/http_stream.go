package transport

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	firstReopenDelay = 100 * time.Millisecond
	maxReopenDelay   = 30 * time.Second
	// maxResumeFailures is how many fruitless tries in a row end a call.
	maxResumeFailures = 4
)

// follow reads a request's event stream up to its response, and then sees to the
// end of x. A stream that breaks is resumed from its cursor; the request is never sent again.
func (c *httpConn) follow(x *exchange, id rawjson.Value, body io.ReadCloser, resumable bool) error {
	var at cursor
	for failures := 0; ; {
		before := at.lastID
		err := c.readEvents(body, &at, id)
		if err == nil {
			x.discard(body)
			return nil
		}
		_ = body.Close()
		// A server that names a delay is asking to be polled, news or not.
		if failures++; at.lastID != before || at.retry > 0 {
			failures = 0
		}
		if resumable && at.lastID != "" && !errors.Is(err, ErrLegacySSE) {
			body, err = c.resume(x.ctx, at, failures, err)
		}
		if err != nil {
			defer x.end()
			return c.unanswered(x.ctx, err)
		}
	}
}

func (c *httpConn) unanswered(ctx context.Context, cause error) error {
	switch {
	case errors.Is(cause, ErrLegacySSE):
		return fault.New(fault.Unavailable, "%w", cause).WithHint(`set the server's "type" to "sse"`).WithRetry(false)
	case ctx.Err() != nil:
		return interrupted(ctx, fault.RanUnknown)
	default:
		// Only the words are kept: that a resumption did not run says nothing of the call.
		return lost("the stream from %s ended before the response: %s", SafeURL(c.url), cause.Error())
	}
}

// readEvents returns nil after the response to id, and otherwise why the stream ended.
func (c *httpConn) readEvents(body io.Reader, at *cursor, id rawjson.Value) error {
	events := newEventReader(body, at)
	defer events.release()
	for first := at.lastID == ""; ; first = false {
		e, err := events.next()
		switch {
		case err != nil:
			return err
		case first && e.name == endpointEvent:
			return ErrLegacySSE
		case c.deliver(e.carried(c.to), id):
			return nil
		}
	}
}

// resume returns the rest of a stream that ended with err.
func (c *httpConn) resume(ctx context.Context, at cursor, failures int, err error) (io.ReadCloser, error) {
	for ; failures < maxResumeFailures && at.wait(ctx, failures); failures++ {
		var body io.ReadCloser
		if body, err = c.openStream(ctx, at); err == nil || !passing(err) {
			return body, err
		}
	}
	return nil, err
}

// listen keeps the optional GET stream open for as long as the server offers it.
func (c *httpConn) listen(x *exchange, tried func()) {
	defer x.end()
	var at cursor
	for failures, opened := 0, false; ; failures++ {
		body, err := c.openStream(x.ctx, at)
		tried()
		switch {
		case err == nil:
			since, before := time.Now(), at.lastID
			_ = c.readEvents(body, &at, nil)
			_ = body.Close()
			if opened = true; at.lastID != before || time.Since(since) > time.Second {
				failures = 0
			}
		case x.ctx.Err() != nil:
			return
		case opened && c.finished(x.ctx, err) && c.life.finishIfAlone(err):
			c.to.Lost(lost("%s", err.Error()))
			return
		case passing(err):
		case at.lastID != "":
			at.lastID = "" // the server may only have forgotten the cursor
		default:
			if status, ok := errors.AsType[*StatusError](err); !ok || status.Code != http.StatusMethodNotAllowed {
				c.to.Note("going on without the optional GET stream: " + err.Error())
			}
			return
		}
		if !at.wait(x.ctx, failures) {
			return
		}
	}
}

// finished reports whether a GET failed because the server, the sign-in or the session has
// ended. Going on without the stream would leave the caller deaf after that is mended.
func (c *httpConn) finished(ctx context.Context, err error) bool {
	if passing(err) || errors.Is(err, ErrScope) {
		return errors.Is(err, ErrGone)
	}
	if fault.From(err).SignInTo != "" {
		return true
	}
	f, refused := c.ping(ctx)
	return refused && f.expired()
}

func (c *httpConn) openStream(ctx context.Context, at cursor) (io.ReadCloser, error) {
	q := c.request(http.MethodGet, eventsType)
	if at.lastID != "" {
		q.header.Set("Last-Event-ID", at.lastID)
	}
	response, err := c.remote.openEvents(ctx, q)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

// openEvents makes a request that must be answered with an event stream.
func (r Remote) openEvents(ctx context.Context, q request) (*http.Response, error) {
	response, err := r.do(ctx, q)
	switch {
	case err != nil:
		return nil, err
	case !succeeded(response):
		return nil, r.readRefusal(response).failure()
	case !hasType(response, eventsType):
		_ = response.Body.Close()
		return nil, fault.New(fault.Unavailable, "%s answered with type %q instead of an event stream", SafeURL(q.url), response.Header.Get("Content-Type")).
			WithHint(`check the server's "url" and "type"`).WithRetry(false)
	}
	return response, nil
}

// passing reports whether a GET that failed is worth repeating. A 409 means that
// the server has yet to notice the end of the previous stream.
func passing(err error) bool {
	if status, ok := errors.AsType[*StatusError](err); ok && status.Code == http.StatusConflict {
		return true
	}
	failure := fault.From(err)
	return failure.Retryable || failure.Code == fault.ConnectionLost
}

// wait sleeps for the server's delay, or for a backoff if that is longer. It
// reports whether ctx is still alive.
func (at cursor) wait(ctx context.Context, failures int) bool {
	backoff := min(firstReopenDelay<<min(failures, 10), maxReopenDelay)
	select {
	case <-time.After(max(at.retry, backoff/2+rand.N(backoff/2))):
		return true
	case <-ctx.Done():
		return false
	}
}
