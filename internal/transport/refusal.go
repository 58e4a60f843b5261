package transport

import (
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
)

const (
	maxRefusalBody  = 1 << 20
	refusalPatience = 2 * time.Second // the status has said enough to give up on a body that stalls
	maxExcerpt      = 300
	shortestSecret  = 6
)

// refusal is an HTTP reply that is not a success.
type refusal struct {
	code   int
	url    string
	answer *jsonrpc.Error // when the body is a JSON-RPC error
	reason string         // the server's words, fit to show
}

// readRefusal closes the response's body.
func (r Remote) readRefusal(response *http.Response) refusal {
	defer response.Body.Close()
	stalled := time.AfterFunc(refusalPatience, func() { _ = response.Body.Close() })
	defer stalled.Stop()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusalBody))

	f := refusal{code: response.StatusCode, url: SafeURL(response.Request.URL)}
	if messages, _ := jsonrpc.Parse(body); len(messages) == 1 && messages[0].Error != nil {
		f.answer = messages[0].Error
		f.reason = r.excerpt(f.answer.Error(), response.Request)
	} else if !hasType(response, "text/html") {
		f.reason = r.excerpt(string(body), response.Request)
	}
	return f
}

// excerpt shortens a server's words, and hides any credential of the request that they echo.
func (r Remote) excerpt(text string, sent *http.Request) string {
	password, _ := sent.URL.User.Password()
	secrets := append(strings.Fields(sent.Header.Get("Authorization")), password)
	for _, value := range r.Headers {
		secrets = append(secrets, strings.Fields(value)...)
	}
	for pair := range strings.SplitSeq(sent.URL.RawQuery, "&") {
		secrets = append(secrets, pair[strings.IndexByte(pair, '=')+1:])
	}
	for _, values := range sent.URL.Query() {
		secrets = append(secrets, values...)
	}
	for _, secret := range secrets {
		if len(secret) >= shortestSecret && secret != "Bearer" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	if len(text) > maxExcerpt {
		text = text[:maxExcerpt] + "…"
	}
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "")), " ")
}

func (f refusal) failure() *fault.Error {
	describe := func(code fault.Code) *fault.Error {
		if f.reason == "" {
			return fault.New(code, "%s answered %w", f.url, &StatusError{Code: f.code})
		}
		return fault.New(code, "%s answered %w: %s", f.url, &StatusError{Code: f.code}, f.reason)
	}
	switch {
	case f.code == http.StatusUnauthorized:
		return describe(fault.SignInRequired).WithHint("sign in with `toolpost login NAME`, or correct the server's credential")
	case f.code == http.StatusForbidden:
		return describe(fault.SignInRequired).WithHint("check that the credential grants this, or sign in again with `toolpost login NAME`")
	case f.code == http.StatusTooManyRequests || f.code == http.StatusRequestTimeout:
		return describe(fault.Unavailable).WithHint("wait, then try again")
	case f.code >= http.StatusInternalServerError:
		return describe(fault.ConnectionLost).WithHint("the server or a proxy before it failed; a call may have run, so check before repeating it")
	default:
		return describe(fault.Unavailable).WithHint(`check the server's "url", "type" and "headers"`).WithRetry(false)
	}
}

// settle makes a JSON-RPC error in the body the response to m, whatever id the
// server gave it, and otherwise returns the failure.
func (f refusal) settle(m *jsonrpc.Message, to Receiver) error {
	if f.answer == nil || !m.IsRequest() {
		return f.failure()
	}
	to.Receive(&jsonrpc.Message{ID: m.ID, Error: f.answer}, m.ID)
	return nil
}

// expired reports whether a reply within a session says that the session is unknown.
func (f refusal) expired() bool {
	return f.code == http.StatusNotFound && (f.answer == nil || f.answer.Code != jsonrpc.CodeMethodNotFound)
}
