package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// killedWrite is a command that writes a file. In its words and patterns, N stands for the number of the try.
type killedWrite struct {
	folder string // under the home, as a pattern
	write  string
	input  string // the write's standard input
	// check must succeed after each kill. Its output must match kept, which stands for what was
	// written before, and also want once the write has been let finish.
	check, kept, want string
	// inPlace says that the files are not replaced by renaming.
	inPlace bool
}

func TestKillDuringAWriteLeavesOldOrNewContent(t *testing.T) {
	const state = "profile/state/"
	for name, w := range map[string]killedWrite{
		"config":        {folder: "profile", write: "add sN -- fakemcp", check: "list", kept: "s0 ", want: "sN "},
		"project":       {folder: "work", write: "add --project sN -- fakemcp", check: "list", kept: "s0 ", want: "sN "},
		"credentials":   {folder: state, write: "secret set sN", input: "a value that is secret", check: "secret list", kept: "s0", want: "sN"},
		"catalogues":    {folder: state + "catalogs", write: "call varying.echo", check: "tools varying", kept: "echo", want: "toolN"},
		"trust":         {folder: state + "trust", write: "trust --yes", check: "list", want: `changing +project +stdio +(idle|ready)`},
		"approvals":     {folder: state + "approvals/inbox", write: "call fake.write text=sN", check: "approvals", kept: `"s0"`, want: `"sN"`},
		"tokens":        {folder: state + "tokens", write: "token create sN", check: "token list", kept: "s0 ", want: "sN "},
		"audit":         {folder: state + "audit", write: "--session sN call fake.echo", check: "audit --json", kept: `"s0@`, want: `"sN@`, inPlace: true},
		"audit index":   {folder: state + "audit", write: "audit --stats", check: "audit --stats", kept: `fake +[1-9]`},
		"server log":    {folder: state + "logs/fake-*", write: "call fake.log text=sN", check: "logs fake", kept: "s0", want: "sN", inPlace: true},
		"saved results": {folder: state + "results/v1", write: "serve", input: killedBigCall, check: "call fake.echo"},
		"conversations": {folder: state + "conversations", write: "ask sN", check: "conversations list", kept: "s0", want: "sN", inPlace: true},
		"agent config":  {folder: ".codex", write: "install codex --move", check: "install codex --move", kept: "sN: 1 tool"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t).in("work", "TOOLPOST_NO_DAEMON=1")
			events := []uint32{unix.IN_MODIFY, unix.IN_MOVED_TO, unix.IN_CREATE}
			if w.inPlace {
				events = []uint32{unix.IN_MODIFY, unix.IN_CLOSE_WRITE}
			}
			for try, event := range append(append([]uint32{0}, events...), 0) {
				numbered := strings.NewReplacer("N", fmt.Sprint(try)).Replace
				r.prepareWrite(name, try)
				r.ageTemporaryFiles()
				r.killAt(event, w.folder, w.input, strings.Fields(numbered(w.write)))
				got := r.run(strings.Fields(w.check)...)
				if !regexp.MustCompile(numbered(w.kept)).MatchString(got) || event == 0 && !regexp.MustCompile(numbered(w.want)).MatchString(got) {
					t.Fatalf("after try %d, with a kill at event %#x, %s printed:\n%s", try, event, w.check, got)
				}
			}
			if left := r.ageTemporaryFiles(); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

const killedBigCall = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":` + rigHello + `}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"fake__blob","arguments":{"bytes":100000}}}
`

// prepareWrite sees to it that each try has something new to write.
func (r *rig) prepareWrite(kind string, try int) {
	if try == 0 || kind == "catalogues" {
		r.configure(`{"policy": {"ask": ["fake__write"]}, "mcpServers": {
			"fake": {FAKE(), "maxResultBytes": 1000}, "varying": {FAKE(--tools echo,tool%d), "enabled": %t}}}`, try, kind == "catalogues")
	}
	switch kind {
	case "trust":
		r.check(os.WriteFile(filepath.Join(r.dir, ".toolpost.json"), fmt.Appendf(nil, `{"mcpServers": {"changing": {"command": "c%d"}}}`, try), 0o600))
	case "audit index":
		r.run("call", "fake.echo")
	case "agent config":
		toml := fmt.Appendf(nil, "[mcp_servers.s%d]\ncommand = 'fakemcp'\nargs = ['--tools', 'tool%[1]d']\n", try)
		r.check(os.WriteFile(filepath.Join(r.folder(".codex"), "config.toml"), toml, 0o600))
	}
}

// killAt runs a command, which the kernel kills as it causes an inotify event in a folder. With no event it finishes.
func (r *rig) killAt(event uint32, folder, input string, args []string) {
	r.t.Helper()
	cmd := r.other("sh", append([]string{"-c", `read armed && exec "$@"`, "sh", r.program}, args...)...)
	stdin, err := cmd.StdinPipe()
	r.check(err)
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	r.check(cmd.Start())
	defer time.AfterFunc(rigPatience, func() { _ = cmd.Process.Signal(unix.SIGQUIT) }).Stop()
	if event != 0 {
		watch, err := unix.InotifyInit1(unix.IN_CLOEXEC)
		r.check(err)
		defer unix.Close(watch)
		folders, _ := filepath.Glob(filepath.Join(r.home, folder))
		_, err = unix.InotifyAddWatch(watch, strings.Join(folders, ""), event)
		r.check(err)
		for _, setting := range [][2]int{{unix.F_SETFL, unix.O_ASYNC}, {unix.F_SETOWN, cmd.Process.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}} {
			_, err = unix.FcntlInt(uintptr(watch), setting[0], setting[1])
			r.check(err)
		}
	}
	_, _ = io.WriteString(stdin, "\n"+input)
	_, _ = stdin.Close(), cmd.Wait()
	if killed := cmd.ProcessState.String() == "signal: killed"; killed != (event != 0) {
		r.t.Fatalf("toolpost %v, to be killed at event %#x: %v\n%s", args, event, cmd.ProcessState, &output)
	}
}

// ageTemporaryFiles makes them too old to have a living writer, and returns them.
func (r *rig) ageTemporaryFiles() (found []string) {
	r.check(filepath.WalkDir(r.home, func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, "tmp") {
			found, err = append(found, path), os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour))
		}
		return err
	}))
	return found
}
