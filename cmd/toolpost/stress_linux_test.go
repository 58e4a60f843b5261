package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFullDiskLosesNothingAndStopsNoCall(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(`{"mcpServers": {"fake": {FAKE()}}} // %s`, strings.Repeat("padding ", 200))
	before := r.read(r.dirs().ConfigFile())
	withRoom := func(blocks string, args ...string) rigExit {
		return r.finish(r.other("sh", append([]string{"-c", `ulimit -f "$0" && exec "$@"`, blocks, r.program}, args...)...))
	}
	exit := withRoom("1", "add", "other", "--", "fakemcp")
	left, _ := filepath.Glob(filepath.Join(r.profile, ".*"))
	if exit.status == 0 || !strings.Contains(exit.stderr, "config.json") || r.read(r.dirs().ConfigFile()) != before || len(left) > 0 {
		t.Errorf("a write that was cut short left %v and: %+v", left, exit)
	}
	if exit := withRoom("0", "call", "fake.echo", "--no-daemon"); exit.stdout != "{}" || !strings.Contains(exit.stderr, "not being recorded") {
		t.Errorf("in process: %+v", exit)
	}
	withRoom("0", "call", "fake.echo") // which starts a daemon with no room
	if exit := r.try("call", "fake.echo"); exit.stdout != "{}" || !strings.Contains(exit.stderr, "not being recorded") {
		t.Errorf("through the daemon: %+v", exit)
	}
	if exit := withRoom("0", "doctor"); exit.status != 1 || !strings.Contains(exit.stdout, "cannot write") {
		t.Errorf("doctor: %+v", exit)
	}
}

func TestHomeThatCannotBeWrittenStopsNoCall(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(`{"mcpServers": {"fake": {FAKE(--tools echo), "share": "user"}}}`)
	r.check(os.Symlink("/proc/self/nowhere", r.dirs().State)) // permissions would not hold root back
	if exit := r.try("call", "fake.echo"); exit.stdout != "{}" || !strings.Contains(exit.stderr, "not being recorded") {
		t.Errorf("from the shell: %+v", exit)
	}
	if host := r.serve(); host.tools() != "fake__echo" || host.ask("fake.echo") != "{}" {
		t.Errorf("through a gateway: %s", r.read(host.stderr))
	}
}

func TestHostThatStopsReadingHoldsUpNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.configure(`{"mcpServers": {"fake": {FAKE(), "share": "user"}}}`)
	stalled, other := r.serve(), r.serve()
	stalled.ask("fake.pid")
	var answers []func() rigReply
	stalled.reading.Lock()
	for range 8 {
		answers = append(answers, stalled.begin("fake.blob", `{"bytes":1000000}`))
	}
	r.journal.Await(t, "call blob", 8)
	other.ask("fake.echo")
	r.run("call", "fake.echo")

	stalled.reading.Unlock()
	for i, answer := range answers {
		if reply := answer(); len(reply.text) != 1000000 {
			t.Errorf("answer %d has %d bytes and %v", i, len(reply.text), reply.failure)
		}
	}
}

func TestFloodsDelayNoAnswerAndFillNoDisk(t *testing.T) {
	r := newRig(t)
	notifications := filepath.Join(r.home, "notifications")
	r.check(os.WriteFile(notifications, []byte(strings.Repeat(
		fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":%q}}`, strings.Repeat("chatter ", 40))+"\n"+
			`{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`+"\n", 20000)), 0o600))
	r.configure(`{"mcpServers": {
		"chatty": {"command": "sh", "args": ["-c", "cat \"$0\"; exec fakemcp \"$1\"", %q, %q]},
		"noisy": {FAKE(--flood 10000000)}
	}}`, notifications, r.journal.Flag())
	host := r.serve()
	host.ask("chatty.echo")
	host.ask("noisy.echo")
	host.close()

	var logged int64
	r.check(filepath.Walk(r.dirs().In("logs"), func(_ string, info fs.FileInfo, err error) error {
		logged += info.Size()
		return err
	}))
	if lists := r.journal.Count("tools/list"); logged > 6<<20 || lists > 10 {
		t.Errorf("the floods caused %d bytes of logs and %d listings", logged, lists)
	}
}
