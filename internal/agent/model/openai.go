package model

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/toolpost/toolpost/internal/agent/convo"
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
	stream := o.service.NewStreaming(ctx, o.params(request))
	defer stream.Close()
	var reply Reply
	calls := openAICalls{byIndex: map[int64]*openAICall{}}
	for stream.Next() {
		chunk := stream.Current()
		if usage := chunk.Usage; usage.PromptTokens > 0 {
			reply.Usage = convo.Usage{Input: usage.PromptTokens, Cached: usage.PromptTokensDetails.CachedTokens, Output: usage.CompletionTokens}
		}
		for _, choice := range chunk.Choices {
			received(len(choice.Delta.RawJSON()), choice.Delta.Content+choice.Delta.Refusal)
			for _, delta := range choice.Delta.ToolCalls {
				calls.add(delta)
			}
			reply.Stop = cmp.Or(openAIStop(choice.FinishReason), reply.Stop)
		}
	}
	if refused, ok := errors.AsType[*openai.Error](stream.Err()); ok {
		return reply, &refusal{refused.StatusCode, cmp.Or(refused.Message, refused.RawJSON()), refused.Code == "context_length_exceeded"}
	}
	for _, call := range calls.all {
		reply.Calls = append(reply.Calls, newCall(call.id, call.name, call.arguments.String()))
	}
	return reply, stream.Err()
}

type openAICall struct {
	id, name  string
	arguments strings.Builder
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
	}
	var reply openai.ChatCompletionAssistantMessageParam
	if m.Text != "" {
		reply.Content.OfString = openai.String(m.Text)
	}
	for _, call := range m.Calls {
		reply.ToolCalls = append(reply.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
				ID:       call.ID,
				Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(call.Arguments)},
			},
		})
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
