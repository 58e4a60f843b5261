package assistant

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// ending is an agent whose every run ends the same way.
type ending struct {
	Conversations
	awaited convo.Awaited
	err     error
}

func (ending) Submit(context.Context, convo.Input) (convo.Receipt, error) {
	return convo.Receipt{SubmissionID: "s1"}, nil
}

func (e ending) Await(context.Context, convo.Await) (convo.Awaited, error) { return e.awaited, e.err }

func sending(arguments string) engine.Call {
	return engine.Call{Name: "messages_send", Arguments: rawjson.Value(arguments)}
}

func TestScopesDecideWhatIsListedAndCallable(t *testing.T) {
	const readers = "conversations_list conversation_get messages_read events_poll events_wait "
	for want, scopes := range map[string][]string{
		readers + "messages_send ": nil,
		readers:                    {"conversations"},
		"messages_send ":           {"messaging"},
		"":                         {},
	} {
		a, got := New(ending{}, scopes), ""
		for _, definition := range a.Declarations(t.Context()) {
			if !rawjson.Valid(definition) {
				t.Errorf("%s is not JSON", definition)
			}
			got += rawjson.Text(rawjson.Get(definition, "name")) + " "
		}
		_, err := a.Call(t.Context(), sending(`{"text":"hi"}`))
		if got != want || fault.Is(err, fault.NotFound) == strings.Contains(want, "messages_send") {
			t.Errorf("scopes %q list %q, and sending gives %v", scopes, got, err)
		}
	}
}

func TestOnlySuccessAndSuspensionAreNotErrors(t *testing.T) {
	in := func(state convo.State, outcome convo.Outcome) convo.Awaited {
		return convo.Awaited{Execution: convo.Execution{State: state, Outcome: outcome}, TimedOut: outcome == "" && state != convo.Suspended}
	}
	for name, test := range map[string]struct {
		ending
		isError bool
	}{
		"success":     {ending{awaited: in(convo.Finished, convo.Success)}, false},
		"suspended":   {ending{awaited: in(convo.Suspended, "")}, false},
		"failed":      {ending{awaited: in(convo.Finished, convo.Failed)}, true},
		"interrupted": {ending{awaited: in(convo.Finished, convo.Interrupted)}, true},
		"queued":      {ending{awaited: in(convo.Queued, "")}, true},
		"running":     {ending{awaited: in(convo.Running, "")}, true},
		"daemon lost": {ending{err: errors.New("gone")}, true},
	} {
		raw, _ := New(test.ending, nil).Call(t.Context(), sending(`{"session_id":"","text":"hi"}`))
		got := protocol.ParseResult(raw)
		body := rawjson.Value(got.Text())
		if got.IsError != test.isError || rawjson.Text(rawjson.Get(body, "submission", "submission_id")) != "s1" || string(rawjson.Get(body, "messages")) != "[]" {
			t.Errorf("%s gave %s", name, raw)
		}
	}
}

func TestWrongArgumentsAreAToolError(t *testing.T) {
	for _, arguments := range []string{``, `{"text":1}`, `{"text":"hi","sessionId":"x"}`, `{"text":"hi","timeout_ms":1e30}`} {
		raw, err := New(ending{}, nil).Call(t.Context(), sending(arguments))
		if err != nil || rawjson.Text(rawjson.Get(raw, "structuredContent", "error", "code")) != "invalid_arguments" {
			t.Errorf("%s gave %s, %v", arguments, raw, err)
		}
	}
}
