package authtest

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type message struct {
	ID     jsontext.Value `json:"id"`
	Method string         `json:"method"`
	Params struct {
		Name string `json:"name"`
	} `json:"params"`
}

func (s *Server) resource() string {
	if s.options.BareResource {
		return s.origin
	}
	return s.URL
}

func (s *Server) resourceMetadataPath() string {
	if s.options.BareChallenge {
		return "/.well-known/oauth-protected-resource"
	}
	return "/.well-known/oauth-protected-resource/mcp"
}

func (s *Server) serveResourceMetadata(w http.ResponseWriter, _ *http.Request) {
	s.publish(w, map[string]any{"resource": s.resource(), "authorization_servers": []string{s.Issuer}})
}

func (s *Server) protect(w http.ResponseWriter, r *http.Request) {
	sent, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if sent != "" && sent == s.options.Token {
		s.options.MCP.ServeHTTP(w, r)
		return
	}
	var held *token
	s.change(func() { held = s.access[sent] })
	needed := s.options.ToolScopes[peek(r).Params.Name]
	switch {
	case held == nil || time.Now().After(held.expiry):
		s.challenge(w, http.StatusUnauthorized, "invalid_token", s.options.Scope)
	case needed != "" && !slices.Contains(strings.Fields(held.scope), needed):
		s.challenge(w, http.StatusForbidden, "insufficient_scope", needed)
	default:
		s.options.MCP.ServeHTTP(w, r)
	}
}

func (s *Server) challenge(w http.ResponseWriter, status int, problem, scope string) {
	header := fmt.Sprintf("Bearer error=%q", problem)
	if scope != "" {
		header += fmt.Sprintf(", scope=%q", scope)
	}
	if !s.options.BareChallenge {
		header += fmt.Sprintf(", resource_metadata=%q", s.origin+s.resourceMetadataPath())
	}
	w.Header().Set("WWW-Authenticate", header)
	w.WriteHeader(status)
}

// peek decodes a request's message and leaves the body to be read again.
func peek(r *http.Request) (m message) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	_ = json.Unmarshal(body, &m)
	return m
}

// serveTools is a small MCP server of revision 2025-11-25, without sessions.
func serveTools(w http.ResponseWriter, r *http.Request) {
	m := peek(r)
	outcome := `"error":{"code":-32601,"message":"method not found"}`
	switch {
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
		return
	case m.Method == "initialize":
		outcome = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"authtest","version":"1"}}`
	case m.Method == "ping":
		outcome = `"result":{}`
	case m.Method == "tools/list":
		outcome = `"result":{"tools":[{"name":"read","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}},{"name":"write","inputSchema":{"type":"object"}}]}`
	case m.Method == "tools/call":
		outcome = fmt.Sprintf(`"result":{"content":[{"type":"text","text":%q}]}`, m.Params.Name+" done")
	}
	reply(w, http.StatusOK, jsontext.Value(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,%s}`, m.ID, outcome)))
}
