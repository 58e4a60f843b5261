package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
)

func TestShareSaysWhoUsesOneInstance(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(`{"mcpServers": {"session": {FAKE()}, "project": {FAKE(), "share": "project"}, "user": {FAKE(), "share": "user"}}}`)
	first, neighbour, elsewhere := r.serve(), r.serve(), r.in("elsewhere").serve()
	for server, want := range map[string][3]bool{"session": {}, "project": {true, true, false}, "user": {true, true, true}} {
		tool := server + ".pid"
		pid := first.ask(tool)
		if got := [3]bool{neighbour.ask(tool) == pid, r.run("call", tool) == pid, elsewhere.ask(tool) == pid}; got != want {
			t.Errorf("share %s: a gateway here, the shell here and a gateway elsewhere get the same instance: %v, want %v", server, got, want)
		}
	}

	own, shared := first.ask("session.pid"), first.ask("project.pid")
	first.close()
	neighbour.close()
	if r.awaitGone(own); r.run("call", "project.pid") != shared {
		t.Error("the shared instance ended with its gateways")
	}
}

func TestDifferentEnvironmentsNeverShareAnInstance(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(`{"mcpServers": {
		"named": {FAKE(), "env": {"DB": "${DB}"}, "share": "user"},
		"asked": {FAKE(), "env": {"DB": "${cmd:echo $DB}"}, "share": "user"},
		"inherited": {"command": "fakemcp", "inheritEnv": true},
		"unaware": {FAKE()}
	}}`)
	for _, db := range []string{"production", "staging", "production"} {
		user := r.in("work", "DB="+db)
		host := user.serve()
		for server, want := range map[string]string{"named": db, "asked": db, "inherited": db, "unaware": ""} {
			for _, reply := range []rigReply{user.call(server+".getenv", `{"name":"DB"}`), host.call(server+".getenv", `{"name":"DB"}`)} {
				if reply != (rigReply{text: want}) {
					t.Errorf("%s, for %s: %+v, want %q", server, db, reply, want)
				}
			}
		}
		host.close()
	}
	if reply := r.call("named.getenv", `{"name":"DB"}`); reply.failure == nil {
		t.Errorf("a caller with no DB got %q, which is the daemon's", reply.text)
	}
}

func TestBorrowedCallFailsOnceWhenTheDaemonDies(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(`{"mcpServers": {"shared": {FAKE(), "share": "user"}, "own": {FAKE()}}}`)
	host := r.serve()
	shared, own := host.ask("shared.pid"), host.ask("own.pid")
	inFlight := host.begin("shared.sleep", r.held())
	r.journal.Await(t, "call sleep", 1)

	r.daemon().signal(syscall.SIGKILL)
	inFlight().wantFailure(t, fault.ConnectionLost, fault.RanUnknown, "outcome is unknown")
	r.awaitGone(shared)
	if host.ask("shared.pid") != r.run("call", "shared.pid") || host.ask("own.pid") != own || r.journal.Count("call sleep") != 1 {
		t.Errorf("want a new daemon's instance, the gateway's own untouched, and nothing sent twice: %q", r.journal.Lines("call"))
	}
}

func TestBorrowerLearnsWhyAServerCannotStart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	reason := filepath.Join(r.home, "reason")
	r.check(os.WriteFile(reason, []byte("the licence has run out"), 0o600))
	r.configure(`{"mcpServers": {"shared": {FAKE(--exit-while %s), "share": "user"}}}`, reason)
	host := r.serve()
	borrowed := host.call("shared.pid", "{}")
	borrowed.wantFailure(t, fault.Unavailable, fault.RanNo, "the licence has run out")
	if direct := r.call("shared.pid", "{}").failure; direct == nil || borrowed.failure.Message != direct.Message {
		t.Errorf("the borrower got %q, and the shell %v", borrowed.failure, direct)
	}
	r.check(os.Remove(reason))
	host.ask("shared.pid")
}

func TestTenHostsListFromTheCacheAndShareOneStart(t *testing.T) {
	r := newRig(t)
	r.configure(`{"mcpServers": {"fake": {FAKE(--tools write), "share": "user"}}}`)
	r.run("tools")
	r.run("daemon", "stop")
	r.awaitCount("", 0)

	hosts := make([]*rigHost, 10)
	for i := range hosts {
		if hosts[i] = r.serve(); hosts[i].tools() != "fake__write" {
			t.Fatalf("listed %q", hosts[i].tools())
		}
	}
	if running := r.processes(""); len(running) != len(hosts) || r.journal.Count("start") != 1 {
		t.Fatalf("listing started something: %v", running)
	}
	var replies []func() rigReply
	for i, host := range hosts {
		host.lastID = 0
		replies = append(replies, host.begin("fake.write", fmt.Sprintf(`{"host":%d}`, i)))
	}
	for i, reply := range replies {
		if got := reply(); got.text != fmt.Sprintf(`{"host":%d}`, i) {
			t.Errorf("host %d got %+v", i, got)
		}
	}
	if starts := r.journal.Count("start") - 1; starts != 1 {
		t.Errorf("the calls started %d servers", starts)
	}
}

func TestIdleTimeoutStopsWarmInstancesButNotAHostsOwn(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(`{"defaults": {"idleTimeoutMs": 200}, "mcpServers": {"own": {FAKE()}, "shared": {FAKE(), "share": "user"}}}`)
	host := r.serve()
	own := host.ask("own.pid")
	if reply := host.call("shared.sleep", `{"ms":600}`); reply.text != "slept" {
		t.Errorf("a call that outlasts the timeout: %+v", reply)
	}
	shared := host.ask("shared.pid")
	r.awaitGone(shared)
	r.awaitGone(r.run("call", "own.pid"))
	if host.ask("own.pid") != own || host.ask("shared.pid") == shared {
		t.Error("want the host's own instance kept, and the shared one started again")
	}
}
