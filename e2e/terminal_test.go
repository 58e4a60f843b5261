//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// terminal is a user's shell in tmux, on a tmux server of its own.
type terminal struct {
	user   *user
	socket string
}

func (u *user) terminal(columns, rows int) *terminal {
	u.t.Helper()
	dir, err := os.MkdirTemp("", "tmux") // a test's own folder can be too long for a socket
	if err != nil {
		u.t.Fatal(err)
	}
	screen := &terminal{user: u, socket: filepath.Join(dir, "socket")}
	shell := screen.tmux("-f", os.DevNull, "new-session", "-d", "-P", "-F", "#{pane_pid}",
		"-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows), "env", "PS1=ready> ", "sh")
	u.t.Cleanup(func() {
		u.finish(u.command("tmux", "-S", screen.socket, "kill-server"))
		endSession(u.t, strings.TrimSpace(shell))
		_ = os.RemoveAll(dir)
	})
	return screen
}

// endSession kills what is left of the session that a shell led, since not every program ends with its terminal.
func endSession(t *testing.T, leader string) {
	await(t, `^\[\]$`, func() string {
		left := processes(func(folder string) bool {
			stat, _ := os.ReadFile(filepath.Join(folder, "stat"))
			// After the program's name come its state, parent, group and session.
			fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
			return len(fields) > 3 && fields[3] == leader && fields[0] != "Z"
		})
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		return fmt.Sprint(left)
	})
}

func (s *terminal) tmux(args ...string) string {
	s.user.t.Helper()
	o := s.user.finish(s.user.command("tmux", append([]string{"-S", s.socket}, args...)...))
	if o.status != 0 {
		s.user.t.Fatalf("tmux %v: %s", args, o.stderr)
	}
	return o.stdout
}

// run types a command once the last one has ended, and prints status=N after it. It clears
// the screen first, so that no wait is satisfied by what an earlier command printed.
func (s *terminal) run(line string) {
	s.user.t.Helper()
	s.await(`ready>\s*\z`)
	s.tmux("send-keys", "-R")
	s.enter(line + "; echo status=$?")
}

// reply waits for a prompt at the end of the screen, and answers it.
func (s *terminal) reply(prompt, line string) {
	s.user.t.Helper()
	s.await(prompt + `[^\n]*\s*\z`)
	s.enter(line)
}

// enter types a line.
func (s *terminal) enter(line string) {
	s.tmux("send-keys", "-l", "--", line)
	s.press("Enter")
}

// press sends keys by their tmux names, such as Down or C-c.
func (s *terminal) press(keys ...string) { s.tmux(append([]string{"send-keys"}, keys...)...) }

// text returns what is on the screen, with wrapped lines joined.
func (s *terminal) text() string { return s.tmux("capture-pane", "-p", "-J") }

// await waits for the screen to match a pattern, and returns the last group of the match.
func (s *terminal) await(pattern string) string {
	s.user.t.Helper()
	return await(s.user.t, pattern, s.text)
}

func TestATerminalEndsWhatOutlivesIt(t *testing.T) {
	var pid string
	t.Run("a program that ignores the hang-up", func(t *testing.T) {
		screen := newUser(t).terminal(80, 24)
		screen.run(`sh -c 'trap "" HUP; echo "pid $$."; exec sleep 600'`)
		pid = screen.await(`pid (\d+)\.`)
	})
	if program, err := os.Readlink(filepath.Join("/proc", pid, "exe")); err == nil {
		t.Errorf("%s is still running as process %s", program, pid)
	}
}
