package transport

import (
	"os"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/proc"
	"github.com/toolpost/toolpost/internal/protocol"
)

func start(t *testing.T, spec proc.Spec) peer {
	t.Helper()
	spec.Env["HOME"] = t.TempDir()
	in := newInbox()
	conn, err := StartStdio(t.Context(), spec, in)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return peer{conn, in, t}
}

func TestStdioWithARealServer(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	p := start(t, proc.Spec{Command: self, Env: environ.Env{"PLAY_SERVER": "1"}}).handshake()
	p.expectLetters(3)
	p.expectLetters(20 << 20)
	if p.Close(); len(p.lost) > 0 {
		t.Errorf("Close was reported as a loss: %v", <-p.lost)
	}
	expectFailure(t, p.try(protocol.Ping, ""), outcome{ran: fault.RanNo, gone: true}, "closed")
}

func TestLongLineIsNotCutInsideACredential(t *testing.T) {
	p := new(inbox)
	note(p, "", []byte(strings.Repeat("e", maxNote-16)+" ghp_4Kq8ZxT1mWv7Rb2NcY9d"))
	if strings.Contains(p.notes[0], "ghp_") {
		t.Errorf("the note ends with %s", p.notes[0][maxNote-20:])
	}
}
