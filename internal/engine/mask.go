package engine

import (
	"errors"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
)

// teach tells the redactor of the stored credentials, and of those in a session's config and environment.
func (s *Session) teach(set *settings) {
	set.taught.Do(func() {
		e := s.engine
		_ = e.Secrets.Teach(e.Redactor) // a locked store fails only the servers that need it
		set.config.Teach(e.Redactor)
	})
}

// isExpression reports whether text says where a value comes from, which is no secret.
func isExpression(text string) bool {
	start := strings.Index(text, "${")
	return start >= 0 && strings.Contains(text[start:], "}")
}

// masked returns err without credentials. A server's own error, which a gateway
// passes on, is masked in place.
func (e *Engine) masked(err error) *fault.Error {
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok {
		if message, data := e.Redactor.String(rpc.Message), e.Redactor.JSON(rpc.Data); message != rpc.Message || string(data) != string(rpc.Data) {
			rpc.Message, rpc.Data = message, data
		}
	}
	failure := fault.From(err)
	failure.Message, failure.Hint = e.Redactor.String(failure.Message), e.Redactor.String(failure.Hint)
	return failure
}

// Masked returns err without the credentials that the engine knows, or nil for nil.
func (e *Engine) Masked(err error) error {
	if err == nil {
		return nil
	}
	return e.masked(err)
}
