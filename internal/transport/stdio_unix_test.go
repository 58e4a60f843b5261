//go:build unix

package transport

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/proc"
	"github.com/toolpost/toolpost/internal/protocol"
)

func startScript(t *testing.T, script string) peer {
	return start(t, proc.Spec{Command: "sh", Args: []string{"-c", script}, Env: environ.Env{"PATH": "/usr/bin:/bin", "RESULT": emptyResult}})
}

func TestNoiseGoesToTheLog(t *testing.T) {
	p := startScript(t, `echo $$; echo; echo '{"level":"info"}'; read request
		head -c 10000000 /dev/zero | tr '\0' e >&2; printf '\r\nlast' >&2; echo "$RESULT"; cat`)
	p.call(protocol.Ping, "")
	p.Close()
	const skipped = "skipped output that is not JSON-RPC: "
	pid := strconv.Itoa(p.Conn.(interface{ PID() int }).PID())
	want := []string{strings.Repeat("e", maxNote) + "…", "last", skipped + pid, skipped + `{"level":"info"}`}
	if slices.Sort(p.notes); !slices.Equal(p.notes, want) {
		t.Errorf("got %.60q", p.notes)
	}
}

func TestExitIsLostAfterTheLastReply(t *testing.T) {
	// The child keeps stdout open.
	p := startScript(t, `sleep 60 & echo "$RESULT"; echo no token >&2; exit 3`)
	const reason = "code 3; its stderr ended with: no token"
	expectFailure(t, <-p.lost, outcome{ran: fault.RanUnknown}, reason)
	if len(p.messages) != 1 {
		t.Errorf("%d messages came first", len(p.messages))
	}
	expectFailure(t, p.try(protocol.Ping, ""), outcome{ran: fault.RanNo, gone: true}, reason)
}

func TestClosedStdoutIsLost(t *testing.T) {
	expectFailure(t, <-startScript(t, "exec >&-; read never").lost, outcome{ran: fault.RanUnknown}, "closed its stdout")
}

func TestServerThatDoesNotReadHoldsUpNobody(t *testing.T) {
	t.Parallel()
	p := startScript(t, "exec sleep 600")
	for range 3 {
		p.send(protocol.CallTool, `"`+strings.Repeat("x", 1<<20)+`"`)
	}
	if p.Close(); len(p.lost) > 0 {
		t.Errorf("Close was reported as a loss: %v", <-p.lost)
	}
}
