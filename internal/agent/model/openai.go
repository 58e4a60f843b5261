package model

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// openAIChat speaks Chat Completions, which compatible servers such as Ollama speak too.
type openAIChat struct {
	target  Target
	service openai.ChatCompletionService
}

func newOpenAI(target Target, client *http.Client) *openAIChat {
	options := []option.RequestOption{option.WithBaseURL(target.BaseURL), option.WithHTTPClient(client), option.WithAPIKey(target.APIKey)}
	return &openAIChat{target, openai.ChatCompletionService{Options: options}}
}

func (o *openAIChat) stream(ctx context.Context, request Request, received func(int, string)) (Reply, error) {
	var response *http.Response
	stream := o.service.NewStreaming(ctx, o.params(request), option.WithResponseInto(&response))
	defer stream.Close()
	var reply Reply
	if response != nil && response.StatusCode/100 != 2 { // the SDK reads only OpenAI's own form of error
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
		return reply, &refusal{status: response.StatusCode, body: string(body)}
	}
	var reasoning strings.Builder
	calls := openAICalls{byIndex: map[int64]*openAICall{}}
	for stream.Next() {
		chunk := stream.Current()
		if usage := chunk.Usage; usage.PromptTokens > 0 {
			reply.Usage = convo.Usage{Input: usage.PromptTokens, Cached: usage.PromptTokensDetails.CachedTokens, Output: usage.CompletionTokens}
		}
		for _, choice := range chunk.Choices {
			received(len(choice.Delta.RawJSON()), choice.Delta.Content+choice.Delta.Refusal)
			reasoning.WriteString(rawjson.Text(rawjson.Get(rawjson.Value(choice.Delta.RawJSON()), "reasoning_content")))
			for _, delta := range choice.Delta.ToolCalls {
				calls.add(delta)
			}
			reply.Stop = cmp.Or(openAIStop(choice.FinishReason), reply.Stop)
		}
	}
	if broken, ok := errors.AsType[*ssestream.StreamError](stream.Err()); ok {
		return reply, &refusal{status: http.StatusOK, body: string(broken.Event.Data)}
	}
	native := openAINative{Reasoning: reasoning.String(), Extras: map[int]rawjson.Value{}}
	for i, call := range calls.all {
		reply.Calls = append(reply.Calls, newCall(call.id, call.name, call.arguments.String()))
		if call.extra != nil {
			native.Extras[i] = call.extra
		}
	}
	if native.Reasoning != "" || len(native.Extras) > 0 {
		reply.Native = rawjson.Encode(native)
	}
	return reply, stream.Err()
}

// openAINative is what compatible servers add to a reply, and refuse to go on
// without: DeepSeek its reasoning, and Gemini a signature on a call.
type openAINative struct {
	Reasoning string                `json:"reasoning_content"`
	Extras    map[int]rawjson.Value `json:"extra_content"` // by the call's position
}

type openAICall struct {
	id, name  string
	arguments strings.Builder
	extra     rawjson.Value
}

type openAICalls struct {
	all     []*openAICall
	byIndex map[int64]*openAICall
}

func (c *openAICalls) add(delta openai.ChatCompletionChunkChoiceDeltaToolCall) {
	call := c.byIndex[delta.Index]
	// Some compatible servers number every call 0, so a new id also begins a call.
	if call == nil || delta.ID != "" && delta.ID != call.id {
		call = &openAICall{id: delta.ID}
		c.all, c.byIndex[delta.Index] = append(c.all, call), call
	}
	call.name = cmp.Or(call.name, delta.Function.Name)
	call.arguments.WriteString(delta.Function.Arguments)
	if extra := rawjson.Get(rawjson.Value(delta.RawJSON()), "extra_content"); extra.Kind() == '{' && rawjson.Valid(extra) {
		call.extra = extra
	}
}

func openAIStop(reason string) convo.StopReason {
	switch reason {
	case "":
		return ""
	case "length":
		return convo.MaxTokens
	case "content_filter":
		return convo.Refusal
	default:
		return convo.EndTurn
	}
}

func (o *openAIChat) params(request Request) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{
		Model:         o.target.Name,
		StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
		Messages:      []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(request.System)},
	}
	for _, tool := range request.Tools {
		function := openai.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description)}
		function.SetExtraFields(map[string]any{"parameters": tool.Schema})
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	// A tool's message cannot hold images, so they follow the last result as the user's.
	var images []convo.Image
	for i, m := range request.Messages {
		params.Messages = append(params.Messages, openAIMessage(m))
		if m.Role != convo.Tool {
			continue
		}
		images = append(images, m.Extra.Images...)
		if last := i+1 == len(request.Messages) || request.Messages[i+1].Role != convo.Tool; last && len(images) > 0 {
			params.Messages, images = append(params.Messages, openAIUser("The images in those tool results, in order:", images)), nil
		}
	}
	return params
}

func openAIMessage(m convo.Message) openai.ChatCompletionMessageParamUnion {
	switch m.Role {
	case convo.User:
		return openAIUser(m.Text, m.Extra.Images)
	case convo.Tool:
		if m.IsError { // this API has no flag for it
			m.Text = "Error: " + m.Text
		}
		return openai.ToolMessage(m.Text, m.CallID)
	default:
		return openAIReply(m)
	}
}

func openAIReply(m convo.Message) openai.ChatCompletionMessageParamUnion {
	var native openAINative
	_ = rawjson.Decode(m.Extra.Native, &native) // most replies have none
	var reply openai.ChatCompletionAssistantMessageParam
	if m.Text != "" {
		reply.Content.OfString = openai.String(m.Text)
	}
	if native.Reasoning != "" {
		reply.SetExtraFields(map[string]any{"reasoning_content": native.Reasoning})
	}
	for i, call := range m.Calls {
		function := openai.ChatCompletionMessageFunctionToolCallParam{
			ID:       call.ID,
			Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(call.Arguments)},
		}
		if extra := native.Extras[i]; extra != nil {
			function.SetExtraFields(map[string]any{"extra_content": extra})
		}
		reply.ToolCalls = append(reply.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &function})
	}
	return openai.ChatCompletionMessageParamUnion{OfAssistant: &reply}
}

func openAIUser(text string, images []convo.Image) openai.ChatCompletionMessageParamUnion {
	if len(images) == 0 {
		return openai.UserMessage(text)
	}
	parts := []openai.ChatCompletionContentPartUnionParam{openai.TextContentPart(text)}
	for _, image := range images {
		url := "data:" + image.MIMEType + ";base64," + image.Data
		parts = append(parts, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{URL: url}))
	}
	return openai.UserMessage(parts)
}
