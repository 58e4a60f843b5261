package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/home"
)

func TestMain(m *testing.M) {
	testscript.Main(outlastingDaemons{m}, map[string]func(){"toolpost": main, "fakemcp": fakemcp.Main})
}

// outlastingDaemons waits for the last daemon, which answers a stop just before it exits.
// Until then Windows keeps its program from being deleted, and testscript fails on that.
type outlastingDaemons struct{ *testing.M }

func (m outlastingDaemons) Run() int {
	status := m.M.Run()
	copies := filepath.SplitList(os.Getenv("PATH"))[0]
	_ = home.Remove(filepath.Join(copies, "toolpost.exe"))
	return status
}

// TestScripts runs each file of testdata/script as a user's terminal. It has a home and a
// daemon of its own; $WORK is its current folder, and $WORK/config.json is the user's config.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"), RequireExplicitExec: true, Setup: setup, Condition: builtWith,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "capture": capture, "await": await, "guarded": guarded},
	})
}

// builtWith answers a script's [nochat], and takes no other condition of its own.
func builtWith(tag string) (bool, error) {
	if tag != "nochat" {
		return false, fmt.Errorf("unknown condition %q", tag)
	}
	build, _ := debug.ReadBuildInfo()
	return slices.ContainsFunc(build.Settings, func(s debug.BuildSetting) bool {
		return s.Key == "-tags" && slices.Contains(strings.Split(s.Value, ","), tag)
	}), nil
}

func setup(env *testscript.Env) error {
	for _, name := range []string{"HOME", "USERPROFILE"} {
		env.Setenv(name, filepath.Join(env.WorkDir, "home"))
	}
	env.Setenv("TOOLPOST_HOME", env.WorkDir)
	env.Values["test"] = env.T()
	env.Defer(func() {
		_, _ = control.StopDaemons(context.Background(), home.Dirs{Config: env.WorkDir, State: filepath.Join(env.WorkDir, "state")})
	})
	return os.MkdirAll(env.Getenv("HOME"), 0o700)
}

// exits runs a program and checks its exit status: exits CODE PROGRAM ARG…
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// guarded serves MCP to those who send a token, and sets a variable to the URL: guarded NAME TOKEN
func guarded(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], authtest.New(ts.Value("test").(testing.TB), authtest.Options{Token: args[1]}).URL)
}

// capture sets a variable to a pattern's first group: capture NAME stdout|stderr|FILE PATTERN
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[2]).FindStringSubmatch(ts.ReadFile(args[1]))
	if len(match) < 2 {
		ts.Fatalf("nothing in %s matches %s", args[1], args[2])
	}
	ts.Setenv(args[0], match[1])
}

// await repeats a program until its standard output matches: await PATTERN PROGRAM ARG…
func await(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if _ = ts.Exec(args[1], args[2:]...); pattern.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("the output never matched %s", args[0])
}
