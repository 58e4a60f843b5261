package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/secret"
)

// ErrLegacySSE is wrapped by a Send error when a POST was answered with an
// endpoint event, which means that the URL is for [DialSSE].
var ErrLegacySSE = errors.New("the server speaks the legacy HTTP+SSE transport")

// StatusError is wrapped by the error for an HTTP reply that is not a success.
type StatusError struct{ Code int }

func (e *StatusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.Code, http.StatusText(e.Code)))
}

// SafeURL shows u without its user, password, query values and fragment, and without a key in its path.
func SafeURL(u *url.URL) string {
	safe := secret.MaskURL((&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String())
	if u.RawQuery == "" {
		return safe
	}
	pairs := strings.Split(u.RawQuery, "&")
	for i, pair := range pairs {
		pairs[i] = pair[:strings.IndexByte(pair, '=')+1] + "***"
	}
	return safe + "?" + strings.Join(pairs, "&")
}

// Unreachable explains an error from a [NewClient] client that got no reply from target.
func Unreachable(target *url.URL, err error) *fault.Error {
	err = withoutURL(err)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	failure := fault.New(fault.Unavailable, "cannot reach %s: %w", SafeURL(target), err)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return failure.WithRetry(false).
			WithHint(`if the certificate comes from a private CA, set the server's "caFile" to that CA's PEM file`)
	}
	return failure.WithHint(`check that the server is running, and its "url" and any proxy variables`)
}

// withoutURL drops the wrapper in which net/url and net/http quote a whole URL.
func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		return wrapper.Err
	}
	return err
}

// goneError adds ErrGone to an error's chain and nothing to its text.
type goneError struct{ error }

func (e goneError) Unwrap() []error { return []error{e.error, ErrGone} }

// gone is the error for a message that did not run on a connection that is finished.
func gone(cause error) *fault.Error {
	hint := "try again"
	if known, ok := errors.AsType[*fault.Error](cause); ok {
		hint = known.Hint
	}
	return fault.New(fault.Unavailable, "%w", goneError{cause}).WithHint("%s", hint)
}

var errClosed = errors.New("the connection is closed")

// lost is the error for a message that may have run.
func lost(format string, args ...any) *fault.Error {
	return fault.New(fault.ConnectionLost, format, args...).
		WithHint("a call in flight may have run: check before repeating it, and see the server's log with `toolpost logs NAME`")
}

// interrupted is the error for a message whose context has ended.
func interrupted(ctx context.Context, ran fault.Ran) *fault.Error {
	cause := context.Cause(ctx)
	switch {
	case !errors.Is(cause, errClosed):
		return fault.From(cause).WithRan(ran)
	case ran == fault.RanNo:
		return gone(cause)
	default:
		return lost("%w", cause)
	}
}
