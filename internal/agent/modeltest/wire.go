package modeltest

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/toolpost/toolpost/internal/rawjson"
)

func parseAnthropic(r *Request) {
	for block := range rawjson.Elements(rawjson.Get(r.Body, "system")) {
		r.System += text(block, "text")
	}
	for tool := range rawjson.Elements(rawjson.Get(r.Body, "tools")) {
		r.Tools, r.Schemas[text(tool, "name")] = append(r.Tools, text(tool, "name")), string(rawjson.Get(tool, "input_schema"))
	}
	for message := range rawjson.Elements(rawjson.Get(r.Body, "messages")) {
		role := text(message, "role")
		reply := Message{Role: role}
		for block := range rawjson.Elements(rawjson.Get(message, "content")) {
			switch kind := text(block, "type"); {
			case role == "assistant":
				reply.addAnthropic(block)
			case kind == "tool_result":
				result := Message{Role: "tool", CallID: text(block, "tool_use_id")}
				for inner := range rawjson.Elements(rawjson.Get(block, "content")) {
					result.addAnthropic(inner)
				}
				r.Messages = append(r.Messages, result)
			case kind == "text":
				r.Messages = append(r.Messages, Message{Role: role, Text: text(block, "text")})
			default:
				r.Messages[len(r.Messages)-1].addAnthropic(block)
			}
		}
		if role == "assistant" {
			r.Messages = append(r.Messages, reply)
		}
	}
}

func (m *Message) addAnthropic(block rawjson.Value) {
	switch text(block, "type") {
	case "text":
		m.Text += text(block, "text")
	case "image":
		m.Images = append(m.Images, text(block, "source", "media_type"))
	case "tool_use":
		m.Calls = append(m.Calls, Call{text(block, "id"), text(block, "name"), string(rawjson.Get(block, "input"))})
	}
}

func writeAnthropic(w http.ResponseWriter, reply Reply) {
	event := func(name, fields string) { send(w, name, `{"type":%q%s}`, name, fields) }
	index := 0
	block := func(start string, deltas ...string) {
		event("content_block_start", fmt.Sprintf(`,"index":%d,"content_block":%s`, index, start))
		for _, delta := range deltas {
			event("content_block_delta", fmt.Sprintf(`,"index":%d,"delta":%s`, index, delta))
		}
		event("content_block_stop", fmt.Sprintf(`,"index":%d`, index))
		index++
	}
	deltas := func(kind, field, whole string) (all []string) {
		for _, piece := range pieces(whole) {
			all = append(all, fmt.Sprintf(`{"type":%q,%q:%s}`, kind, field, quote(piece)))
		}
		return all
	}
	event("message_start", `,"message":{"role":"assistant","content":[],"usage":{"input_tokens":6,"cache_read_input_tokens":4}}`)
	if reply.Thinking != "" {
		block(`{"type":"thinking","thinking":""}`, append(deltas("thinking_delta", "thinking", reply.Thinking), `{"type":"signature_delta","signature":"signed"}`)...)
	}
	block(`{"type":"text","text":""}`, deltas("text_delta", "text", reply.Text)...)
	if reply.Midway != nil && !reply.Midway() {
		return
	}
	stop := "end_turn"
	for _, call := range reply.Calls {
		block(fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, call.ID, call.Name), deltas("input_json_delta", "partial_json", call.Arguments)...)
		stop = "tool_use"
	}
	if reply.TooLong {
		stop = "max_tokens"
	}
	event("message_delta", fmt.Sprintf(`,"delta":{"stop_reason":%q},"usage":{"output_tokens":2}`, stop))
	event("message_stop", "")
}

func parseOpenAI(r *Request) {
	for tool := range rawjson.Elements(rawjson.Get(r.Body, "tools")) {
		name := text(tool, "function", "name")
		r.Tools, r.Schemas[name] = append(r.Tools, name), string(rawjson.Get(tool, "function", "parameters"))
	}
	for message := range rawjson.Elements(rawjson.Get(r.Body, "messages")) {
		m := Message{Role: text(message, "role"), Text: text(message, "content"), CallID: text(message, "tool_call_id")}
		for part := range rawjson.Elements(rawjson.Get(message, "content")) {
			m.Text += text(part, "text")
			if kind, _, ok := strings.Cut(text(part, "image_url", "url"), ";base64,"); ok {
				m.Images = append(m.Images, strings.TrimPrefix(kind, "data:"))
			}
		}
		for call := range rawjson.Elements(rawjson.Get(message, "tool_calls")) {
			m.Calls = append(m.Calls, Call{text(call, "id"), text(call, "function", "name"), text(call, "function", "arguments")})
		}
		if m.Role == "system" {
			r.System = m.Text
		} else {
			r.Messages = append(r.Messages, m)
		}
	}
}

func writeOpenAI(w http.ResponseWriter, reply Reply) {
	delta := func(format string, args ...any) {
		send(w, "", `{"choices":[{"index":0,"delta":%s}]}`, fmt.Sprintf(format, args...))
	}
	for _, piece := range pieces(reply.Text) {
		delta(`{"content":%s}`, quote(piece))
	}
	if reply.Midway != nil && !reply.Midway() {
		return
	}
	stop := "stop"
	for i, call := range reply.Calls {
		delta(`{"tool_calls":[{"index":%d,"id":%q,"type":"function","function":{"name":%q,"arguments":""}}]}`, i, call.ID, call.Name)
		for _, piece := range pieces(call.Arguments) {
			delta(`{"tool_calls":[{"index":%d,"function":{"arguments":%s}}]}`, i, quote(piece))
		}
		stop = "tool_calls"
	}
	if reply.TooLong {
		stop = "length"
	}
	send(w, "", `{"choices":[{"index":0,"delta":{},"finish_reason":%q}]}`, stop)
	send(w, "", `{"choices":[],"usage":{"prompt_tokens":10,"prompt_tokens_details":{"cached_tokens":4},"completion_tokens":2}}`)
	send(w, "", "[DONE]")
}
