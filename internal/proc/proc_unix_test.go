//go:build unix

package proc

import (
	"bufio"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

const barePath = "/usr/bin:/bin"

func shell(t testing.TB, script string) Spec {
	return Spec{Command: "sh", Args: []string{"-c", script}, Env: environ.Env{"PATH": barePath, "HOME": t.TempDir()}}
}

func output(t *testing.T, spec Spec) string {
	t.Helper()
	text, err := io.ReadAll(mustStart(t, spec).Stdout)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text))
}

func readLine(t *testing.T, r io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(r).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

func exitOf(p *Process) ExitError {
	<-p.Done()
	exit, _ := errors.AsType[*ExitError](p.Err())
	return *exit
}

func writeScript(t *testing.T, path, text string) string {
	t.Helper()
	// A fork by a parallel test would hold the file open for writing, and make it unrunnable.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestServerGetsItsArgumentsFolderAndOnlyItsVariables(t *testing.T) {
	spec := shell(t, `printf '%s|' "$@" "$(pwd -P)" "$A" "$TOOLPOST_KEEPER$GOMAXPROCS"`)
	long := strings.Repeat("x", 100_000)
	spec.Args = append(spec.Args, "sh", "", "a b\n", long)
	spec.Dir, _ = filepath.EvalSymlinks(t.TempDir())
	spec.Env["A"] = "é=1"
	if got, want := output(t, spec), "|a b\n|"+long+"|"+spec.Dir+"|é=1||"; got != want {
		t.Errorf("got %.200q", strings.ReplaceAll(got, long, "…"))
	}
}

func TestExitIsReportedWithTheEndOfStderr(t *testing.T) {
	for script, want := range map[string]ExitError{
		"echo no token >&2; exit 3": {Code: 3, Stderr: "no token"},
		"kill -TERM $$":             {Code: -1, Signal: "terminated"},
		"head -c 10000000 /dev/zero >&2; printf '\nlast' >&2": {Stderr: "last"},
	} {
		if got := exitOf(mustStart(t, shell(t, script))); got != want {
			t.Errorf("%s: got %.100v, want %v", script, got, want)
		}
	}
}

func TestStdoutEndsWhenTheServerClosesIt(t *testing.T) {
	if got := output(t, shell(t, "echo hello; exec >&-; read line")); got != "hello" {
		t.Errorf("got %q", got)
	}
}

func TestStopClosesStdinFirst(t *testing.T) {
	p := mustStart(t, shell(t, "cat; exit 7"))
	if err := p.Err(); err != nil {
		t.Fatalf("a running server has the error %v", err)
	}
	if Memory(p.PID()) == 0 {
		t.Error("a running server has no memory")
	}
	p.Stop()
	if got := exitOf(p); got.Code != 7 {
		t.Errorf("got %v", got)
	}
}

func TestStopTerminatesBeforeItKills(t *testing.T) {
	t.Parallel()
	p := mustStart(t, shell(t, `trap 'exit 9' TERM; echo ready; while :; do sleep 60 & wait; done`))
	readLine(t, p.Stdout)
	p.Stop()
	if got := exitOf(p); got.Code != 9 {
		t.Errorf("got %v", got)
	}
}

func TestStartFailuresNameTheCause(t *testing.T) {
	dir := t.TempDir()
	plain := filepath.Join(dir, "plain")
	if err := os.WriteFile(plain, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	env := environ.Env{"PATH": barePath, "HOME": dir}
	for want, spec := range map[string]Spec{
		`"ghost" was not found in: /usr/bin, /bin`: {Command: "ghost"},
		`put its arguments in "args"`:              {Command: "npx -y server"},
		"is not an executable file":                {Command: "./plain", Dir: dir},
		"/nowhere does not exist":                  {Command: "sh", Dir: dir + "/nowhere"},
		"put that value in a file":                 {Command: "sh", Args: []string{strings.Repeat("x", 4<<20)}},
		"a NUL character":                          {Command: "sh", Args: []string{"a\x00"}},
		"the interpreter on its first line":        {Command: writeScript(t, dir+"/broken", "#!/no/such/shell\n")},
	} {
		spec.Env = env
		_, err := Start(t.Context(), spec)
		if !fault.Is(err, fault.Unavailable) || !strings.Contains(err.Error()+fault.From(err).Hint, want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAMissingCommandNamesEachFolderOnce(t *testing.T) {
	_, err := Find(t.Context(), Spec{Command: "ghost", Env: environ.Env{"PATH": "/one:/two::/one:/three", "HOME": t.TempDir()}})
	if err == nil || !strings.Contains(err.Error(), "in: /one, /two, /three") {
		t.Errorf("got %v", err)
	}
}

func TestLoginShellSuppliesCommandAndInterpreter(t *testing.T) {
	home, bin := t.TempDir(), t.TempDir()
	writeScript(t, home+"/.profile", "printf welcome; echo asked$TOKEN >>$HOME/log; export PATH=$PATH:"+bin)
	writeScript(t, bin+"/runtime", "#!/bin/sh\necho interpreted")
	server := writeScript(t, bin+"/server", "#!/usr/bin/env runtime\n")
	env := environ.Env{"PATH": barePath, "HOME": home, "SHELL": "/bin/sh", "TOKEN": "secret"}
	for _, command := range []string{server, "server"} {
		if got := output(t, Spec{Command: command, Env: env}); got != "interpreted" {
			t.Errorf("%s printed %q", command, got)
		}
	}
	if log, _ := os.ReadFile(home + "/log"); string(log) != "asked\n" || env["PATH"] != barePath {
		t.Errorf("the profile logged %q, and the caller's PATH is %s", log, env["PATH"])
	}
}

func TestSilentLoginShellIsGivenUp(t *testing.T) {
	t.Parallel()
	env := environ.Env{"PATH": barePath, "SHELL": writeScript(t, t.TempDir()+"/shell", "#!/bin/sh\nexec sleep 3600")}
	if _, err := Find(t.Context(), Spec{Command: "ghost", Env: env}); !fault.Is(err, fault.Unavailable) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkStartAndStop(b *testing.B) {
	spec := Spec{Command: "cat", Env: environ.Env{"PATH": barePath}}
	for b.Loop() {
		mustStart(b, spec).Stop()
	}
}
