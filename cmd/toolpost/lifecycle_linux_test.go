package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
)

// rigStubborn is a wrapper around a server whose child ignores the end of stdin and SIGTERM.
const rigStubborn = `{"mcpServers": {"fake": {"command": "sh", "args": ["-c", "fakemcp --grandchild \"$0\"; true", %q]}}}`

func TestDisablingOrRemovingAServerLeavesNoDescendant(t *testing.T) {
	t.Parallel()
	for _, command := range []string{"disable", "remove"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.configure(rigStubborn, r.journal.Flag())
			r.serve().ask("fake.pid")
			r.run("call", "fake.pid")
			r.journal.Await(t, "grandchild", 2)
			r.run(command, "fake")
			r.awaitCount("", 2) // the gateway and the daemon
			r.daemon()
		})
	}
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	t.Parallel()
	for owner, start := range map[string]func(*rig) rigProcess{
		"host": func(r *rig) rigProcess {
			r.host(r.other("sh", "-c", `cat -u | "$0" serve`, r.program)).begin("fake.sleep", r.held())
			return slices.DeleteFunc(r.processes(""), func(p rigProcess) bool { return p.line != "cat -u " })[0]
		},
		"gateway": func(r *rig) rigProcess {
			host := r.serve()
			host.begin("fake.sleep", r.held())
			return host.rigProcess
		},
		"daemon": func(r *rig) rigProcess {
			go r.call("fake.sleep", r.held())
			return r.daemon()
		},
	} {
		t.Run(owner, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.configure(rigStubborn, r.journal.Flag())
			victim := start(r)
			r.journal.Await(t, "grandchild", 1)
			r.journal.Await(t, "call sleep", 1)
			killed := time.Now()
			victim.signal(syscall.SIGKILL)
			r.awaitCount("", 0)
			t.Logf("all had gone after %v", time.Since(killed).Round(100*time.Millisecond))
		})
	}
}

func TestCallThatMayHaveRunIsNeverSentAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	url := fakemcp.New(r.journal.Flag()).Listen(t)
	r.configure(`{"mcpServers": {
		"stdio": {FAKE()}, "shared": {FAKE(), "share": "user"},
		"http": {"url": "%[1]s/mcp"}, "sse": {"url": "%[1]s/sse", "type": "sse"}, "ws": {"url": "ws%[2]s/ws"}
	}}`, url, strings.TrimPrefix(url, "http"))
	for face, call := range map[string]func(tool, arguments string) rigReply{"shell": r.call, "gateway": r.serve().call} {
		for _, server := range []string{"stdio", "shared", "http", "sse", "ws"} {
			arguments := fmt.Sprintf(`{"from":"%s to %s"}`, face, server)
			call(server+".crash", arguments).wantFailure(t, fault.ConnectionLost, fault.RanUnknown, "outcome is unknown")
			if next, sent := call(server+".echo", "{}"), r.journal.Count("call crash "+arguments); next.text != "{}" || sent != 1 {
				t.Errorf("%s was sent %d times, and the next call got %+v", arguments, sent, next)
			}
		}
	}
}

func TestChangedToolsReachHostsTheCacheAndSearch(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	catalog := filepath.Join(r.home, "tools.json")
	offer := func(a, b string) {
		r.check(os.WriteFile(catalog, fmt.Appendf(nil, `[{"name":%q},{"name":%q},{"name":"swap"}]`, a, b), 0o600))
	}
	finds := func(found, lost string) {
		t.Helper()
		starts := r.journal.Count("start")
		if got := r.run("search", found+" "+lost, "--no-daemon"); !strings.Contains(got, found) || strings.Contains(got, lost) || r.journal.Count("start") != starts {
			t.Errorf("want %s and not %s from the cache, got %s", found, lost, got)
		}
	}
	offer("apple", "banana")
	r.configure(`{"mcpServers": {"fake": {FAKE(--catalog %s), "share": "user"}}}`, catalog)
	first, second := r.serve(), r.serve()
	first.tools()
	second.tools()
	first.ask("fake.apple")
	second.ask("fake.apple")

	first.call("fake.swap", `{"names":["cherry","date","swap"]}`)
	first.awaitTools("fake__cherry fake__date fake__swap")
	second.awaitTools("fake__cherry fake__date fake__swap")
	finds("cherry", "apple")

	first.call("fake.swap", `{"broken":true}`)
	r.until("the catalogue is stale", func() bool { return r.status().Servers[0].Stale })
	if first.ask("fake.cherry"); first.tools() != "fake__cherry fake__date fake__swap" {
		t.Errorf("after a failed refresh the tools are %q", first.tools())
	}

	r.stop("fake")
	offer("elder", "fig")
	first.ask("fake.elder")
	first.awaitTools("fake__elder fake__fig fake__swap")
	finds("elder", "cherry")
}

func TestEditReconnectsOnlyTheChangedServerAndLetsItsCallsFinish(t *testing.T) {
	t.Parallel()
	for _, share := range []string{"session", "user"} {
		t.Run(share, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			const settings = `{"defaults": {"share": %q}, "mcpServers": {"edited": {FAKE(), "env": {"EDITION": %q}}, "other": {FAKE()}}}`
			r.configure(settings, share, "first")
			host := r.serve()
			edited, other, shells, shellsOther := host.ask("edited.pid"), host.ask("other.pid"), r.run("call", "edited.pid"), r.run("call", "other.pid")
			fromHost, fromShell := host.begin("edited.sleep", r.held()), make(chan rigReply, 1)
			go func() { fromShell <- r.call("edited.sleep", r.held()) }()
			r.journal.Await(t, "call sleep", 2)

			r.configure(settings, share, "second")
			r.until("the edit has reached the gateway", func() bool { return host.call("edited.getenv", `{"name":"EDITION"}`).text == "second" })
			if got := r.run("call", "edited.getenv", "name=EDITION"); got != "second" {
				t.Errorf("the shell reached the %s edition", got)
			}
			r.release()
			if first, second := fromHost(), <-fromShell; first.text != "slept" || second.text != "slept" {
				t.Errorf("the calls in flight got %+v and %+v", first, second)
			}
			r.awaitGone(edited)
			r.awaitGone(shells)
			if host.ask("other.pid") != other || r.run("call", "other.pid") != shellsOther {
				t.Error("the other server was restarted")
			}
		})
	}
}

func TestPolicyExposureAndMistakesReconnectNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	const settings = `{"policy": {"deny": [%s]}, "defaults": {"toolExposure": {"echo": %q}}, "mcpServers": {
		"own": {FAKE(--tools echo,pid,write)}, "shared": {FAKE(--tools echo,pid,write), "share": "user"}%s}}`
	r.configure(settings, "", "direct", "")
	host := r.serve()
	pids := func() string { return host.ask("own.pid") + " " + host.ask("shared.pid") }
	before, shells := pids(), r.run("call", "own.pid")
	host.tools()

	r.configure(settings, `"*__write"`, "deferred", "")
	host.awaitTools("own__pid shared__pid")

	r.configure(`{"mcpServers": {`)
	r.until("the gateway reports the mistake", func() bool { return strings.Contains(r.read(host.stderr), "keeping the last good settings") })
	host.call("shared.write", "{}").wantFailure(t, fault.Denied, fault.RanNo, "policy")
	if exit := r.try("call", "own.pid"); exit.status != 2 || pids() != before {
		t.Errorf("with a broken file the gateway has %s, want %s; a new command got %+v", pids(), before, exit)
	}

	r.configure(settings, `"*__write"`, "deferred", `, "added": {FAKE(--tools pid)}`)
	host.awaitTools("added__pid own__pid shared__pid")
	if pids() != before || r.run("call", "own.pid") != shells || strings.Count(r.read(host.stderr), "\n") != 1 {
		t.Errorf("want no restart and one report: %q, %s", r.journal.Lines("start"), r.read(host.stderr))
	}
}
