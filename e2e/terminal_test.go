//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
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
	screen.tmux("-f", os.DevNull, "new-session", "-d", "-x", strconv.Itoa(columns), "-y", strconv.Itoa(rows), "env PS1='$ ' sh")
	u.t.Cleanup(func() {
		screen.tmux("kill-server")
		_ = os.RemoveAll(dir)
	})
	screen.await(`\$`)
	return screen
}

func (s *terminal) tmux(args ...string) string {
	s.user.t.Helper()
	o := s.user.finish(s.user.command("tmux", append([]string{"-S", s.socket}, args...)...))
	if o.status != 0 {
		s.user.t.Fatalf("tmux %v: %s", args, o.stderr)
	}
	return o.stdout
}

// enter types a line. If that begins by clearing the screen, it waits for that first,
// so that what follows cannot mistake an earlier command's prompt for this one's.
func (s *terminal) enter(line string) {
	if strings.HasPrefix(line, "clear;") {
		s.enter("clear")
		s.await(`\A(\$ *)+\s*\z`)
	}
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
