package gateway_test

import (
	"context"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestAServersQuestionsReachTheHost(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", "")
		h := r.connect("ada")
		r.contains(h.call("a__elicit", "{}"), `"accept"`, `"name":"ada"`)
		r.contains(h.call("a__sample", `{"prompt":"hi"}`), "ada's model")
		r.contains(h.call("a__roots", "{}"), "file:///roots/ada")
	})
}

func TestAConfinedHostCannotChangeTheRoots(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", "")
		r.options.Confined = true
		roots := r.connect("ada").call("a__roots", "{}")
		r.contains(roots, filepath.ToSlash(filepath.Base(filepath.Dir(r.options.Source.Dir))))
		r.lacks(roots, "/roots/ada")
	})
}

func TestAQuestionNeverReachesAnotherHost(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", `"share":"user"`)
		ada, bob := r.connect("ada"), r.connect("bob")
		r.contains(ada.call("a__elicit", `{"message":"first"}`), `"name":"ada"`)
		r.contains(bob.call("a__elicit", `{"message":"second"}`), `"name":"bob"`)

		arguments, open := r.latch(0)
		slept := bob.begin(r.Context(), "a__sleep", arguments, nil)
		r.journal.Await(r, "call sleep", 1)
		if answer := ada.call("a__elicit", `{"message":"third"}`); r.serverEra == protocol.Modern {
			r.contains(answer, `"name":"ada"`)
		} else { // a legacy server does not say which call asks
			r.contains(answer, `"decline"`)
		}
		open()
		r.equal("the other host's call", <-slept, "slept")
		r.equal("servers", r.journal.Count("start"), 1)
		r.lacks(bob.received(), "first")
		r.lacks(bob.received(), "third")
		r.lacks(ada.received(), "second")
	})
}

func TestAnApprovalIsAskedOfTheHostBeforeTheCall(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", `"permission":"ask"`)
		for _, action := range []string{"decline", "cancel"} {
			var asked atomic.Bool
			h := r.connectWith("ada", &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				asked.Store(true)
				return &mcp.ElicitResult{Action: action}, nil
			}})
			h.call("a__write", "{}")
			r.equal("asked", asked.Load(), true)
			r.equal("calls after "+action, r.journal.Count("call write"), 0)
		}
	})
}

func TestAModernHostsStateIsSingleUseAndAnAbandonedOneBlocksNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t, true, protocol.Modern, protocol.LatestLegacy)
	r.fake("a", "")
	leaver := r.connectWith("ada", &mcp.ClientOptions{
		Capabilities:   &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{}},
		MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	})
	call := func(tool, state string, responses mcp.InputResponseMap) (*mcp.CallToolResult, error) {
		return leaver.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: rawjson.Value("{}"), RequestState: state, InputResponses: responses})
	}
	parked, err := call("a__elicit", "", nil)
	r.must(err)
	r.equal("questions", len(parked.InputRequests), 1)
	r.contains(r.connect("bob").call("a__elicit", "{}"), `"name":"bob"`)

	responses := mcp.InputResponseMap{}
	for key := range parked.InputRequests {
		responses[key] = &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "ada"}}
	}
	_, err = call("a__write", parked.RequestState, responses)
	r.equal("another tool is refused", err != nil, true)
	done, err := call("a__elicit", parked.RequestState, responses)
	r.must(err)
	r.contains(done.Content[0].(*mcp.TextContent).Text, `"name":"ada"`)
	_, err = call("a__elicit", parked.RequestState, responses)
	r.equal("a second use is refused", err != nil, true)
	r.equal("calls at the server", r.journal.Count("call "), 2)
}
