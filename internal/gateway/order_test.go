package gateway_test

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/protocol"
)

// pipe sends a gateway lines without waiting for any answer, and leaves its input open.
func (r *rig) pipe(lines ...string) {
	r.start()
	session, err := r.engine.Open(r.options)
	r.must(err)
	in, host := io.Pipe()
	done := make(chan error, 1)
	go func() { done <- gateway.Serve(r.Context(), session, in, io.Discard, gateway.Options{}) }()
	r.Cleanup(func() {
		r.must(<-done)
		session.Close()
	})
	greeting := `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}}}}`
	_, err = io.Copy(host, bytes.NewBufferString(greeting+"\n"+strings.Join(lines, "\n")+"\n"))
	r.must(err)
}

func callLine(id int, tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, id, tool, arguments)
}

func TestCallsReachAServerInTheOrderThatTheyWereSent(t *testing.T) {
	r := newRig(t, false, protocol.LatestLegacy, protocol.LatestLegacy)
	r.fake("a", `"enabled":true`)
	var lines, want []string
	for n := range 200 {
		arguments := fmt.Sprintf(`{"n":%d}`, n)
		line := callLine(n, "a__echo", arguments)
		if n%3 == 0 {
			line = callLine(n, "call_tool", `{"name":"a__echo","arguments":`+arguments+`}`)
		}
		lines, want = append(lines, line), append(want, arguments)
	}
	r.pipe(lines...)
	r.journal.Await(t, "call echo ", len(want))
	if got := r.journal.Lines("call echo "); !slices.Equal(got, want) {
		t.Errorf("the server got them as %v", got)
	}
}

func TestAScriptsParallelCallsReachAServerInItsOrder(t *testing.T) {
	r := newRig(t, false, protocol.LatestLegacy, protocol.LatestLegacy)
	r.fake("a", `"exposure":"codemode"`)
	var want []string
	for n := range 100 {
		want = append(want, fmt.Sprintf(`{"n":%d}`, n))
	}
	r.connect("host").call("run_code", `{"code":"await Promise.all(Array.from({length: 100}, (_, n) => tools.a__echo({n})))"}`)
	if got := r.journal.Lines("call echo "); !slices.Equal(got, want) {
		t.Errorf("the server got them as %v", got)
	}
}

func TestACallThatIsHeldUpHoldsUpNoLaterOne(t *testing.T) {
	r := newRig(t, false, protocol.LatestLegacy, protocol.LatestLegacy)
	r.fake("a", `"permission":"ask","autoApprove":["echo"],"disabledTools":["crash"]`)
	r.fake("silent", `"startupTimeoutMs":600000`, "--silent")
	r.pipe(
		callLine(1, "silent__echo", "{}"), callLine(2, "a__write", "{}"), callLine(3, "a__crash", "{}"), callLine(4, "a__nothing", "{}"),
		`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"a__echo","_meta":{"io.modelcontextprotocol/protocolVersion":"2999-01-01"}}}`,
		callLine(6, "a__echo", `{"last":true}`),
	)
	r.journal.Await(t, `call echo {"last":true}`, 1)
	r.equal("calls", r.journal.Count("call "), 1)
}
