package agent

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/agent/modeltest"
	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestRunCallsAToolAndAnswers(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		const arguments = `{"z":12345678901234567890,"a":1.0}`
		f := newFixture(t, api, modeltest.InOrder(modeltest.Calling("s__echo", arguments)))
		receipt := f.submit(convo.Input{Text: "go"})
		got := f.await(receipt)
		ended(t, got, convo.Success, convo.EndTurn)
		equal(t, "messages", transcript(got.Messages), "user: go | assistant: [s__echo "+arguments+"] | tool: "+arguments+" | assistant: done")
		equal(t, "usage", got.Execution.Usage, convo.Usage{Input: 20, Cached: 8, Output: 4})
		equal(t, "streamed text", f.event(receipt, convo.EventText).Text, "done")
		equal(t, "arguments sent back", f.model.Requests()[1].Messages[1].Calls[0].Arguments, arguments)
	})
}

func TestCallsOfOneReplyRunTogether(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		var reply modeltest.Reply
		for i := range 3 {
			reply.Calls = append(reply.Calls, modeltest.Call{ID: "same", Name: "s__echo", Arguments: fmt.Sprintf(`{"n":%d}`, i)})
		}
		f := newFixture(t, api, modeltest.InOrder(reply))
		var started sync.WaitGroup
		started.Add(len(reply.Calls))
		f.handle = func(_ context.Context, call Call) (Result, error) {
			started.Done()
			started.Wait()
			return Result{Text: string(call.Arguments)}, nil
		}
		ended(t, f.say("", "go"), convo.Success, convo.EndTurn)
		for i, result := range f.model.Requests()[1].Messages[2:] {
			equal(t, "result", result.Text, reply.Calls[i].Arguments)
		}
	})
}

func TestImagesReachTheModel(t *testing.T) {
	png := convo.Image{MIMEType: "image/jpeg", Data: base64.StdEncoding.EncodeToString([]byte("\x89PNG\r\n\x1a\npixels"))}
	eachAPI(t, func(t *testing.T, api string) {
		f := newFixture(t, api, modeltest.InOrder(modeltest.Calling("s__echo", `{}`)))
		f.handle = func(context.Context, Call) (Result, error) {
			return Result{Images: []convo.Image{png, {MIMEType: "image/svg+xml", Data: "PHN2Zy8+"}}}, nil
		}
		got := f.await(f.submit(convo.Input{Text: "look", Images: []convo.Image{png}}))
		request := f.model.Requests()[1]
		equal(t, "the user's images", fmt.Sprint(request.Messages[0].Images), "[image/png]")
		equal(t, "the tool's images", fmt.Sprint(request.Last().Images), "[image/png]")
		contains(t, "result", got.Messages[2].Text, `Left out: content of type "image/svg+xml"`)
	})
}

func TestAFailedCallIsReportedAndNotRetried(t *testing.T) {
	f := newFixture(t, "openai", modeltest.InOrder(modeltest.Calling("s__echo", `{}`)))
	f.handle = func(context.Context, Call) (Result, error) {
		return Result{}, fault.New(fault.ConnectionLost, "the server went away").WithRetry(true)
	}
	got := f.say("", "go")
	equal(t, "calls", len(f.called()), 1)
	equal(t, "is_error", got.Messages[2].IsError, true)
	contains(t, "result", f.model.Requests()[1].Last().Text, "the server went away\nThe call may have run.")
}

func TestBrokenOrCutOffArgumentsAreNotRun(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		cut := modeltest.Calling("s__echo", `{}`)
		cut.TooLong = true
		f := newFixture(t, api, modeltest.InOrder(modeltest.Calling("s__echo", `{"path": "a`), cut))
		got := f.say("", "go")
		ended(t, got, convo.Failed, convo.MaxTokens)
		contains(t, "result", got.Messages[2].Text, "not a JSON object")
		equal(t, "calls", len(f.called()), 0)
	})
}

func TestStepsAreBounded(t *testing.T) {
	f := newFixture(t, "openai", func(modeltest.Request) modeltest.Reply { return modeltest.Calling("s__echo", `{}`) })
	ended(t, f.await(f.submit(convo.Input{Text: "go", MaxSteps: 3})), convo.Failed, convo.MaxSteps)
	equal(t, "requests", len(f.model.Requests()), 3)
}

func TestAlternativesAreMergedForTheModelAndStillEnforced(t *testing.T) {
	const branches = `[{"properties":{"kind":{"type":"string"},"id":{"type":"integer"}},"required":["kind","id"]},` +
		`{"properties":{"kind":{"type":"string"},"name":{"type":"string"}},"required":["kind","name"]}]`
	for keyword, test := range map[string]struct{ required, good string }{
		"anyOf": {`["kind"]`, `{"kind":"a","id":1}`},
		"oneOf": {`["kind"]`, `{"kind":"a","name":"n"}`},
		"allOf": {`["kind","id","name"]`, `{"kind":"a","id":1,"name":"n"}`},
	} {
		t.Run(keyword, func(t *testing.T) {
			eachAPI(t, func(t *testing.T, api string) {
				f := newFixture(t, api, modeltest.InOrder(modeltest.Calling("s__find", `{"kind":"a"}`), modeltest.Calling("s__find", test.good)))
				f.declared = []model.Tool{tool("s__find", fmt.Sprintf(`{%q:%s}`, keyword, branches))}
				got := f.say("", "go")
				declared := rawjson.Value(f.model.Requests()[0].Schemas["s__find"])
				equal(t, "type", string(rawjson.Get(declared, "type")), `"object"`)
				equal(t, keyword, string(rawjson.Get(declared, keyword)), "")
				equal(t, "required", string(rawjson.Get(declared, "required")), test.required)
				for name, kind := range map[string]string{"kind": "string", "id": "integer", "name": "string"} {
					equal(t, name, rawjson.Text(rawjson.Get(declared, "properties", name, "type")), kind)
				}
				equal(t, "a call that fits no branch is refused", got.Messages[2].IsError, true)
				if calls := f.called(); len(calls) != 1 || string(calls[0].Arguments) != test.good {
					t.Errorf("calls = %+v, want only %s", calls, test.good)
				}
			})
		})
	}
}

func TestReferencesAreInlinedOrLoosenedAndNeverFetched(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		const arguments = `{"tree":{"label":"a","child":{"label":"b"}},"dangling":1,"remote":[2]}`
		f := newFixture(t, api, modeltest.InOrder(modeltest.Calling("s__tree", `{"tree":{"child":{"label":7}}}`), modeltest.Calling("s__tree", arguments)))
		// The scripted model fails the test when it is asked for any other path.
		f.declared = []model.Tool{tool("s__tree", `{"type":"object","properties":{"tree":{"$ref":"#/$defs/node"},
			"dangling":{"$ref":"#/$defs/gone"},"remote":{"$ref":"`+f.model.URL+`/schema.json"}},
			"$defs":{"node":{"type":"object","properties":{"label":{"type":"string"},"child":{"$ref":"#/$defs/node"}}}}}`)}
		ended(t, f.say("", "go"), convo.Success, convo.EndTurn)
		declared := f.model.Requests()[0].Schemas["s__tree"]
		if strings.Contains(declared, "$ref") || len(declared) > 10_000 {
			t.Errorf("declared %s", declared)
		}
		equal(t, "inlined type", rawjson.Text(rawjson.Get(rawjson.Value(declared), "properties", "tree", "properties", "label", "type")), "string")
		if calls := f.called(); len(calls) != 1 || string(calls[0].Arguments) != arguments {
			t.Errorf("calls = %+v, want only %s", calls, arguments)
		}
	})
}

func TestACallIsCheckedAgainstTheSchemaThatWasShown(t *testing.T) {
	var f *fixture
	next := modeltest.InOrder(modeltest.Calling("s__echo", `{"old":1}`), modeltest.Calling("s__echo", `{"old":2}`))
	f = newFixture(t, "openai", func(r modeltest.Request) modeltest.Reply {
		f.change(func() { f.declared = []model.Tool{tool("s__echo", `{"type":"object","required":["new"]}`)} })
		return next(r)
	})
	got := f.say("", "go")
	if calls := f.called(); len(calls) != 1 || !calls[0].Validated || string(calls[0].Arguments) != `{"old":1}` {
		t.Errorf("calls = %+v, want only the first, marked as validated", calls)
	}
	contains(t, "the second result", got.Messages[4].Text, "new")
}

func TestFoundToolsAreDeclaredFromTheNextRequestAndThePrefixHolds(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		f := newFixture(t, api, modeltest.InOrder(modeltest.Calling("s__echo", `{}`)))
		f.summary, f.deferred = "<mcp_servers>before", []model.Tool{tool("a__unfound", `{}`), tool("a__found", `{}`)}
		f.handle = func(context.Context, Call) (Result, error) {
			f.change(func() { f.summary = "<mcp_servers>after" })
			return Result{Found: []string{"a__found", "s__echo"}}, nil
		}
		f.say(f.say("", "go").Execution.ID, "again")
		requests := f.model.Requests()
		equal(t, "first tools", fmt.Sprint(requests[0].Tools), "[ask_user s__echo]")
		equal(t, "next tools", fmt.Sprint(requests[1].Tools), "[ask_user s__echo a__found]")
		equal(t, "the next run's tools", fmt.Sprint(requests[2].Tools), "[ask_user s__echo a__found]")
		equal(t, "the system prompt within a run", requests[1].System, requests[0].System)
		contains(t, "the next run's system prompt", requests[2].System, "<mcp_servers>after")
		messages := func(i int) string { return strings.TrimSuffix(string(rawjson.Get(requests[i].Body, "messages")), "]") }
		if !strings.HasPrefix(messages(1), messages(0)) {
			t.Errorf("%s does not continue %s", messages(1), messages(0))
		}
	})
}

func TestSignedReasoningGoesBackUnchanged(t *testing.T) {
	reply := modeltest.Calling("s__echo", `{}`)
	reply.Thinking = "let me see"
	f := newFixture(t, "anthropic", modeltest.InOrder(reply))
	f.say("", "go")
	contains(t, "request", string(f.model.Requests()[1].Body), `{"type":"thinking","thinking":"let me see","signature":"signed"}`)
}

func TestALongConversationStaysWithinTheWindow(t *testing.T) {
	f := newFixture(t, "openai", func(r modeltest.Request) modeltest.Reply {
		if r.Last().Role == "user" {
			return modeltest.Calling("s__echo", `{}`)
		}
		return modeltest.Reply{Text: "ok"}
	})
	f.target.Window = 4000
	f.handle = func(context.Context, Call) (Result, error) { return Result{Text: strings.Repeat("word ", 150)}, nil }
	session := ""
	const turns = 30
	for i := range turns {
		session = f.say(session, fmt.Sprint("turn ", i)).Execution.ID
	}
	var starts []string
	for _, request := range f.model.Requests() {
		if len(request.Body) > f.target.Window*4 {
			t.Errorf("a request has %d bytes", len(request.Body))
		}
		starts = append(starts, fmt.Sprint(request.Messages[:min(2, len(request.Messages))]))
	}
	if moves := len(slices.Compact(starts)); moves < 3 || moves > turns/2 {
		t.Errorf("the prefix changed %d times in %d turns", moves, turns)
	}
	snapshot, _ := f.Get(t.Context(), f.caller, convo.Ref{SessionID: session})
	equal(t, "stored messages", snapshot.Conversation.Messages, 4*turns)
}

func TestAnOverflowReportedByTheAPIDropsHistory(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		f := newFixture(t, api, func(r modeltest.Request) modeltest.Reply {
			if len(r.Messages) > 5 {
				return modeltest.Reply{Status: 400, Body: `{"type":"error","error":{"type":"invalid_request_error","code":"context_length_exceeded","message":"prompt is too long: 9 tokens > 8 maximum"}}`}
			}
			return echoing(r)
		})
		session := ""
		for i := range 5 {
			got := f.say(session, fmt.Sprint(i))
			ended(t, got, convo.Success, convo.EndTurn)
			session = got.Execution.ID
		}
	})
}

func TestModelFailuresAreExplainedWithoutTheKey(t *testing.T) {
	for name, test := range map[string]struct {
		reply modeltest.Reply
		code  fault.Code
	}{
		"bad key":    {modeltest.Reply{Status: 401, Body: `{"error":{"message":"sk-test-key is wrong"}}`}, fault.Config},
		"overloaded": {modeltest.Reply{Status: 529, Body: `{"error":{"message":"busy"}}`}, fault.Unavailable},
		"not JSON":   {modeltest.Reply{Status: 404, Body: `<html>`}, fault.Config},
		"cut stream": {modeltest.Reply{Text: "half", Midway: func() bool { return false }}, fault.ConnectionLost},
	} {
		t.Run(name, func(t *testing.T) {
			eachAPI(t, func(t *testing.T, api string) {
				got := newFixture(t, api, func(modeltest.Request) modeltest.Reply { return test.reply }).say("", "go")
				ended(t, got, convo.Failed, convo.Error)
				if e := got.Execution.Error; e.Code != test.code || e.Hint == "" || strings.Contains(e.Message, "sk-test-key") {
					t.Errorf("error = %#v, want code %s, a hint and no key", e, test.code)
				}
			})
		})
	}
}

func TestAskUserSuspendsUntilTheNextInputAndKeepsTheTools(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		f := newFixture(t, api, modeltest.InOrder(modeltest.Reply{Calls: []modeltest.Call{
			{Name: "ask_user", Arguments: `{"question":"Which?"}`}, {Name: "s__echo", Arguments: `{}`},
		}}))
		asked := f.say("", "go").Execution
		if asked.State != convo.Suspended || !asked.OK() || asked.Question.Text != "Which?" {
			t.Fatalf("execution = %+v", asked)
		}
		if err := f.Detach(t.Context(), f.caller, convo.Ref{SessionID: asked.ID}); err != nil {
			t.Fatal(err)
		}
		equal(t, "open toolboxes", f.open, 1)
		equal(t, "messages", transcript(f.say(asked.ID, "blue").Messages), "user: blue | assistant: done")
		answer := f.model.Requests()[1].Messages[2]
		equal(t, "the answer", answer.Role+" "+answer.CallID+" "+answer.Text, "tool "+asked.Question.CallID+" blue")
	})
}

func TestInputNeverAnswersAnApproval(t *testing.T) {
	f := newFixture(t, "openai", modeltest.InOrder(modeltest.Calling("s__echo", `{}`)))
	f.handle = func(ctx context.Context, call Call) (Result, error) {
		answer, err := call.Ask(ctx, convo.Question{Kind: convo.Approval, Approval: &approval.Prompt{Tool: call.Name, Choices: []approval.Choice{approval.Once, approval.No}}})
		return Result{Text: string(answer.Action)}, err
	}
	first := f.submit(convo.Input{Text: "go", Interactive: true})
	question := f.event(first, convo.EventQuestion).Question
	yes := f.submit(convo.Input{SessionID: first.SessionID, Text: "yes"})
	equal(t, "the first run", f.awaitFor(first, 1).Execution.State, convo.Waiting)
	equal(t, "the second input", f.awaitFor(yes, 1).Execution.State, convo.Queued)

	answer := convo.Answer{SessionID: first.SessionID, QuestionID: question.ID, Action: "always"}
	equal(t, "a choice that was not offered is refused", fault.Is(f.Answer(t.Context(), f.caller, answer), fault.Usage), true)
	answer.Action = "no"
	equal(t, "answering", f.Answer(t.Context(), f.caller, answer), nil)
	equal(t, "a second answer is refused", fault.Is(f.Answer(t.Context(), f.caller, answer), fault.NotFound), true)
	equal(t, "result", f.await(first).Messages[2].Text, "no")
	ended(t, f.await(yes), convo.Success, convo.EndTurn)
}

func TestCancelStopsAStreamOrACall(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		f := newFixture(t, api, func(r modeltest.Request) modeltest.Reply {
			if r.Last().Text == "call" {
				return modeltest.Calling("s__echo", `{}`)
			}
			return gated(nil)(r)
		})
		f.handle = func(ctx context.Context, _ Call) (Result, error) {
			<-ctx.Done()
			return Result{}, ctx.Err()
		}
		session := ""
		for text, sign := range map[string]convo.EventType{"hold": convo.EventText, "call": convo.EventToolStarted} {
			receipt := f.submit(convo.Input{SessionID: session, Text: text})
			session = receipt.SessionID
			f.event(receipt, sign)
			equal(t, "cancelling", f.Cancel(t.Context(), f.caller, convo.Cancel{SessionID: session}), nil)
			ended(t, f.await(receipt), convo.Interrupted, convo.Cancelled)
		}
		ended(t, f.say(session, "next"), convo.Success, convo.EndTurn)
	})
}
