package httpgate

import (
	"net/http"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// reason is why a request was refused, as the metrics count it.
type reason int

const (
	badHost reason = iota
	badOrigin
	badToken
	badRequest
	noSession
	pastLimit
	ownUpstream
	unavailable
)

var reasonNames = [...]string{"host", "origin", "token", "request", "session", "limit", "loop", "unavailable"}

// refusal is the answer to a request that reached no conversation, so nothing of it ran.
type refusal struct {
	status int
	reason reason
	err    *jsonrpc.Error
	id     rawjson.Value // of the request, once that is known
	header http.Header
}

func refuse(status int, why reason, failure *fault.Error) *refusal {
	return &refusal{status: status, reason: why, err: protocol.WrapFault(jsonrpc.CodeInvalidRequest, failure.WithRan(fault.RanNo))}
}

func malformed(err *jsonrpc.Error) *refusal {
	return &refusal{status: http.StatusBadRequest, reason: badRequest, err: err}
}

func unauthorized(challenge, message string) *refusal {
	no := refuse(http.StatusUnauthorized, badToken, fault.New(fault.SignInRequired, "%s", message).
		WithHint("make one with `toolpost token create NAME` on the gateway's machine, and send it as `Authorization: Bearer TOKEN`"))
	no.header = http.Header{"Www-Authenticate": {challenge}}
	return no
}

func invalidToken() *refusal {
	return unauthorized(`Bearer realm="toolpost", error="invalid_token"`, "the token is unknown or has been revoked")
}

func notAllowed() *refusal {
	no := refuse(http.StatusMethodNotAllowed, badRequest, fault.New(fault.Usage, "send MCP messages by POST; GET and DELETE need an %s", protocol.HeaderSession))
	no.header = http.Header{"Allow": {"POST, GET, DELETE"}}
	return no
}

func tooMany(limit int64, what string) *refusal {
	no := refuse(http.StatusTooManyRequests, pastLimit, fault.New(fault.Limit, "this token is at the limit of %d %s", limit, what).WithRetry(true))
	no.header = http.Header{"Retry-After": {"1"}}
	return no
}

func shuttingDown() *refusal {
	return refuse(http.StatusServiceUnavailable, unavailable, fault.New(fault.Unavailable, "the gateway is shutting down"))
}

func (no *refusal) write(w http.ResponseWriter) {
	for name, values := range no.header {
		w.Header()[name] = values
	}
	writeJSON(w, no.status, &jsonrpc.Message{ID: no.id, Error: no.err})
}
