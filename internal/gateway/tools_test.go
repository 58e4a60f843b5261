package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestPagedToolsComeInOnePage(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", "", "--count", "100", "--page", "30")
		h := r.connect("ada")
		r.equal("tools", strings.Count(h.toolNames(), "a__tool_"), 100)
		r.lacks(h.received(), `"nextCursor":`)
	})
}

func TestSwappedToolsAreAnnouncedAndABrokenListIsNot(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", "", "--tools", "swap,one,two")
		h := r.connect("ada")
		r.equal("before", h.toolNames(), "a__swap a__one a__two")
		h.listening("toolsListChanged")
		told := h.heard("tools changed")
		h.call("a__swap", `{"names":["swap","three","four"]}`)
		r.eventually("the new list", func() bool { return h.heard("tools changed") > told && h.toolNames() == "a__swap a__three a__four" })
		r.contains(h.call("a__one", "{}"), "failed", `no tool "one"`)

		lists := r.journal.Count(protocol.ListTools)
		h.call("a__swap", `{"broken":true}`)
		r.journal.Await(r, protocol.ListTools, lists+1)
		r.equal("a call", h.call("a__three", "{}"), "{}")
		r.equal("after a failed refresh", h.toolNames(), "a__swap a__three a__four")
	})
}

func TestAListThatChangedBetweenRunsIsAnnouncedOnConnecting(t *testing.T) {
	everyPairing(t, func(r *rig) {
		const tools = `[{"name":"echo","inputSchema":{"type":"object"}},{"name":%q,"inputSchema":{"type":"object"}}]`
		catalog := r.file(fmt.Sprintf(tools, "old"))
		r.fake("a", "", "--catalog", catalog)
		r.equal("the first run", r.connect("ada").toolNames(), "a__echo a__old")
		r.engine.Close()
		r.engine = nil

		r.must(os.WriteFile(catalog, fmt.Appendf(nil, tools, "new"), 0o600))
		h := r.connect("ada")
		r.equal("from the cache", h.toolNames(), "a__echo a__old")
		h.listening("toolsListChanged")
		h.call("a__echo", "{}")
		h.hears("tools changed")
		r.equal("afterwards", h.toolNames(), "a__echo a__new")
	})
}

func TestProgressKeepsCallsAliveWhileASilentOneTimesOut(t *testing.T) {
	t.Parallel()
	// The pairings wait for the timeout side by side.
	var checks []func()
	for _, overHTTP := range []bool{false, true} {
		for _, hostEra := range []string{protocol.LatestLegacy, protocol.Modern} {
			for _, serverEra := range []string{protocol.LatestLegacy, protocol.Modern} {
				r := newRig(t, overHTTP, hostEra, serverEra)
				r.fake("a", `"callTimeoutMs":3000`)
				h := r.connect("ada")
				arguments, open := r.latch(50)
				watched, unwatched := h.begin(t.Context(), "a__sleep", arguments, mcp.Meta{"progressToken": "mine"}), h.begin(t.Context(), "a__sleep", arguments, nil)
				h.hears("progress mine")
				r.journal.Await(t, "call sleep", 2)
				silent := h.begin(t.Context(), "a__sleep", `{"ms":600000}`, nil)
				checks = append(checks, func() {
					r.contains(<-silent, "timed out")
					r.journal.Await(t, `cancel sleep {"ms":600000}`, 1)
					open()
					r.equal("with a token", <-watched, "slept")
					r.equal("without", <-unwatched, "slept")
					wire := h.received()
					r.equal("progress under the host's token", strings.Count(wire, `"progressToken":"mine"`), strings.Count(wire, protocol.Progress))
				})
			}
		}
	}
	for _, check := range checks {
		check()
	}
}

func TestCancellingOneCallLeavesTheOther(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", "")
		h := r.connect("ada")
		arguments, open := r.latch(0)
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		dropped, kept := h.begin(ctx, "a__sleep", `{"ms":600000}`, nil), h.begin(r.Context(), "a__sleep", arguments, nil)
		r.journal.Await(r, "call sleep", 2)
		cancel()
		r.contains(<-dropped, "failed")
		r.journal.Await(r, `cancel sleep {"ms":600000}`, 1)
		open()
		r.equal("the other call", <-kept, "slept")
		r.equal("cancellations", r.journal.Count("cancel"), 1)
	})
}

func TestDigitsSurviveBothWays(t *testing.T) {
	everyPairing(t, func(r *rig) {
		const arguments = `{"z":9007199254740993,"a":1.10}`
		r.fake("a", "")
		r.fake("b", `"exposure":"deferred"`)
		h := r.connect("ada")
		r.equal("direct", h.call("a__echo", arguments), arguments)
		r.equal("wrapped", h.call("call_tool", `{"name":"b__echo","arguments":`+arguments+`}`), arguments)
		r.equal("at the servers", r.journal.Count("call echo "+arguments), 2)
		r.equal("at the host", strings.Count(h.received(), `"structuredContent":`+arguments), 2)
	})
}

func TestResultsAndErrorsPassByteForByte(t *testing.T) {
	everyPairing(t, func(r *rig) {
		const (
			content = `"content":[{"type":"image","mimeType":"image/png","data":"AAEC"},{"data":"AAEC","type":"audio","mimeType":"audio/wav"},{"type":"hologram","depth":1.50}]`
			members = content + `,"isError":true,"structuredContent":{"n":"no number"},"novel":[1E+2],"_meta":{"acme/trace":"t"`
			tool    = `{"name":"raw","inputSchema":{"type":"object"},"outputSchema":{"type":"object","properties":{"n":{"type":"number"}}},"annotations":{"readOnlyHint":true}}`
		)
		r.fake("a", "", "--catalog", r.file("["+tool+"]"))
		r.fake("b", `"exposure":"deferred"`)
		h := r.connect("ada")
		h.call("a__raw", `{"result":{`+members+`}}}`) // the SDK cannot read the unknown block, so the bytes are checked
		r.contains(h.received(), `"result":{`+members)
		h.call("call_tool", `{"name":"b__raw","arguments":{"result":{`+content+`,"isError":true}}}`)
		r.equal("blocks and isError, directly and wrapped", strings.Count(h.received(), content+`,"isError":true`), 2)

		const failure = `{"code":-31999,"message":"out of tea","data":{"pots":9007199254740993}}`
		_, err := h.CallTool(r.Context(), &mcp.CallToolParams{Name: "a__raw", Arguments: rawjson.Value(`{"error":` + failure + `}`)})
		if rpc, ok := errors.AsType[*sdkrpc.Error](err); !ok || rpc.Code != -31999 {
			r.Errorf("got %v, want the server's error", err)
		}
		r.contains(h.received(), `"error":`+failure)
	})
}

func TestMetaAndIconsPass(t *testing.T) {
	everyPairing(t, func(r *rig) {
		const members = `"icons":[{"src":"data:image/png;base64,AAEC","sizes":["48x48"]}],"inputSchema":{"type":"object","properties":{}},"_meta":{"ui":{"resourceUri":"ui://a/view"}},"novel":1.0}`
		r.fake("a", "", "--catalog", r.file(`[{"name":"params",`+members+`]`))
		h := r.connect("ada")
		r.equal("tools", h.toolNames(), "a__params")
		r.contains(h.received(), `{"name":"a__params",`+members)
		sent := h.try(r.Context(), "a__params", "{}", mcp.Meta{"acme/trace": "t1"})
		r.contains(sent, `"acme/trace":"t1"`)
		r.equal("the server is told a revision", strings.Contains(sent, protocol.MetaVersion), r.serverEra == protocol.Modern)
	})
}

func TestOnlyShowsAServerAsItIs(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", "", "--tools", "echo,swap", "--instructions", "Be kind.")
		r.fake("b", "")
		r.options.Only = "a"
		h := r.connect("ada")
		greeting := h.InitializeResult()
		r.equal("name", greeting.ServerInfo.Name, "fakemcp")
		r.equal("instructions", greeting.Instructions, "Be kind.")
		r.equal("prompts may change", greeting.Capabilities.Prompts.ListChanged, false)
		r.equal("tools", h.toolNames(), "echo swap")
		r.equal("a call", h.call("echo", `{"n":1}`), `{"n":1}`)
		r.contains(h.call("b__echo", "{}"), "failed")
		r.equal("servers started", r.journal.Count("start"), 1)

		h.listening("toolsListChanged")
		h.call("swap", `{"names":["echo","swap"]}`)
		h.hears("tools changed")
	})
}

func TestPipedRequestsAreAnsweredAfterTheInputEnds(t *testing.T) {
	t.Parallel()
	r := newRig(t, false, protocol.LatestLegacy, protocol.LatestLegacy)
	r.fake("a", "")
	r.start()
	session, err := r.engine.Open(r.options)
	r.must(err)
	defer session.Close()
	const lines = "not JSON\n" + `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"a__echo","arguments":{"n":1}}}` + "\n"
	h := new(host)
	r.must(gateway.Serve(t.Context(), session, strings.NewReader(lines), h, gateway.Options{Linger: patience}))
	r.contains(h.received(), `"id":null,"error":{"code":-32700`, `"id":"x","result"`)
}
