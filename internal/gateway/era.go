package gateway

import (
	"bytes"
	"crypto/rand"

	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/version"
)

// inEra makes the changes to a result that the client's era needs, and no others.
func (r *request) inEra(result rawjson.Value) rawjson.Value {
	switch {
	case r.modern:
		return r.modernResult(result)
	case r.method == protocol.CallTool && r.conn.session.Options().Route == policy.Host && !r.conn.session.Options().Lent:
		return legacyToolResult(result)
	default:
		return result
	}
}

func (r *request) modernResult(result rawjson.Value) rawjson.Value {
	cacheable := false
	switch r.method {
	case protocol.Discover, protocol.ListTools, protocol.ListPrompts, protocol.ListResources, protocol.ListTemplates, protocol.ReadResource:
		cacheable = true
	}
	var out rawjson.Object
	var resultType, lifetime, meta rawjson.Value
	for name, value := range rawjson.Members(result) {
		switch string(name) {
		case "resultType":
			resultType = value
		case "ttlMs":
			lifetime = value
		case "cacheScope":
			if cacheable {
				continue
			}
		case "_meta":
			meta, value = value, r.conn.withServerInfo(value)
		}
		out.Add(string(name), value)
	}
	if resultType == nil {
		out.Add("resultType", rawjson.String("complete"))
	}
	if cacheable && rawjson.Text(resultType) != protocol.InputRequired {
		if lifetime == nil {
			out.Add("ttlMs", rawjson.Int(0))
		}
		out.Add("cacheScope", rawjson.String("private")) // what a client gets depends on its token and the policy
	}
	if meta == nil {
		out.Add("_meta", r.conn.withServerInfo(nil))
	}
	return out.Value()
}

func (c *Conn) withServerInfo(meta rawjson.Value) rawjson.Value {
	if rawjson.Get(meta, protocol.MetaServerInfo) != nil {
		return meta
	}
	return rawjson.Set(meta, protocol.MetaServerInfo, version.Implementation())
}

// legacyToolResult wraps a structuredContent that is not an object, which only the modern era allows.
func legacyToolResult(result rawjson.Value) rawjson.Value {
	if !bytes.Contains(result, []byte("Type")) { // a quick no for most large results
		return result
	}
	structured := rawjson.Get(result, "structuredContent")
	if structured == nil || structured.Kind() == '{' || rawjson.Get(result, "resultType") == nil {
		return result
	}
	return rawjson.Set(result, "structuredContent", new(rawjson.Object).Add("result", structured).Value())
}

// legacyTool drops an output schema that is not an object's, for which a legacy client rejects the whole list.
func legacyTool(definition rawjson.Value) rawjson.Value {
	if !bytes.Contains(definition, []byte("outputSchema")) {
		return definition
	}
	if output := rawjson.Get(definition, "outputSchema"); output != nil && rawjson.Text(rawjson.Get(output, "type")) != "object" {
		return rawjson.Set(definition, "outputSchema", nil)
	}
	return definition
}

// legacyInput gives a URL elicitation the id that the legacy era requires.
func legacyInput(input protocol.Input) rawjson.Value {
	if rawjson.Text(rawjson.Get(input.Params, "mode")) == "url" && rawjson.Get(input.Params, "elicitationId") == nil {
		return rawjson.Set(input.Params, "elicitationId", rawjson.String(rand.Text()))
	}
	return input.Params
}
