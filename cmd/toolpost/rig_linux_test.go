package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
)

var rigProgram = flag.String("program", "toolpost", "the `PROGRAM` that tests of processes run; the default is this test binary")

// rigPatience bounds every wait. It is a guard against a hang, never a measure of speed,
// but it must end before a fakemcp's stubborn grandchild would by itself.
const rigPatience = 90 * time.Second

// rig is a user with a home of their own, for tests that watch and signal processes.
// Every process that has this HOME was started by the test, and none may outlive it.
type rig struct {
	t       *testing.T
	program string
	home    string
	profile string // TOOLPOST_HOME
	dir     string // the current folder
	extra   []string
	journal fakemcp.Journal
}

func newRig(t *testing.T) *rig {
	t.Helper()
	root, err := os.MkdirTemp("", "rig") //nolint:usetesting // a path as short as a real home's, so that sockets are in their usual place
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{t: t, program: *rigProgram, home: root, profile: filepath.Join(root, "profile"), journal: fakemcp.NewJournal(t)}
	r.dir = r.folder("work")
	t.Cleanup(func() {
		defer func() {
			for _, survivor := range r.processes("") {
				survivor.signal(syscall.SIGKILL)
			}
			_, _ = os.RemoveAll(filepath.Dir(string(daemon.Own(r.dirs())))), os.RemoveAll(root)
		}()
		r.try("daemon", "stop")
		r.awaitCount("", 0)
		reports, _ := filepath.Glob(filepath.Join(root, "race.*"))
		for _, report := range reports {
			t.Errorf("%s", r.read(report))
		}
	})
	return r
}

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) dirs() home.Dirs {
	return home.Dirs{Config: r.profile, State: filepath.Join(r.profile, "state")}
}

// held returns the arguments with which the sleep tool waits for release.
func (r *rig) held() string { return fmt.Sprintf(`{"until":%q}`, filepath.Join(r.home, "released")) }

func (r *rig) release() { r.folder("released") }

func (r *rig) folder(name string) string {
	r.check(os.MkdirAll(filepath.Join(r.home, name), 0o700))
	return filepath.Join(r.home, name)
}

func (r *rig) read(path string) string {
	data, _ := os.ReadFile(path) // a missing file is an empty one
	return string(data)
}

// in returns the same user in another folder, with more variables.
func (r *rig) in(folder string, variables ...string) *rig {
	other := *r
	other.dir, other.extra = r.folder(folder), variables
	return &other
}

// configure replaces the user's config. In it, FAKE(flags) stands for the members that start a fakemcp.
func (r *rig) configure(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	for {
		before, rest, found := strings.Cut(text, "FAKE(")
		if !found {
			break
		}
		flags, after, _ := strings.Cut(rest, ")")
		words, _ := json.Marshal(append(strings.Fields(flags), r.journal.Flag()))
		text = fmt.Sprintf(`%s"command": "fakemcp", "args": %s, "inheritEnv": ["GORACE"]%s`, before, words, after)
	}
	r.check(home.Write(r.dirs().ConfigFile(), []byte(text), 0o600))
}

func (r *rig) command(args ...string) *exec.Cmd { return r.other(r.program, args...) }

func (r *rig) other(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.Env = r.dir, append([]string{
		"HOME=" + r.home, "TOOLPOST_HOME=" + r.profile, "PATH=" + os.Getenv("PATH"),
		"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(r.home, "race"),
	}, r.extra...)
	return cmd
}

// rigExit is how a command ended.
type rigExit struct {
	stdout, stderr string
	status         int
}

func (r *rig) finish(cmd *exec.Cmd) rigExit {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		return rigExit{stderr: err.Error(), status: -1}
	}
	defer time.AfterFunc(rigPatience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Wait()
	return rigExit{strings.TrimSpace(stdout.String()), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (r *rig) try(args ...string) rigExit { return r.finish(r.command(args...)) }

// run runs a command that must succeed, and returns its output.
func (r *rig) run(args ...string) string {
	r.t.Helper()
	exit := r.try(args...)
	if exit.status != 0 {
		r.t.Fatalf("toolpost %s: %+v", strings.Join(args, " "), exit)
	}
	return exit.stdout
}

// until waits for what no event announces.
func (r *rig) until(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(rigPatience); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s; the processes are %v", what, r.processes(""))
		}
	}
}

// What the command lines of some processes hold.
const (
	rigDaemon = " daemon run "
	rigServer = "/fakemcp --"
)

type rigProcess struct {
	pid  int
	line string
}

// processes returns the user's live processes whose command line holds part.
func (r *rig) processes(part string) (found []rigProcess) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !strings.Contains("\x00"+rigProcess{pid: pid}.file("environ"), "\x00HOME="+r.home+"\x00") {
			continue
		}
		if line := strings.ReplaceAll(rigProcess{pid: pid}.file("cmdline"), "\x00", " "); strings.Contains(line, part) {
			found = append(found, rigProcess{pid, line})
		}
	}
	return found
}

func (r *rig) awaitCount(part string, n int) {
	r.t.Helper()
	r.until(fmt.Sprintf("%d processes match %q", n, part), func() bool { return len(r.processes(part)) == n })
}

// awaitGone waits for the end of a process whose id a server printed.
func (r *rig) awaitGone(pid string) {
	r.t.Helper()
	r.until(pid+" has gone", func() bool {
		return !slices.ContainsFunc(r.processes(""), func(p rigProcess) bool { return strconv.Itoa(p.pid) == pid })
	})
}

func (r *rig) daemon() rigProcess {
	r.t.Helper()
	r.awaitCount(rigDaemon, 1)
	return r.processes(rigDaemon)[0]
}

func (p rigProcess) file(name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.pid, name)) // it may have gone
	return string(data)
}

func (p rigProcess) signal(signal syscall.Signal) { _ = syscall.Kill(p.pid, signal) }

func (p rigProcess) freeze(r *rig) {
	p.signal(syscall.SIGSTOP)
	r.until("it is frozen", func() bool { return strings.Contains(p.file("stat"), ") T ") })
}

func (p rigProcess) descriptors() int {
	open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.pid))
	return len(open)
}

// kilobytes returns a field of the process's status, such as RssAnon.
func (p rigProcess) kilobytes(field string) (size int) {
	_, rest, _ := strings.Cut(p.file("status"), field+":")
	_, _ = fmt.Sscan(rest, &size)
	return size
}

// onEngines runs an operation that reaches the user's running engines, and starts none.
func onEngines[In, Out any](r *rig, op control.Op[In, Out], in In) Out {
	r.t.Helper()
	server := control.NewServer(engine.New(engine.Options{Dirs: r.dirs()}))
	defer server.Close()
	out, err := op.Call(r.t.Context(), control.Local(server, control.Caller{Dir: r.dir, Route: policy.Shell}), in)
	r.check(err)
	return out
}

func (r *rig) status() control.StatusReport { return onEngines(r, control.Status, control.None{}) }

func (r *rig) stop(server string) { onEngines(r, control.Stop, control.Named{Name: server}) }

// rigHoldings is what all the engines hold together.
type rigHoldings struct {
	Engines, Goroutines, Descriptors int
	// The live heaps are measured after a collection. Resident memory is that of heaps and stacks.
	GatewaysLiveKiB, DaemonLiveKiB, ResidentMiB int
}

func (h rigHoldings) exceeds(other rigHoldings) bool {
	return h.Engines != other.Engines || h.Goroutines > other.Goroutines || h.Descriptors > other.Descriptors
}

func (r *rig) holdings() (held rigHoldings) {
	var resident int
	for _, engine := range r.status().Engines {
		held.Engines++
		held.Goroutines += engine.Goroutines
		held.Descriptors += rigProcess{pid: engine.PID}.descriptors()
		resident += rigProcess{pid: engine.PID}.kilobytes("RssAnon")
	}
	held.ResidentMiB = resident >> 10
	for _, socket := range daemon.Engines(r.dirs()) {
		live, _ := control.LiveHeap.Call(r.t.Context(), control.At(socket, control.Caller{}), control.None{}) // it may have been killed
		if socket.IsDaemon() {
			held.DaemonLiveKiB += int(live >> 10)
		} else {
			held.GatewaysLiveKiB += int(live >> 10)
		}
	}
	return held
}

// rigReply is the outcome of a call: its text, or a failure of toolpost's own.
type rigReply struct {
	text    string
	failure *fault.Error
}

func (r rigReply) wantFailure(t *testing.T, code fault.Code, ran fault.Ran, part string) {
	t.Helper()
	if r.failure == nil || r.failure.Code != code || r.failure.Ran != ran || !strings.Contains(r.failure.Message, part) {
		t.Fatalf("got %q and %#v, want %s with ran %s, saying %q", r.text, r.failure, code, ran, part)
	}
}

type rigMessage struct {
	ID     int
	Method string
	Result struct {
		Content []struct{ Text string }
		Tools   []struct{ Name string }
		Meta    map[string]*fault.Error `json:"_meta"`
	}
	Error *struct {
		fault.Error
		Code any `json:"code"` // a number on the wire
		Data map[string]*fault.Error
	}
}

func (m *rigMessage) reply() rigReply {
	const key = "toolpost/error"
	switch {
	case m.Error != nil && m.Error.Data[key] != nil:
		return rigReply{failure: m.Error.Data[key]}
	case m.Error != nil:
		m.Error.Error.Code = fault.Code(fmt.Sprint(m.Error.Code))
		return rigReply{failure: &m.Error.Error}
	case len(m.Result.Content) == 0:
		return rigReply{}
	default:
		return rigReply{m.Result.Content[0].Text, m.Result.Meta[key]}
	}
}

// call makes a call from the shell.
func (r *rig) call(tool, arguments string) rigReply {
	exit := r.try("call", tool, "--json", "--args", arguments)
	var m rigMessage
	if json.Unmarshal([]byte(exit.stdout), &m) != nil || m.Error == nil && json.Unmarshal([]byte(exit.stdout), &m.Result) != nil {
		r.t.Errorf("toolpost call %s: %+v", tool, exit)
	}
	return m.reply()
}

const rigHello = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`

// rigHost is an agent with a gateway of its own. It fails the test on an answer that it does not wait for.
type rigHost struct {
	rigProcess
	rig     *rig
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stderr  string // a file
	changed chan struct{}
	ended   chan struct{}
	reading sync.Mutex // whoever holds it keeps the host from reading

	mu      sync.Mutex
	lastID  int
	waiting map[int]chan *rigMessage
}

func (r *rig) serve(args ...string) *rigHost {
	r.t.Helper()
	return r.host(r.command(append([]string{"serve"}, args...)...))
}

func (r *rig) host(cmd *exec.Cmd) *rigHost {
	r.t.Helper()
	stderr, err := os.CreateTemp(r.home, "stderr")
	r.check(err)
	defer stderr.Close()
	h := &rigHost{
		rig: r, cmd: cmd, stderr: stderr.Name(), lastID: -1,
		changed: make(chan struct{}, 1), ended: make(chan struct{}), waiting: map[int]chan *rigMessage{},
	}
	h.stdin, err = cmd.StdinPipe()
	r.check(err)
	stdout, err := cmd.StdoutPipe()
	r.check(err)
	cmd.Stderr = stderr
	r.check(cmd.Start())
	h.pid = cmd.Process.Pid
	go h.read(stdout)
	r.t.Cleanup(h.close)
	h.await(h.send("initialize", rigHello))
	_, _ = io.WriteString(h.stdin, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	return h
}

func (h *rigHost) read(stdout io.Reader) {
	defer close(h.ended)
	for lines := bufio.NewReader(stdout); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			_ = h.cmd.Wait()
			return
		}
		h.reading.Lock()
		m := new(rigMessage)
		if err := json.Unmarshal(line, m); err != nil {
			h.rig.t.Errorf("%v: %.200s", err, line)
		}
		h.mu.Lock()
		switch waiter := h.waiting[m.ID]; {
		case m.Method == "notifications/tools/list_changed" && len(h.changed) == 0:
			h.changed <- struct{}{}
		case m.Method != "":
		case waiter == nil:
			h.rig.t.Errorf("an answer that nobody waits for: %.200s", line)
		default:
			delete(h.waiting, m.ID)
			waiter <- m
		}
		h.mu.Unlock()
		h.reading.Unlock()
	}
}

func (h *rigHost) close() {
	_ = h.stdin.Close()
	defer time.AfterFunc(rigPatience, func() {
		h.rig.t.Error("the gateway outlived its input")
		_ = h.cmd.Process.Kill()
	}).Stop()
	<-h.ended
}

func (h *rigHost) send(method, params string) <-chan *rigMessage {
	answer := make(chan *rigMessage, 1)
	h.mu.Lock()
	h.lastID++
	id := h.lastID
	h.waiting[id] = answer
	h.mu.Unlock()
	_, _ = fmt.Fprintf(h.stdin, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", id, method, params) // await tells of a failure
	return answer
}

func (h *rigHost) await(answer <-chan *rigMessage) *rigMessage {
	select {
	case m := <-answer:
		return m
	case <-h.ended:
	case <-time.After(rigPatience):
	}
	h.rig.t.Errorf("the gateway never answered; its stderr has: %.2000s", h.rig.read(h.stderr))
	return new(rigMessage)
}

// begin makes a call to server.tool, and returns the way to wait for it.
func (h *rigHost) begin(tool, arguments string) func() rigReply {
	answer := h.send("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, strings.Replace(tool, ".", "__", 1), arguments))
	return func() rigReply { return h.await(answer).reply() }
}

func (h *rigHost) call(tool, arguments string) rigReply { return h.begin(tool, arguments)() }

// ask returns the text of a call with no arguments, which must succeed.
func (h *rigHost) ask(tool string) string {
	h.rig.t.Helper()
	reply := h.call(tool, "{}")
	if reply.failure != nil {
		h.rig.t.Fatalf("%s: %v", tool, reply.failure)
	}
	return reply.text
}

// tools returns the listed names of servers' tools, with spaces between.
func (h *rigHost) tools() string {
	var names bytes.Buffer
	for _, tool := range h.await(h.send("tools/list", "{}")).Result.Tools {
		if strings.Contains(tool.Name, "__") {
			names.WriteString(" " + tool.Name)
		}
	}
	return strings.TrimSpace(names.String())
}

// awaitTools lists again only when told of a change, as a host does.
func (h *rigHost) awaitTools(want string) {
	h.rig.t.Helper()
	for got := "(not listed again)"; got != want; got = h.tools() {
		select {
		case <-h.changed:
		case <-time.After(rigPatience):
			h.rig.t.Fatalf("the tools are %q, want %q", got, want)
		}
	}
}
