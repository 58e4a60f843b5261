//go:build unix

package proc

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/toolpost/toolpost/internal/environ"
)

const (
	loginTimeLimit = 3 * time.Second
	loginCacheTime = time.Minute // short, so that a daemon notices an edited profile
)

// program returns path if it can be run, else "".
func program(path string, _ environ.Env) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || unix.Access(path, unix.X_OK) != nil {
		return ""
	}
	return path
}

// interpreter returns the program that a "#!/usr/bin/env NAME" line seeks on PATH, else "".
func interpreter(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head := make([]byte, 256)
	n, _ := file.Read(head)
	line, _, _ := strings.Cut(string(head[:n]), "\n")
	line, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if !isScript || len(words) == 0 || filepath.Base(words[0]) != "env" {
		return ""
	}
	for _, word := range words[1:] {
		if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			return word
		}
	}
	return ""
}

// loginAnswers maps a shell's environment to its *loginAnswer.
var loginAnswers sync.Map

type loginAnswer struct {
	ready   chan struct{}
	folders []string
}

// loginFolders returns the PATH of the user's login shell, or nothing.
func loginFolders(ctx context.Context, server environ.Env) []string {
	// The server's other variables may be credentials, which are not for the profile.
	env := environ.Env{"TERM": "dumb"}
	for _, name := range []string{"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "USER", "XDG_CONFIG_HOME", "ZDOTDIR"} {
		if value, ok := server[name]; ok {
			env[name] = value
		}
	}
	key := strings.Join(env.List(), "\x00")
	stored, asked := loginAnswers.LoadOrStore(key, &loginAnswer{ready: make(chan struct{})})
	answer := stored.(*loginAnswer)
	if !asked {
		go answer.ask(env)
		time.AfterFunc(loginCacheTime, func() { loginAnswers.Delete(key) })
	}
	select {
	case <-answer.ready:
		return answer.folders
	case <-ctx.Done():
		return nil
	}
}

// ask runs an interactive shell, because version managers such as nvm set PATH
// only there, and reads env's output, which is the same under every shell.
func (a *loginAnswer) ask(env environ.Env) {
	spec := Spec{Args: []string{"-i", "-l", "-c", "echo; /usr/bin/env"}, Dir: "/", Env: env}
	shell, err := launch(context.Background(), cmp.Or(env["SHELL"], "/bin/sh"), spec)
	if err == nil {
		defer shell.Stop()
		closeAll(shell.Stdin)
		_ = shell.Stdout.SetReadDeadline(time.Now().Add(loginTimeLimit))
		a.folders = printedPath(shell.Stdout)
	}
	close(a.ready)
}

func printedPath(output io.Reader) []string {
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if path, ok := strings.CutPrefix(lines.Text(), "PATH="); ok {
			return filepath.SplitList(path)
		}
	}
	return nil
}
