package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
)

func TestInterruptCancelsOnlyItsOwnCall(t *testing.T) {
	for name, args := range map[string][]string{"daemon": nil, "in process": {"--no-daemon"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.configure(rigOneServer)
			other := make(chan rigReply, 1)
			go func() { other <- r.call("fake.sleep", r.held()) }()
			r.journal.Await(t, "call sleep", 1)
			interrupted := r.command(append([]string{"call", "fake.sleep", "ms=600000"}, args...)...)
			r.check(interrupted.Start())
			r.journal.Await(t, "call sleep", 2)
			r.check(interrupted.Process.Signal(os.Interrupt))
			r.journal.Await(t, "cancel", 1)
			r.release()
			if err, reply, cancelled := interrupted.Wait(), <-other, r.journal.Lines("cancel"); err == nil || reply.text != "slept" || !slices.Equal(cancelled, []string{`sleep {"ms":600000}`}) {
				t.Errorf("it ended with %v and the other with %+v; the server cancelled %q", err, reply, cancelled)
			}
		})
	}
}

func TestASlowPipeGetsEveryByte(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(rigOneServer)
	for _, how := range []string{"starting the daemon", "with it running"} {
		cmd := r.command("call", "fake.blob", "bytes=2000000")
		stdout, err := cmd.StdoutPipe()
		r.check(err)
		r.check(cmd.Start())
		_, err = stdout.Read(make([]byte, 1))
		r.check(err)
		r.run("call", "fake.echo") // while the pipe is full
		rest, _ := io.ReadAll(stdout)
		if err := cmd.Wait(); err != nil || strings.Count(string(rest), "z") != 2000000-1 {
			t.Errorf("%s: got %d bytes and %v", how, 1+len(rest), err)
		}
	}
}

func TestAwkwardNamesReachTheirToolsAndNoiseReachesNoHost(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	names := []string{"a.b", "a_b", "a/b", "x__y", "検索", strings.Repeat("x", 79) + "a", strings.Repeat("x", 79) + "b"}
	r.configure(`{"mcpServers": {"fake": {FAKE(--junk --tools %s)}}}`, strings.Join(names, ","))
	host := r.serve() // which fails the test on any line that it did not ask for
	for _, visible := range strings.Fields(host.tools()) {
		host.ask(visible)
	}
	for _, name := range names {
		if n := r.journal.Count("call " + name + " "); n != 1 {
			t.Errorf("%s was called %d times", name, n)
		}
	}
}

func TestHintsNeverMakeACallRunAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	catalog := filepath.Join(r.home, "tools.json")
	r.check(os.WriteFile(catalog, []byte(`[{"name":"crash","annotations":{"readOnlyHint":true,"idempotentHint":true}}]`), 0o600))
	r.configure(`{"mcpServers": {"fake": {FAKE(--catalog %s)}}}`, catalog)
	for i, call := range []func(tool, arguments string) rigReply{r.call, r.serve().call} {
		call("fake.crash", fmt.Sprintf(`{"i":%d}`, i)).wantFailure(t, fault.ConnectionLost, fault.RanUnknown, "outcome is unknown")
	}
	if sent := r.journal.Lines("call "); len(sent) != 2 {
		t.Errorf("the server got %q", sent)
	}
}
