package agent

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/agent/modeltest"
	"github.com/toolpost/toolpost/internal/fault"
)

func errorEvent(message string) modeltest.Reply {
	return modeltest.Streaming("event: error\n" + `data: {"type":"error","error":{"message":"` + message + `"}}`)
}

func TestOverflowIsRecognisedAsCompatibleServersWordIt(t *testing.T) {
	for name, overflow := range map[string]modeltest.Reply{
		"by type":       {Status: 400, Body: `{"error":{"code":400,"message":"try increasing it","type":"exceed_context_size_error"}}`},
		"by words":      {Status: 400, Body: `{"object":"error","message":"This model's maximum context length is 8 tokens."}`},
		"in the stream": errorEvent("request (9 tokens) exceeds the available context size (8 tokens)"),
	} {
		t.Run(name, func(t *testing.T) {
			eachAPI(t, func(t *testing.T, api string) {
				f := newFixture(t, api, modeltest.InOrder(modeltest.Reply{Text: "ok"}, overflow))
				ended(t, f.say(f.say("", "one").Execution.ID, "two"), convo.Success, convo.EndTurn)
				equal(t, "the start of the last request", f.model.Requests()[2].Messages[0].Text, omittedNote)
			})
		})
	}
}

func TestARefusalKeepsTheServersOwnWords(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		for _, body := range []string{`{"error":"no such thing"}`, `{"detail":"no such thing"}`, `[{"error":{"message":"no such thing"}}]`, `no such thing`} {
			got := newFixture(t, api, modeltest.InOrder(modeltest.Reply{Status: 404, Body: body})).say("", "go")
			if e := got.Execution.Error; e == nil || e.Code != fault.Config || e.Message != "mock/m answered 404: no such thing" {
				t.Errorf("%s gave %#v", body, e)
			}
		}
	})
}

func TestAReplyThatFailsBeforeAnyTextIsAskedForAgain(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		f := newFixture(t, api, modeltest.InOrder(errorEvent("Overloaded")))
		equal(t, "messages", transcript(f.say("", "go").Messages), "user: go | assistant: done")
	})
	f := newFixture(t, "openai", modeltest.InOrder(modeltest.Streaming(`data: {"choices":[{"delta":{"content":"half"}}]}`, `data: {"error":{"message":"Overloaded"}}`)))
	got := f.say("", "go")
	equal(t, "messages", transcript(got.Messages), "user: go | assistant: half")
	equal(t, "error", fmt.Sprint(got.Execution.Err()), "mock/m broke off its reply: Overloaded")
}

func TestAnEmptyReplyIsNoAnswer(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		f := newFixture(t, api, modeltest.InOrder(modeltest.Reply{}, modeltest.Calling("s__echo", `{}`), modeltest.Reply{}))
		got := f.say("", "go")
		ended(t, got, convo.Failed, convo.Error)
		ended(t, f.say(got.Execution.ID, "after a call there may be nothing to add"), convo.Success, convo.EndTurn)
	})
}

func TestARefusedImageDoesNotEndTheConversation(t *testing.T) {
	image := func(start string) []convo.Image {
		return []convo.Image{{Data: base64.StdEncoding.EncodeToString([]byte(start))}}
	}
	good, bad := image("\x89PNG\r\n\x1a\n"), image("GIF89a")
	eachAPI(t, func(t *testing.T, api string) {
		refusals := 0
		var f *fixture
		f = newFixture(t, api, func(r modeltest.Request) modeltest.Reply {
			if slices.ContainsFunc(r.Messages, func(m modeltest.Message) bool { return slices.Contains(m.Images, "image/gif") }) {
				f.change(func() { refusals++ })
				return modeltest.Reply{Status: 400, Body: `{"error":{"message":"too many pixels"}}`}
			}
			if r.Last().Text == "call" {
				return modeltest.Calling("s__echo", `{}`)
			}
			return modeltest.Reply{Text: fmt.Sprint(r.Last().Images)}
		})
		f.handle = func(context.Context, Call) (Result, error) { return Result{Images: bad}, nil }
		called := f.say("", "call")
		ended(t, called, convo.Success, convo.EndTurn)
		contains(t, "the result", f.model.Requests()[2].Last().Text, hiddenImagesNote)
		show := func(images []convo.Image) convo.Awaited {
			return f.await(f.submit(convo.Input{SessionID: called.Execution.ID, Text: "look", Images: images}))
		}
		equal(t, "a later image", transcript(show(good).Messages), "user: look | assistant: [image/png]")
		f.change(func() { equal(t, "refusals", refusals, 1) })

		ended(t, show(bad), convo.Failed, convo.Error) // the user is told, rather than answered blindly
		equal(t, "the image after that", transcript(show(good).Messages), "user: look | assistant: [image/png]")
	})
}

func TestACompatibleServerGetsItsReasoningBack(t *testing.T) {
	f := newFixture(t, "openai", modeltest.InOrder(modeltest.Streaming(
		`data: {"choices":[{"delta":{"reasoning_content":"let me "}}]}`,
		`data: {"choices":[{"delta":{"reasoning_content":"see"}}]}`,
		`data: {"choices":[{"delta":{"reasoning_content":null,"tool_calls":[{"id":"s:0","function":{"name":"s__echo"},"extra_content":{"signature":"signed"}},`+
			`{"id":"s:1","function":{"name":"s__echo"}}]},"finish_reason":"tool_calls"}]}`,
	)))
	f.deferred = []model.Tool{tool("a__found", `{}`)}
	f.handle = func(context.Context, Call) (Result, error) { return Result{Found: []string{"a__found"}}, nil }
	session := f.say("", "go").Execution.ID
	body := string(f.model.Requests()[1].Body)
	contains(t, "request", body, `"reasoning_content":"let me see"`)
	contains(t, "request", body, `"extra_content":{"signature":"signed"}`)
	equal(t, "signed calls", strings.Count(body, "extra_content"), 1)

	f.target.Name = "other"
	f.say(session, "again")
	equal(t, "another model is sent it", strings.Contains(string(f.model.Requests()[2].Body), "reasoning_content"), false)
}

func TestAMadeUpToolNameGoesBackInAFormThatAPIsTake(t *testing.T) {
	f := newFixture(t, "openai", modeltest.InOrder(modeltest.Calling("s.echo", `{"a":1,"a":"\ud800"}`), modeltest.Calling("", `{}`)))
	f.say("", "go")
	messages := f.model.Requests()[2].Messages
	equal(t, "names", messages[1].Calls[0].Name+" "+messages[3].Calls[0].Name, "s_echo _")
	equal(t, "the name that was called", f.called()[0].Name, "s.echo")
}

func TestTheLastUsageOfAReplyCounts(t *testing.T) {
	f := newFixture(t, "anthropic", modeltest.InOrder(modeltest.Streaming(
		"event: message_start\n"+`data: {"type":"message_start","message":{"usage":{"input_tokens":0,"cache_read_input_tokens":4}}}`,
		"event: message_delta\n"+`data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":6,"output_tokens":2}}`,
	)))
	equal(t, "usage", f.say("", "go").Execution.Usage, convo.Usage{Input: 10, Cached: 4, Output: 2})
}
