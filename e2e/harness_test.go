//go:build e2e

// Package e2e tests the built program against real servers, clients, agents and a browser.
// Run it with e2e/run, which installs them.
package e2e

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// toolpost is the path of the program under test.
var toolpost string

// patience bounds every wait. It is a guard against a hang, never a measure of speed.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "toolpost-e2e-")
	if err != nil {
		log.Fatal(err)
	}
	toolpost = filepath.Join(dir, "toolpost")
	if output, err := exec.CommandContext(context.Background(), "go", "build", "-o", toolpost, "../cmd/toolpost").CombinedOutput(); err != nil {
		log.Fatalf("%v\n%s", err, output)
	}
	status := m.Run()
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

// here returns the absolute path of a file in this folder.
func here(name string) string {
	path, err := filepath.Abs(name)
	if err != nil {
		log.Fatal(err)
	}
	return path
}

// npmBin returns the path of a program from package.json.
func npmBin(name string) string { return here(filepath.Join("node_modules", ".bin", name)) }

// user is a person with an empty home, a workspace, and nothing of this machine's environment.
type user struct {
	t         *testing.T
	home      string
	profile   string // TOOLPOST_HOME
	workspace string
	env       []string
}

func newUser(t *testing.T) *user {
	t.Helper()
	root := scratch(t)
	u := &user{t: t, home: filepath.Join(root, "home"), profile: filepath.Join(root, "profile"), workspace: filepath.Join(root, "work")}
	for _, dir := range []string{u.home, u.profile, u.workspace} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	path := strings.Join([]string{filepath.Dir(toolpost), npmBin(""), os.Getenv("PATH")}, string(os.PathListSeparator))
	u.env = []string{"HOME=" + u.home, "TOOLPOST_HOME=" + u.profile, "PATH=" + path, "LANG=C.UTF-8", "DO_NOT_TRACK=1", "NO_UPDATE_NOTIFIER=1"}
	t.Cleanup(func() { u.try("daemon", "stop") })
	return u
}

// scratch is t.TempDir for a folder that others' programs may still write to while they exit.
func scratch(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "toolpost-user-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for deadline := time.Now().Add(patience); os.RemoveAll(dir) != nil; time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Errorf("something keeps writing to %s", dir)
				return
			}
		}
	})
	return dir
}

// write puts a file at a path, which is in the workspace unless it is absolute.
func (u *user) write(path, content string) {
	u.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(u.workspace, path)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		u.t.Fatal(err)
	}
}

// configure replaces the user's config file.
func (u *user) configure(format string, args ...any) {
	u.write(filepath.Join(u.profile, "config.json"), fmt.Sprintf(format, args...))
}

// command returns a program as the user would run it. It may last as long as the test, and into its cleanup.
func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = u.env, u.workspace, 5*time.Second
	return cmd
}

// start runs a program in the background until the test ends, and returns what it prints.
func (u *user) start(cmd *exec.Cmd) *output {
	u.t.Helper()
	printed := new(output)
	cmd.Stdout, cmd.Stderr = printed, printed
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = wait(cmd)
	})
	return printed
}

// wait waits for a program that should end, and kills it if that outlasts the patience.
func wait(cmd *exec.Cmd) error {
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	return cmd.Wait()
}

// outcome is how a program ended.
type outcome struct {
	stdout, stderr string
	status         int
}

func (u *user) finish(cmd *exec.Cmd) outcome {
	u.t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		u.t.Fatal(err)
	}
	_ = wait(cmd) // the status tells
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// try runs toolpost.
func (u *user) try(args ...string) outcome { return u.finish(u.command(toolpost, args...)) }

// run runs toolpost, which must succeed, and returns its standard output.
func (u *user) run(args ...string) string {
	u.t.Helper()
	o := u.try(args...)
	if o.status != 0 {
		u.t.Fatalf("toolpost %s: exit status %d\n%s%s", strings.Join(args, " "), o.status, o.stdout, o.stderr)
	}
	return o.stdout
}

// output is what a running program has printed so far.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// await waits for read to give text that matches pattern, and returns the last group of the match.
func await(t *testing.T, pattern string, read func() string) string {
	t.Helper()
	wanted := regexp.MustCompile(pattern)
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		text := read()
		if match := wanted.FindStringSubmatch(text); match != nil {
			return match[len(match)-1]
		}
		if time.Now().After(deadline) {
			t.Fatalf("nothing matched %q in:\n%s", pattern, text)
		}
	}
}

// processes returns the ids of the processes that keep accepts, given each one's folder in /proc.
func processes(keep func(folder string) bool) (pids []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && keep(filepath.Join("/proc", entry.Name())) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}
