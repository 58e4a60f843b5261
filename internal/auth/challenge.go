package auth

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/home"
)

const (
	challengeFolder  = "challenges"
	challengeVersion = 1
)

// challenge is what a server has asked for. It is kept in the state folder,
// because the login usually happens in another process than the refusal.
type challenge struct {
	Version          int      `json:"version"`
	ResourceMetadata string   `json:"resourceMetadata,omitzero"`
	Scopes           []string `json:"scopes,omitzero"`
	StepUp           []string `json:"stepUp,omitzero"` // named by 403s since the last login
}

// bearerChallenge is the Bearer part of a response's WWW-Authenticate headers.
type bearerChallenge struct {
	challenge
	isBearer             bool
	problem, description string
}

// parseChallenge reads the grammar of RFC 9110, section 11.6.1. It also takes
// unquoted URLs and missing commas, which servers do send.
func parseChallenge(header http.Header) bearerChallenge {
	var c bearerChallenge
	inBearer := false
	rest := strings.Join(header.Values("WWW-Authenticate"), ",")
	for {
		if rest = strings.TrimLeft(rest, " \t,="); rest == "" {
			return c
		}
		var name, value string
		name, rest = cutAtAny(rest, " \t,=")
		after, isParameter := strings.CutPrefix(strings.TrimLeft(rest, " \t"), "=")
		if !isParameter {
			inBearer = strings.EqualFold(name, "Bearer")
			c.isBearer = c.isBearer || inBearer
			continue
		}
		if value, rest = cutValue(strings.TrimLeft(after, " \t")); inBearer {
			c.set(name, value)
		}
	}
}

func (c *bearerChallenge) set(name, value string) {
	switch strings.ToLower(name) {
	case "resource_metadata":
		c.ResourceMetadata = value
	case "scope":
		c.Scopes = strings.Fields(value)
	case "error":
		c.problem = value
	case "error_description":
		c.description = value
	}
}

func cutAtAny(text, stops string) (before, rest string) {
	if i := strings.IndexAny(text, stops); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

func cutValue(text string) (value, rest string) {
	if !strings.HasPrefix(text, `"`) {
		return cutAtAny(text, " \t,")
	}
	var unquoted []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(unquoted), text[i+1:]
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		unquoted = append(unquoted, text[i])
	}
	return string(unquoted), ""
}

func (m *Manager) challengeFile(e *config.Endpoint) string {
	return m.dirs.In(challengeFolder, accountKey(e)+".json")
}

func (m *Manager) recall(e *config.Endpoint) (c challenge, found bool) {
	data, err := home.Read(m.challengeFile(e))
	if err != nil || json.Unmarshal(data, &c) != nil || c.Version != challengeVersion {
		return challenge{}, false
	}
	return c, true
}

// remember is best effort: the refusal that prompted it is the error to report,
// and a login can ask the server again.
func (m *Manager) remember(ctx context.Context, e *config.Endpoint, change func(*challenge)) {
	_ = m.dirs.Update(ctx, m.challengeFile(e), 0o600, func(old []byte) ([]byte, error) {
		var c challenge
		_ = json.Unmarshal(old, &c)
		if c.Version > challengeVersion {
			return nil, errors.ErrUnsupported
		}
		change(&c)
		c.Version = challengeVersion
		if m.redactor.String(c.ResourceMetadata) != c.ResourceMetadata {
			c.ResourceMetadata = "" // it repeats a key from the server's URL
		}
		return json.Marshal(c)
	})
}

// findChallenge returns the given challenge, else the remembered one, else the
// server's answer to an anonymous request. Discovery can do without any.
func (a *authorizer) findChallenge(ctx context.Context, given *challenge) challenge {
	if given != nil {
		return *given
	}
	remembered, _ := a.recall(a.Endpoint)
	if remembered.ResourceMetadata != "" || remembered.Scopes != nil {
		return remembered
	}
	// Some servers let anyone initialize, and a list opens no session.
	method, body := http.MethodPost, `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`
	if a.Endpoint.Type == config.SSE || a.Endpoint.Type == config.WebSocket {
		method, body = http.MethodGet, ""
	}
	g := a.guard()
	request, err := http.NewRequestWithContext(ctx, method, g.server.String(), strings.NewReader(body))
	if err != nil {
		return remembered
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := g.client().Do(request)
	if err != nil {
		return remembered
	}
	defer response.Body.Close()
	asked := parseChallenge(response.Header).challenge
	asked.StepUp = remembered.StepUp
	return asked
}
