package config

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
)

// Keys returns the keys of a server's entry.
func Keys() []string { return slices.Clone(keysOf(reflect.TypeFor[Entry]())) }

// knownKeys caches keysOf, as reading tags would be a fifth of a load.
var knownKeys sync.Map

// keysOf returns the keys of a struct's fields, in order. The list is shared.
func keysOf(structure reflect.Type) []string {
	if keys, ok := knownKeys.Load(structure); ok {
		return keys.([]string)
	}
	var keys []string
	for field := range structure.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		keys = append(keys, key)
	}
	knownKeys.Store(structure, keys)
	return keys
}

// fieldOf returns the field of a struct that a key names, or the zero Value.
func fieldOf(structure reflect.Value, key string) reflect.Value {
	if i := slices.Index(keysOf(structure.Type()), key); i >= 0 {
		return structure.Field(i)
	}
	return reflect.Value{}
}

// Keywords returns the words that a key takes, or nil when it takes any text.
func Keywords(key string) []string {
	switch key {
	case "type":
		return []string{"stdio", "http", "sse", "ws"}
	case "permission":
		return []string{"auto", "allow", "ask", "deny"}
	case "elicitation":
		return []string{"ask", "allow", "deny"}
	case "exposure":
		return []string{"auto", "direct", "deferred", "codemode", "hidden"}
	case "share":
		return []string{"session", "project", "user"}
	case "kind":
		return []string{"none", "bearer", "oauth"}
	case "grant":
		return []string{"authorization_code", "client_credentials"}
	case "protocolVersion":
		return protocol.Versions
	case "api":
		return []string{"anthropic", "openai"}
	case "backend":
		return []string{"searxng", "brave", "mcp"}
	default:
		return nil
	}
}

// keyword returns the one of words that typed spells.
func keyword(typed string, words []string) (string, bool) {
	word := strings.ToLower(strings.TrimSpace(typed))
	switch word {
	case "streamable-http", "streamable_http", "streamablehttp":
		word = string(HTTP)
	case "websocket":
		word = string(WebSocket)
	}
	return word, slices.Contains(words, word)
}

// likelyKey returns the key that an unknown one stands for, or "".
func likelyKey(typed string, known []string) string {
	elsewhere := map[string]string{ // as other programs spell them
		"servers": "mcpServers", "mcp": "mcpServers", "policies": "policy", "permissions": "policy",
		"environment": "env", "envs": "env", "cmd": "command", "arguments": "args", "transport": "type",
		"serverUrl": "url", "httpUrl": "url", "uri": "url", "timeout": "timeoutMs", "disabled": "enabled",
		"alwaysAllow": "autoApprove", "includeTools": "enabledTools", "excludeTools": "disabledTools",
	}
	if slices.Contains(known, elsewhere[typed]) {
		return elsewhere[typed]
	}
	if near := fault.Nearest(typed, known); len(near) > 0 {
		return near[0]
	}
	return ""
}

func unknownKeyHint(typed string, known []string) string {
	switch likely := likelyKey(typed, known); {
	case likely == "":
		return "remove it; the keys here are " + strings.Join(known, ", ")
	case typed == "disabled":
		return `write "enabled": false to turn it off`
	default:
		return `did you mean "` + likely + `"?`
	}
}
