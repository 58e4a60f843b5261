package engine

import (
	"errors"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
)

// teach tells the redactor of the credentials in a session's config and environment.
// One server can read another's key from a file, so those of idle servers count too.
func (s *Session) teach(set *settings) {
	set.taught.Do(func() {
		e, cfg := s.engine, set.config
		_ = e.Secrets.Teach(e.Redactor) // a locked store fails only the servers that need it
		e.Redactor.AddNamed(cfg.Source.Env)
		for _, server := range cfg.Servers {
			if server.URL != "" || len(server.Env) > 0 || strings.Contains(strings.Join(server.Args, " "), "://") {
				e.learn(cfg.Preview(server), isExpression)
			}
		}
		for _, provider := range cfg.Providers {
			e.learnLiteral(provider.APIKey)
		}
		e.learnLiteral(cfg.Web.Search.APIKey)
	})
}

// learn masks an endpoint's credentials, apart from values that are still unevaluated.
func (e *Engine) learn(endpoint *config.Endpoint, unevaluated func(string) bool) {
	evaluated := func(values map[string]string) map[string]string {
		kept := make(map[string]string, len(values))
		for name, value := range values {
			if !unevaluated(value) {
				kept[name] = value
			}
		}
		return kept
	}
	if endpoint.Type == config.Stdio {
		e.Redactor.AddNamed(evaluated(endpoint.Env))
	}
	e.Redactor.AddNamed(evaluated(endpoint.Headers))
	for _, address := range append([]string{endpoint.URL}, endpoint.Args...) {
		if strings.Contains(address, "://") && !unevaluated(address) {
			e.Redactor.AddURL(address)
		}
	}
	if !unevaluated(endpoint.OAuth.ClientSecret) {
		e.Redactor.Add(endpoint.OAuth.ClientSecret)
	}
	if name := endpoint.Auth.BearerEnv; name != "" {
		e.Redactor.Add(endpoint.Env.Get(name))
	}
}

func (e *Engine) learnLiteral(credential string) {
	if !isExpression(credential) {
		e.Redactor.Add(credential)
	}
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
