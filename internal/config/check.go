package config

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/toolpost/toolpost/internal/loopback"
)

// check finds the first reason why a merged server cannot be used. When there
// is none it has set the server's type and keys.
func (c *Config) check(s *Server, defined bool) *flaw {
	if f := c.checkShape(s, defined); f != nil {
		return f
	}
	x := c.expander()
	if c.Workspace != "" {
		x.workspace = anyWorkspace
	}
	e := x.endpoint(s)
	s.Type = e.Type
	if f := x.flaw; f != nil && !f.outside {
		return f
	}
	if f := checkEndpoint(e, x.flaw == nil && len(x.postponed) == 0); f != nil {
		return f
	}
	if x.flaw == nil {
		c.setKeys(s, e, x.postponed)
	}
	return x.flaw
}

func (c *Config) checkShape(s *Server, defined bool) *flaw {
	switch provider := s.Auth.Provider; {
	case strings.TrimSpace(s.Name) == "" || strings.ContainsFunc(s.Name, unicode.IsControl):
		return &flaw{text: "the name is blank or holds a control character", hint: "rename it with letters, digits, - and _"}
	case !defined:
		return &flaw{text: "has no command or url, and there is no server of that name beneath it to override", hint: `give it "command" or "url", or remove it`}
	case s.Command != "" && s.URL != "":
		return &flaw{text: "has both command and url", hint: "keep command for a program, or url for a remote server"}
	case s.Type == Stdio && s.Command == "":
		return (&flaw{text: "stdio needs a command", hint: `give it "command", or with "url" leave the type out`}).at("type")
	case s.Type != Stdio && s.Type != "" && s.URL == "":
		return (&flaw{text: string(s.Type) + " needs a url", hint: `give it "url", or with "command" leave the type out`}).at("type")
	case s.Command == "" && s.URL == "":
		return &flaw{text: "its command or url is empty", hint: "name the program to start, or the address to reach"}
	case provider != "" && !c.hasProvider(provider):
		return (&flaw{text: fmt.Sprintf("there is no provider %q", provider), hint: `add it under "providers"`}).at("auth", "provider")
	case s.Auth.BearerEnv != "" && !isVariable(s.Auth.BearerEnv):
		return (&flaw{text: "must be the name of a variable", hint: "write the name alone, such as API_TOKEN"}).at("auth", "bearerEnv")
	default:
		return nil
	}
}

// checkEndpoint checks expanded values. Unless they are complete, expressions may remain.
func checkEndpoint(e *Endpoint, complete bool) *flaw {
	if e.Type == Stdio {
		if strings.TrimSpace(e.Command) == "" {
			return (&flaw{text: "is empty", hint: "name the program to start"}).at("command")
		}
		for _, name := range slices.Sorted(maps.Keys(e.Env)) {
			if name == "" || strings.Contains(name, "=") {
				return (&flaw{text: "a variable's name is empty or holds =", hint: `write it as {"NAME": "value"}`}).at("env")
			}
		}
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) {
			return (&flaw{text: "a name holds a character that HTTP does not allow", hint: `write it as {"Name": "value"}`}).at("headers")
		}
		if complete && strings.ContainsAny(e.Headers[name], "\r\n\x00") {
			return (&flaw{text: "the value holds a line break", hint: "make it one line"}).at("headers", name)
		}
	}
	return checkURL(e, complete).at("url")
}

func checkURL(e *Endpoint, complete bool) *flaw {
	address := e.URL
	if known, _, open := strings.Cut(address, "${"); open && !complete {
		// Only a host that is written out in full can be judged yet.
		_, rest, _ := strings.Cut(known, "://")
		end := strings.IndexAny(rest, "/?#")
		if end < 0 {
			return nil
		}
		address = known[:len(known)-len(rest)+end]
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return &flaw{text: "is not a full URL", hint: "write it as https://host/path"}
	}
	plain, secure := "http", "https"
	if e.Type == WebSocket {
		plain, secure = "ws", "wss"
	}
	if u.Scheme != plain && u.Scheme != secure {
		return &flaw{
			text: fmt.Sprintf("the scheme %s: does not fit the transport %s", u.Scheme, e.Type),
			hint: "use https: or http: with http and sse, and wss: or ws: with ws",
		}
	}
	if u.Scheme == plain && !e.AllowInsecure && !loopback.Is(u.Hostname()) {
		return &flaw{
			text: fmt.Sprintf("plain %s: is not encrypted, so it is used only to loopback", plain),
			hint: fmt.Sprintf(`use %s:, or set "allowInsecure": true`, secure),
		}
	}
	return nil
}

func (e *Entry) inferType(address string) Transport {
	scheme, _, _ := strings.Cut(strings.ToLower(address), "://")
	switch {
	case e.URL == "":
		return Stdio
	case scheme == "ws" || scheme == "wss":
		return WebSocket
	default:
		return HTTP
	}
}

// misfits warns of keys in a definition that its transport has no use for.
func misfits(s *Server, defined *layer) []Problem {
	keys := []string{"args", "env", "cwd", "inheritEnv"}
	if s.Type == Stdio {
		keys = []string{"headers", "caFile", "allowInsecure", "auth", "oauth"}
	}
	var problems []Problem
	for _, key := range keys {
		if v := defined.written.Get(key); v != nil && (len(v.Items) > 0 || v.Raw.Kind() == '"') {
			origin := defined.origin
			origin.Line = v.Line
			p := newProblem(origin, s.Name, fmt.Sprintf("%s: has no effect with the transport %s", key, s.Type), "remove it")
			p.Warning = true
			problems = append(problems, p)
		}
	}
	return problems
}
