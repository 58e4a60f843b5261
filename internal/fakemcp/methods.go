package fakemcp

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	serverInfo   = `{"name":"fakemcp","version":"1"}`
	capabilities = `{"tools":{"listChanged":true},"prompts":{},"resources":{"subscribe":true},"logging":{},"completions":{}}`
	resources    = `[{"uri":"fake://text","name":"text","mimeType":"text/plain"},{"uri":"fake://blob","name":"blob","mimeType":"application/octet-stream"}]`
	templates    = `[{"uriTemplate":"fake://notes/{id}","name":"note","mimeType":"text/plain"}]`
	prompts      = `[{"name":"greet","description":"Greets someone","arguments":[{"name":"name","required":true}]}]`
)

// answer refuses a request of the wrong era, and adds what a modern result needs.
func (r *request) answer() (rawjson.Value, *jsonrpc.Error) {
	s := r.session.server
	switch {
	case s.era == "modern" && !r.modern:
		err := jsonrpc.Errorf(protocol.CodeUnsupportedVersion, "Unsupported protocol version")
		err.Data = jsonf(`{"supported":[%s],"requested":%s}`, protocol.Modern, rawjson.Text(r.param("protocolVersion")))
		return nil, err
	case s.era == "legacy" && r.modern:
		switch s.unknown {
		case "silence":
			r.session.hung.Store(true)
			r.wait()
		case "exit":
			r.session.end(errCut)
		}
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Received a request before initialization")
	}
	result, err := r.dispatch()
	if err == nil && r.modern && rawjson.Get(result, "resultType") == nil {
		result = rawjson.Set(result, "resultType", rawjson.String("complete"))
		if strings.HasSuffix(r.Method, "/list") || r.Method == protocol.ReadResource || r.Method == protocol.Discover {
			result = rawjson.Set(rawjson.Set(result, "ttlMs", rawjson.Int(0)), "cacheScope", rawjson.String("private"))
		}
	}
	return result, err
}

func (r *request) dispatch() (rawjson.Value, *jsonrpc.Error) {
	uri := rawjson.Text(r.param("uri"))
	switch r.Method {
	case protocol.Initialize, protocol.Discover:
		return r.handshake(), nil
	case protocol.CallTool:
		return r.call()
	case protocol.ListTools:
		return r.listTools()
	case protocol.ListPrompts:
		return r.page(protocol.Prompts, elements(prompts)), nil
	case protocol.ListResources:
		return r.page(protocol.Resources, elements(resources)), nil
	case protocol.ListTemplates:
		return r.page(protocol.Templates, elements(templates)), nil
	case protocol.ReadResource:
		return r.read(uri)
	case protocol.GetPrompt:
		return jsonf(`{"messages":[{"role":"user","content":{"type":"text","text":%s}}]}`, "Hello, "+rawjson.Text(r.param("arguments", "name"))), nil
	case protocol.Complete:
		return jsonf(`{"completion":{"values":[%s]}}`, rawjson.Text(r.param("argument", "value"))+"-completed"), nil
	case protocol.Listen:
		r.notifyListener(protocol.ListenAcknowledged, object("notifications", r.param("notifications")))
		r.wait()
	case protocol.Subscribe:
		r.session.watched.Store(uri, true)
	case protocol.Unsubscribe:
		r.session.watched.Delete(uri)
	case protocol.Ping, protocol.SetLogLevel:
	default:
		return nil, jsonrpc.MethodNotFound(r.Method)
	}
	return nil, nil
}

func (r *request) handshake() rawjson.Value {
	s := r.session.server
	if s.startDelay > 0 {
		r.pause(s.startDelay)
	}
	result := new(rawjson.Object).Add("capabilities", rawjson.Value(capabilities))
	if s.instructions != "" {
		result.Add("instructions", rawjson.String(s.instructions))
	}
	if r.modern {
		return result.Add("supportedVersions", jsonf("[%s]", protocol.Modern)).
			Add("_meta", object(protocol.MetaServerInfo, rawjson.Value(serverInfo))).Value()
	}
	r.session.watched.Store("", true)
	version := rawjson.Text(r.param("protocolVersion"))
	if !protocol.IsLegacy(version) {
		version = protocol.LatestLegacy
	}
	return result.Add("protocolVersion", rawjson.String(cmp.Or(s.version, version))).Add("serverInfo", rawjson.Value(serverInfo)).Value()
}

func (r *request) listTools() (rawjson.Value, *jsonrpc.Error) {
	s := r.session.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInternal, "the list is broken")
	}
	return r.page(protocol.Tools, s.tools), nil
}

func (r *request) page(listing protocol.Listing, items []rawjson.Value) rawjson.Value {
	size := r.session.server.pageSize
	if size == 0 {
		return object(listing.Member, rawjson.Array(items))
	}
	from, _ := strconv.Atoi(rawjson.Text(r.param("cursor")))
	to, next := min(from+size, len(items)), rawjson.Value("null")
	if to < len(items) {
		next = rawjson.String(strconv.Itoa(to))
	}
	return new(rawjson.Object).Add(listing.Member, rawjson.Array(items[min(from, to):to])).Add("nextCursor", next).Value()
}

func (r *request) read(uri string) (rawjson.Value, *jsonrpc.Error) {
	const text = `{"contents":[{"uri":%s,"mimeType":"text/plain","text":%s}]}`
	switch id, isNote := strings.CutPrefix(uri, "fake://notes/"); {
	case isNote:
		return jsonf(text, uri, "note "+id), nil
	case uri == "fake://text":
		return jsonf(text, uri, "hello"), nil
	case uri == "fake://blob":
		return jsonf(`{"contents":[{"uri":%s,"mimeType":"application/octet-stream","blob":"AAECAw=="}]}`, uri), nil
	case r.modern:
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "Resource not found")
	default:
		return nil, jsonrpc.Errorf(protocol.CodeLegacyNoResource, "Resource not found")
	}
}

// pause reports whether the request is still wanted after d.
func (r *request) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-r.ctx.Done():
		r.abandoned.Store(true)
		return false
	}
}

// wait holds the request until it is cancelled, and leaves it unanswered.
func (r *request) wait() {
	<-r.ctx.Done()
	r.abandoned.Store(true)
}

func elements(array string) []rawjson.Value {
	return slices.Collect(rawjson.Elements(rawjson.Value(array)))
}

// jsonf puts a JSON string in place of each %s.
func jsonf(format string, texts ...string) rawjson.Value {
	quoted := make([]any, len(texts))
	for i, text := range texts {
		quoted[i] = string(rawjson.String(text))
	}
	return fmt.Appendf(nil, format, quoted...)
}
