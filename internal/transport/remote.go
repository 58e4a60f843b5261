package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/version"
)

const (
	jsonType   = "application/json"
	eventsType = "text/event-stream"
)

// Remote says how to reach a server over the network.
type Remote struct {
	URL     string
	Headers map[string]string
	Client  *http.Client // from [NewClient]
	Auth    Authorizer   // may be nil
	// Via, if set, gives that header for each request, or "" for none.
	Via func() string
}

// request is one HTTP request to a Remote.
type request struct {
	method string
	url    *url.URL
	header http.Header // the protocol's own, which win over the configured ones
	body   []byte
}

func (r Remote) parseURL() (*url.URL, error) {
	u, err := url.Parse(r.URL)
	if err != nil || u.Host == "" {
		// The parser's own words could quote a password.
		return nil, fault.New(fault.Config, "the server's URL is not valid").WithHint(`give "url" in full, such as https://example.com/mcp`)
	}
	return u, nil
}

// do returns a reply of any status but 401 and 403.
func (r Remote) do(ctx context.Context, q request) (*http.Response, error) {
	return r.authorized(ctx, q.header, func(header http.Header) (*http.Response, error) {
		return r.roundTrip(ctx, q, header)
	})
}

// authorized calls try with all the headers, and once more if the Authorizer
// has a fresh credential after a refusal.
func (r Remote) authorized(ctx context.Context, own http.Header, try func(http.Header) (*http.Response, error)) (*http.Response, error) {
	for first := true; ; first = false {
		header, credential, err := r.header(ctx, own)
		if err != nil {
			return nil, err
		}
		response, err := try(header)
		if err != nil || response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden {
			return response, err
		}
		// A fresh credential may still lack a scope, which only the Authorizer can tell.
		if r.Auth != nil && (first || response.StatusCode == http.StatusForbidden) {
			err = r.Auth.Rejected(ctx, credential, response)
		}
		if err == nil && (r.Auth == nil || !first) {
			return nil, r.readRefusal(response).failure()
		}
		_ = response.Body.Close()
		if err != nil {
			return nil, fault.From(err).WithRan(fault.RanNo)
		}
	}
}

func (r Remote) header(ctx context.Context, own http.Header) (header http.Header, credential string, err error) {
	header = make(http.Header, len(r.Headers)+len(own)+2)
	header["User-Agent"] = []string{"toolpost/" + version.Number}
	for name, value := range r.Headers {
		name = http.CanonicalHeaderKey(name)
		// net/http takes these names, in this spelling, as leave to send a POST twice.
		if strings.HasSuffix(name, "Idempotency-Key") {
			name = strings.ToLower(name)
		}
		header[name] = []string{value}
	}
	maps.Copy(header, own)
	if r.Via != nil {
		if via := r.Via(); via != "" {
			header.Add("Via", via)
		}
	}
	if r.Auth != nil {
		if credential, err = r.Auth.Authorization(ctx); err != nil {
			return nil, "", fault.From(err).WithRan(fault.RanNo)
		}
	}
	if credential != "" {
		header["Authorization"] = []string{credential}
	}
	return header, credential, nil
}

func (r Remote) roundTrip(ctx context.Context, q request, header http.Header) (*http.Response, error) {
	// From the moment a request has a connection it may have been written. net/http
	// asks for another only after a redirect, or when no byte of a POST left.
	var connected, dialled atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialled.Store(true); connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	sent := &http.Request{Method: q.method, URL: q.url, Host: header.Get("Host"), Header: header}
	if q.body != nil {
		sent.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(q.body)), nil }
		sent.Body, _ = sent.GetBody()
		sent.ContentLength = int64(len(q.body))
	}
	response, err := r.Client.Do(sent.WithContext(traced))
	if err == nil {
		return response, nil
	}
	_, refusedRedirect := errors.AsType[*fault.Error](err)
	switch {
	case ctx.Err() != nil && connected.Load():
		return nil, interrupted(ctx, fault.RanUnknown)
	case ctx.Err() != nil:
		return nil, interrupted(ctx, fault.RanNo)
	case connected.Load() && !refusedRedirect:
		return nil, lost("the connection to %s broke before a reply: %w", SafeURL(q.url), withoutURL(err))
	case !dialled.Load():
		return nil, fault.New(fault.Config, "cannot make a request to %s: %w", SafeURL(q.url), withoutURL(err)).
			WithHint(`check the server's "url" and "headers"`)
	}
	failure := Unreachable(q.url, err)
	if failure.Retryable {
		return nil, gone(failure)
	}
	return nil, failure
}

func succeeded(response *http.Response) bool { return response.StatusCode/100 == 2 }

func hasType(response *http.Response, mediaType string) bool {
	name, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.EqualFold(strings.TrimSpace(name), mediaType)
}
