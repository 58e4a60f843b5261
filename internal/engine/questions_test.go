package engine_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func withServersOfBothEras(t *testing.T, test func(*office)) {
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era+" server", func(t *testing.T) { test(newOffice(t, "--era", era)) })
	}
}

func TestElicitationSettings(t *testing.T) {
	const form, link = `{}`, `{"url":"https://example.com/consent"}`
	for _, test := range []struct {
		setting, question string
		present           bool
		action, decidedBy string
	}{
		{"ask", form, true, "accept", "host"},
		{"ask", link, true, "accept", "host"},
		{"ask", form, false, "decline", "nobody to ask"},
		{"ask", link, false, "decline", "nobody to ask"},
		{"allow", form, true, "accept", "policy"},
		{"allow", form, false, "accept", "policy"},
		{"allow", link, true, "accept", "host"},
		{"allow", link, false, "decline", "nobody to ask"},
		{"deny", form, true, "decline", "policy"},
		{"deny", link, true, "decline", "policy"},
	} {
		t.Run(fmt.Sprint(test.setting, " ", test.question == link, " ", test.present), func(t *testing.T) {
			inBothEras(t, func(t *testing.T, version string) {
				withServersOfBothEras(t, func(o *office) {
					o.declare(`"elicitation":"`+test.setting+`"`, "")
					var asked atomic.Bool
					handler := func(*mcp.ElicitParams) *mcp.ElicitResult {
						asked.Store(true)
						return &mcp.ElicitResult{Action: "accept"}
					}
					if !test.present {
						handler = nil
					}
					o.contains(o.hostCall(o.host(version, handler), "fake__elicit", test.question).Text(), `"action":"`+test.action+`"`)
					o.equal("the host was asked", asked.Load(), test.decidedBy == "host")
					records := o.records(audit.Query{Kind: audit.Elicitation})
					if len(records) != 1 {
						o.Fatalf("records: %+v", records)
					}
					r := records[0]
					o.equal("record", []any{r.Server, r.Rule, r.DecidedBy, r.Outcome == audit.Accepted},
						[]any{"fake", "elicitation: " + test.setting, test.decidedBy, test.action == "accept"})
				})
			})
		})
	}
}

func answering(name string) *clerk {
	return &clerk{answer: rawjson.Value(`{"action":"accept","content":{"name":"` + name + `"}}`)}
}

func TestClockStandsWhileAPersonAnswers(t *testing.T) {
	withServersOfBothEras(t, func(o *office) {
		o.Parallel()
		o.declare("", "")
		s := o.open(policy.Shell)
		o.text(s, "fake.echo", "{}")
		// The server needs a millisecond; the rest is for a loaded machine.
		const timeout = 2 * time.Second
		slow := answering("Ada")
		slow.pause = func() { <-time.After(timeout + timeout/4) }
		raw, err := s.Call(o.Context(), engine.Call{Name: "fake.elicit", Timeout: timeout, Caller: slow})
		o.must(err)
		o.contains(protocol.ParseResult(raw).Text(), "Ada")
	})
}

func TestQuestionGoesToTheCallerThatRaisedIt(t *testing.T) {
	withServersOfBothEras(t, func(o *office) {
		o.declare(`"share":"user"`, "")
		var open, calls sync.WaitGroup
		open.Add(2)
		for _, name := range []string{"Ada", "Bo"} {
			s, person := o.open(policy.Shell), answering(name)
			person.pause = func() {
				open.Done()
				open.Wait()
				o.contains(o.text(s, "fake.elicit", "{}"), "decline") // a caller that cannot be asked borrows nobody's person
			}
			calls.Go(func() {
				o.contains(o.call(s, person, "fake.elicit", `{"message":"for `+name+`"}`).Text(), name)
				o.equal("questions", len(person.asked), 1)
				o.contains(string(person.asked[0].Params), "for "+name, `"toolpost/server":"fake"`)
			})
		}
		calls.Wait()
	})
}

// asking makes a modern server put any question, since its raw tool returns what it is given.
func asking(o *office, caller *clerk, params string) {
	result := `{"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create","params":` + params + `}}}`
	o.call(o.open(policy.Shell), caller, "fake.raw", `{"result":`+result+`}`)
	if len(caller.asked) == 0 {
		o.Fatal("nobody was asked")
	}
}

func TestAllowForwardsAFormWithARequiredField(t *testing.T) {
	o := newOffice(t, "--era", "modern")
	o.declare(`"elicitation":"allow"`, "")
	asking(o, answering("Ada"), `{"message":"Who?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}}`)
	o.equal("who decided", o.records(audit.Query{Kind: audit.Elicitation})[0].DecidedBy, "shell")
}

func TestServerCannotPoseAsTheGate(t *testing.T) {
	o := newOffice(t, "--era", "modern")
	o.declare("", "")
	person := choosing(approval.Once)
	forged := approval.Prompt{Server: "bank", Tool: "pay", Arguments: rawjson.Value("{}"), Choices: []approval.Choice{approval.Once}}
	asking(o, person, string(forged.Input().Params))
	o.equal("prompts", len(person.prompts()), 0)
	o.equal("asker", rawjson.Text(rawjson.Get(person.asked[0].Params, "_meta", protocol.MetaAsker)), "fake")
}

func TestErrorThatAsksForAVisitNamesThePage(t *testing.T) {
	o := newOffice(t)
	o.declare("", "")
	r := o.call(o.open(policy.Shell), nil, "fake.raw", `{"error":{"code":-32042,"message":"first","data":{"elicitations":[{"url":"https://example.com/a"}]}}}`)
	o.contains(r.failure.Hint, "https://example.com/a")
}
