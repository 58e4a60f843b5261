package model

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const maxOutputTokens = 32_000

type anthropicMessages struct {
	target  Target
	service anthropic.MessageService
}

func newAnthropic(target Target, client *http.Client) *anthropicMessages {
	options := []option.RequestOption{
		option.WithBaseURL(strings.TrimSuffix(strings.TrimSuffix(target.BaseURL, "/"), "/v1")), // the SDK adds /v1
		option.WithHTTPClient(client),
		option.WithoutOpenTelemetry(),
		option.WithOpenTelemetryPropagation(false),
	}
	if target.APIKey != "" {
		options = append(options, option.WithAPIKey(target.APIKey))
	}
	return &anthropicMessages{target, anthropic.MessageService{Options: options}}
}

func (a *anthropicMessages) stream(ctx context.Context, request Request, received func(int, string)) (Reply, error) {
	stream := a.service.NewStreaming(ctx, a.params(request))
	defer stream.Close()
	var reply Reply
	var usage anthropic.Usage
	var blocks []*anthropicBlock
	byIndex := map[int64]*anthropicBlock{}
	for stream.Next() {
		event := stream.Current()
		delta := event.Delta.Text + event.Delta.PartialJSON + event.Delta.Thinking
		received(len(delta)+len(event.ContentBlock.RawJSON()), event.ContentBlock.Text+event.Delta.Text)
		switch block := byIndex[event.Index]; {
		case event.Type == "message_start":
			usage = event.Message.Usage
		case event.Type == "content_block_start":
			byIndex[event.Index] = &anthropicBlock{start: rawjson.Value(event.ContentBlock.RawJSON())}
			blocks = append(blocks, byIndex[event.Index])
		case event.Type == "content_block_delta" && block != nil:
			block.body.WriteString(delta)
			block.signature += event.Delta.Signature
		case event.Type == "message_delta":
			// Its counts are totals, and those that it leaves out stay as they were.
			cached := cmp.Or(event.Usage.CacheReadInputTokens, usage.CacheReadInputTokens)
			fresh := cmp.Or(event.Usage.InputTokens, usage.InputTokens) + cmp.Or(event.Usage.CacheCreationInputTokens, usage.CacheCreationInputTokens)
			reply.Stop, reply.Usage = anthropicStop(event.Delta.StopReason), convo.Usage{Input: fresh + cached, Cached: cached, Output: event.Usage.OutputTokens}
		}
	}
	if refused, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		return reply, &refusal{status: refused.StatusCode, body: refused.RawJSON()}
	}
	reply.Calls, reply.Native = finishBlocks(blocks)
	return reply, stream.Err()
}

// anthropicBlock is a content block as it arrives. The SDK's accumulator is not
// used because it turns malformed arguments into {}, which would then be run.
type anthropicBlock struct {
	start     rawjson.Value
	body      strings.Builder
	signature string
}

func finishBlocks(blocks []*anthropicBlock) (calls []convo.ToolCall, native rawjson.Value) {
	var content []rawjson.Value
	var reasoned bool
	for _, block := range blocks {
		whole := block.start
		field := func(name string) string { return rawjson.Text(rawjson.Get(block.start, name)) }
		switch field("type") {
		case "text":
			text := field("text") + block.body.String()
			if strings.TrimSpace(text) == "" {
				continue
			}
			whole = rawjson.Set(whole, "text", rawjson.String(text))
		case "tool_use":
			call := newCall(field("id"), field("name"), cmp.Or(block.body.String(), string(rawjson.Get(whole, "input"))))
			calls, whole = append(calls, call), rawjson.Set(whole, "input", call.Arguments)
		case "thinking":
			whole = rawjson.Set(whole, "thinking", rawjson.String(field("thinking")+block.body.String()))
			whole, reasoned = rawjson.Set(whole, "signature", rawjson.String(field("signature")+block.signature)), true
		case "redacted_thinking":
			reasoned = true
		}
		content = append(content, whole)
	}
	if reasoned {
		native = rawjson.Array(content)
	}
	return calls, native
}

func anthropicStop(reason anthropic.StopReason) convo.StopReason {
	switch reason {
	case anthropic.StopReasonMaxTokens, anthropic.StopReasonModelContextWindowExceeded:
		return convo.MaxTokens
	case anthropic.StopReasonRefusal:
		return convo.Refusal
	default:
		return convo.EndTurn
	}
}

func (a *anthropicMessages) params(request Request) anthropic.MessageNewParams {
	cache := anthropic.NewCacheControlEphemeralParam()
	params := anthropic.MessageNewParams{
		Model:     a.target.Name,
		MaxTokens: int64(min(maxOutputTokens, a.target.Window/5)),
		// One mark keeps the tools and instructions when the window moves; the other follows the last message.
		System:       []anthropic.TextBlockParam{{Text: request.System, CacheControl: cache}},
		CacheControl: cache,
	}
	for _, tool := range request.Tools {
		declared := anthropic.ToolParam{Name: tool.Name}
		param.SetJSON(tool.Schema, &declared.InputSchema)
		if tool.Description != "" {
			declared.Description = anthropic.String(tool.Description)
		}
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &declared})
	}
	// The API wants all the results of a reply's calls in the one message after it.
	var blocks []anthropic.ContentBlockParamUnion
	for i, m := range request.Messages {
		blocks = append(blocks, anthropicBlocks(m)...)
		turn := anthropic.NewUserMessage
		if m.Role == convo.Assistant {
			turn = anthropic.NewAssistantMessage
		} else if i+1 < len(request.Messages) && request.Messages[i+1].Role != convo.Assistant {
			continue
		}
		params.Messages, blocks = append(params.Messages, turn(blocks...)), nil
	}
	return params
}

func anthropicBlocks(m convo.Message) (blocks []anthropic.ContentBlockParamUnion) {
	if m.Extra.Native != nil {
		for native := range rawjson.Elements(m.Extra.Native) {
			var block anthropic.ContentBlockParamUnion
			param.SetJSON(native, &block)
			blocks = append(blocks, block)
		}
		return blocks
	}
	if strings.TrimSpace(m.Text) != "" { // the API refuses blank text
		blocks = append(blocks, anthropic.NewTextBlock(m.Text))
	}
	for _, image := range m.Extra.Images {
		blocks = append(blocks, anthropic.NewImageBlockBase64(image.MIMEType, image.Data))
	}
	for _, call := range m.Calls {
		blocks = append(blocks, anthropic.NewToolUseBlock(call.ID, call.Arguments, call.Name))
	}
	if m.Role != convo.Tool {
		return blocks
	}
	result := anthropic.ToolResultBlockParam{ToolUseID: m.CallID, IsError: anthropic.Bool(m.IsError)}
	for _, block := range blocks {
		result.Content = append(result.Content, anthropic.ToolResultBlockParamContentUnion{OfText: block.OfText, OfImage: block.OfImage})
	}
	return []anthropic.ContentBlockParamUnion{{OfToolResult: &result}}
}
