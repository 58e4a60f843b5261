package engine_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
)

func inBothEras(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range []string{protocol.LatestLegacy, protocol.Modern} {
		t.Run("host of "+version, func(t *testing.T) { test(t, version) })
	}
}

func deciding(choice approval.Choice) *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"decision": string(choice)}}
}

func TestHostIsAskedForApproval(t *testing.T) {
	for _, test := range []struct {
		name   string
		answer *mcp.ElicitResult
		// Of three calls: two by one host, then one by another.
		prompts, arrivals int
		said              string
	}{
		{"once", deciding(approval.Once), 3, 3, "hello"},
		{"for the session", deciding(approval.ForSession), 2, 3, "hello"},
		{"always", deciding(approval.Always), 1, 3, "hello"},
		{"no", deciding(approval.No), 3, 0, "did not approve"},
		{"declined", &mcp.ElicitResult{Action: "decline"}, 3, 0, "did not approve"},
		{"dismissed", &mcp.ElicitResult{Action: "cancel"}, 3, 0, "toolpost approve"},
		{"accepted unread", &mcp.ElicitResult{Action: "accept"}, 3, 0, "toolpost approve"},
	} {
		t.Run(test.name, func(t *testing.T) {
			inBothEras(t, func(t *testing.T, version string) {
				o := newOffice(t)
				o.declare(`"permission":"ask"`, "")
				var prompts atomic.Int32
				handler := func(question *mcp.ElicitParams) *mcp.ElicitResult {
					prompts.Add(1)
					o.contains(question.Message, "Run fake.write?", "hello")
					o.lacks(question.Message, "\x1b", "\u202e")
					return test.answer
				}
				const arguments = "{\"text\":\"hello\\u001b[2J\u202e\"}"
				first := o.host(version, handler)
				o.contains(o.hostCall(first, "fake__write", arguments).Text(), test.said)
				o.contains(o.hostCall(first, "call_tool", wrapped("fake__write", arguments)).Text(), test.said)
				o.contains(o.hostCall(o.host(version, handler), "run_code", scripted("return await tools.fake__write("+arguments+")")).Text(), test.said)
				o.equal("prompts", prompts.Load(), test.prompts)
				o.equal("calls at the server", o.journal.Count("call write"), test.arrivals)

				answered := o.records(audit.Query{Kind: audit.Approval})
				answers := test.prompts
				if test.said == "toolpost approve" {
					answers = 0
				}
				o.equal("approvals recorded", len(answered), answers)
				for _, record := range answered {
					o.equal("approval", []any{record.DecidedBy, record.Rule, record.Outcome == audit.Approved}, []any{"host", "permission: ask", test.arrivals > 0})
				}
			})
		})
	}
}

func TestInboxApprovalIsForOneCallerOneCallAndItsArguments(t *testing.T) {
	inBothEras(t, func(t *testing.T, version string) {
		o := newOffice(t)
		o.declare(`"permission":"ask"`, "")
		host, other, inbox := o.host(version, nil), o.host(version, nil), o.engine.Approvals
		const arguments = `{"text":"a"}`
		refusal := o.hostCall(host, "fake__write", arguments)
		waiting, err := inbox.Pending()
		o.must(err)
		if len(waiting) != 1 || !refusal.IsError {
			t.Fatalf("%q left %+v", refusal.Text(), waiting)
		}
		id := waiting[0].ID
		o.contains(refusal.Text(), "was not run", "toolpost approve "+id)

		_, err = inbox.Approve(t.Context(), id, false)
		o.must(err)
		o.contains(o.hostCall(host, "fake__write", `{"text":"b"}`).Text(), "was not run")
		o.contains(o.hostCall(host, "fake__echo", arguments).Text(), "was not run")
		o.contains(o.hostCall(other, "fake__write", arguments).Text(), "was not run")
		o.equal("calls so far", o.journal.Count("call "), 0)
		o.equal("the approved call", o.hostCall(host, "fake__write", arguments).Text(), arguments)
		o.contains(o.hostCall(host, "fake__write", arguments).Text(), "was not run")

		_, err = inbox.Reject(t.Context(), id)
		o.must(err)
		o.contains(o.hostCall(host, "fake__write", arguments).Text(), "did not approve")
		o.equal("calls at the server", o.journal.Count("call "), 1)
		o.equal("who decided", o.records(audit.Query{Outcome: audit.OK})[0].DecidedBy, "inbox")
	})
}

func TestAlwaysLapsesWhenTheToolChangesOrIsRevoked(t *testing.T) {
	o := newOffice(t)
	offer := func(description string) *engine.Session {
		catalog := catalogFile(t, fmt.Sprintf(`[{"name":"send","description":%q,"inputSchema":{"type":"object"}}]`, description))
		o.url = fakemcp.New("--catalog", catalog, o.journal.Flag()).Listen(t) + "/mcp"
		o.declare(`"permission":"ask"`, "")
		return o.open(policy.Chat)
	}
	o.call(offer("Sends a draft"), choosing(approval.Always), "fake__send", "{}")
	o.equal("with a changed tool", o.call(offer("Sends everything"), nil, "fake__send", "{}").failure.Code, fault.ApprovalPending)
	s := offer("Sends a draft")
	o.text(s, "fake__send", `{"other":"arguments"}`)

	grants, err := o.engine.Approvals.Grants()
	o.must(err)
	o.must(o.engine.Approvals.Revoke(t.Context(), grants[0].ID))
	o.equal("once revoked", o.call(s, nil, "fake__send", "{}").failure.Code, fault.ApprovalPending)
	o.equal("calls at the server", o.journal.Count("call send"), 2)
}

func TestAlwaysIsNotOfferedUnderPolicyAsk(t *testing.T) {
	o := newOffice(t)
	o.declare("", `"policy":{"ask":["fake__write"]}`)
	person := choosing(approval.Always)
	r := o.call(o.open(policy.Shell), person, "fake.write", "{}")
	prompt, _ := approval.PromptOf(person.asked[0])
	o.equal("choices", prompt.Choices, "[once session no]")
	o.equal("an answer that was not offered", r.failure.Code, fault.ApprovalPending)
	_, err := o.engine.Approvals.Approve(t.Context(), r.failure.ApprovalID, true)
	o.equal("always from the inbox is refused", fault.Is(err, fault.Usage), true)
}

func TestRuleAddedDuringAPromptStillRefuses(t *testing.T) {
	o := newOffice(t)
	o.declare(`"permission":"ask"`, "")
	s, person := o.open(policy.Chat), choosing(approval.Once)
	person.pause = func() {
		o.declare(`"permission":"ask"`, `"policy":{"deny":["fake__write"]}`)
		o.must(s.Reload())
	}
	o.equal("code", o.call(s, person, "fake__write", "{}").failure.Code, fault.Denied)
	o.equal("calls at the server", o.journal.Count("call write"), 0)
}

func TestOneAnswerForTheSessionCoversAScriptsParallelCalls(t *testing.T) {
	inBothEras(t, func(t *testing.T, version string) {
		o := newOffice(t)
		o.declare("", "")
		var prompts atomic.Int32
		host := o.host(version, func(*mcp.ElicitParams) *mcp.ElicitResult {
			prompts.Add(1)
			return deciding(approval.ForSession)
		})
		code := `return (await Promise.all([..."abcdefgh"].map(text => tools.fake__write({text})))).map(r => r.structuredContent.text).join("")`
		o.equal("result", o.hostCall(host, "run_code", scripted(code)).Text(), "abcdefgh")
		o.equal("prompts", prompts.Load(), 1)
	})
}

func TestCredentialIsMaskedInAPromptAndInTheInbox(t *testing.T) {
	o := newOffice(t)
	o.declare(`"permission":"ask"`, "")
	credential := strings.Repeat("k3y", 8)
	o.engine.Redactor.Add(credential)
	s, person, arguments := o.open(policy.Chat), choosing(approval.No), `{"text":"use `+credential+`"}`
	o.call(s, person, "fake__write", arguments)
	o.call(s, nil, "fake__write", arguments)
	waiting, err := o.engine.Approvals.Pending()
	o.must(err)
	for _, shown := range []string{string(person.asked[0].Params), string(waiting[0].Arguments)} {
		o.contains(shown, "use ")
		o.lacks(shown, credential)
	}
}
