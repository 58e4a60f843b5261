package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/fault"
)

const rigOneServer = `{"mcpServers": {"fake": {FAKE()}}}`

func TestTwentyCommandsAtOnceStartOneDaemon(t *testing.T) {
	r := newRig(t)
	r.configure(rigOneServer)
	exits := make([]rigExit, 20)
	var running sync.WaitGroup
	for i := range exits {
		running.Go(func() { exits[i] = r.try("call", "fake.pid") })
	}
	running.Wait()
	if len(slices.Compact(exits)) != 1 || exits[0].status != 0 || exits[0].stderr != "" {
		t.Errorf("want one answer, got %+v", exits)
	}
	if daemons, log := r.processes(rigDaemon), r.read(daemon.LogFile(r.dirs())); len(daemons) != 1 || log != "" || r.journal.Count("start") != 1 {
		t.Errorf("%d servers were started under the daemons %v, whose log has %q", r.journal.Count("start"), daemons, log)
	}
}

func TestDaemonIsPrivateHoweverLongTheHome(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.profile = r.folder(strings.Repeat("long", 50) + "/" + strings.Repeat("path", 50))
	r.configure(rigOneServer)
	if first, second := r.try("call", "fake.pid"), r.try("call", "fake.pid"); first != second || first.stderr != "" {
		t.Fatalf("no server stayed warm: %+v, then %+v", first, second)
	}
	socket := string(daemon.Engines(r.dirs())[0])
	for _, path := range []string{socket, filepath.Dir(socket)} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info, err)
		}
	}
}

func TestOldBuildsDaemonDrains(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	built, err := exec.LookPath(r.program)
	r.check(err)
	r.program = filepath.Join(r.folder("bin"), "toolpost")
	r.check(r.other("cp", built, r.program).Run())
	r.configure(`{"mcpServers": {"fake": {FAKE(), "share": "user"}}}`)

	oldServer, oldDaemon := r.run("call", "fake.pid"), r.daemon()
	host := r.serve()
	inFlight := host.begin("fake.sleep", r.held())
	r.journal.Await(t, "call sleep", 1)

	r.check(os.Chtimes(r.program, time.Time{}, time.Unix(1e9, 0))) // as good as an upgrade
	newServer := r.run("call", "fake.pid")
	if r.release(); newServer == oldServer || inFlight().text != "slept" {
		t.Fatal("want a new server for the new build, and the old call finished")
	}
	r.stop("fake") // which ends the gateway's loan, as its idle timeout would
	r.until("the old daemon has gone", func() bool { return !slices.Contains(r.processes(rigDaemon), oldDaemon) })

	if host.ask("fake.pid") != r.run("call", "fake.pid") || r.read(host.stderr) != "" {
		t.Errorf("the old gateway does not share with the new build: %s", r.read(host.stderr))
	}
}

func TestWithoutADaemonTheEngineRunsInProcessAndSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(`{"mcpServers": {"fake": {FAKE(), "share": "user"}}}`)
	r.check(os.MkdirAll(r.dirs().State, 0o700))
	r.check(os.WriteFile(r.dirs().In("locks"), nil, 0o600))

	exit := r.try("call", "fake.write", "text=once")
	if exit.stdout != `{"text":"once"}` || !strings.Contains(exit.stderr, "running in this process") || r.journal.Count("call") != 1 {
		t.Errorf("%d calls: %+v", r.journal.Count("call"), exit)
	}
	if left := r.processes(""); len(left) > 0 {
		t.Errorf("the command left %v", left)
	}
	host := r.serve()
	if host.ask("fake.pid"); !strings.Contains(r.read(host.stderr), "shared servers run in this process") {
		t.Errorf("the gateway said %q", r.read(host.stderr))
	}
}

func TestHungDaemonIsAnErrorAndCanBeStopped(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(rigOneServer)
	r.run("call", "fake.pid")
	r.daemon().freeze(r)

	var stopped rigExit
	var waiting sync.WaitGroup
	other := newRig(t) // so that the two waits overlap
	other.configure(rigOneServer)
	other.run("call", "fake.pid")
	other.daemon().freeze(other)
	waiting.Go(func() { stopped = other.try("daemon", "stop") })

	var listed rigExit
	waiting.Go(func() { listed = r.try("tools") }) // which is not handed over, as a call is
	r.call("fake.write", "{}").wantFailure(t, fault.Unavailable, fault.RanNo, "does not answer")
	if waiting.Wait(); listed.status != 4 || !strings.Contains(listed.stderr, "does not answer") {
		t.Errorf("tools: %+v", listed)
	}
	r.daemon().signal(syscall.SIGCONT)
	if r.run("call", "fake.pid"); r.journal.Count("call write") != 0 || r.journal.Count("start") != 1 {
		t.Errorf("something was done after all: %q", r.journal.Lines(""))
	}
	if stopped.status != 0 || len(other.processes(rigDaemon)) != 0 {
		t.Errorf("daemon stop: %+v", stopped)
	}
}

func TestDaemonHoldsNoDescriptorOfTheShell(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(rigOneServer)
	reader, writer, err := os.Pipe()
	r.check(err)
	defer reader.Close()
	cmd := r.command("call", "fake.pid")
	cmd.ExtraFiles = []*os.File{writer}
	r.check(cmd.Run())
	r.check(writer.Close())
	r.check(reader.SetDeadline(time.Now().Add(rigPatience)))
	_, err = io.ReadAll(reader)
	r.check(err)
	r.daemon()
}
