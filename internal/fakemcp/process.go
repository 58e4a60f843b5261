package fakemcp

import (
	"bytes"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	childMarker = "-fakemcp"
	// grandchildFlag comes first among a grandchild's flags.
	grandchildFlag = "--be-stubborn"
	// grandchildLife keeps a failed test from leaving one for ever.
	grandchildLife = 2 * time.Minute
)

// Command returns the command line on which the running test binary is a stdio server.
func Command(flags ...string) (path string, args []string) {
	path, err := os.Executable()
	if err != nil {
		panic(err)
	}
	return path, append([]string{childMarker}, flags...)
}

// RunIfChild belongs first in TestMain. In a process that [Command] describes, it never returns.
func RunIfChild() {
	if len(os.Args) > 1 && os.Args[1] == childMarker {
		Main()
	}
}

// Main is the server as a program. It never returns.
func Main() {
	flags, again := os.Args[1:], []string{grandchildFlag}
	if len(flags) > 0 && flags[0] == childMarker {
		flags, again = flags[1:], []string{childMarker, grandchildFlag}
	}
	if len(flags) > 0 && flags[0] == grandchildFlag {
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, os.Interrupt)
		New(flags[1:]...).record("grandchild", rawjson.Int(int64(os.Getpid())))
		time.Sleep(grandchildLife)
		os.Exit(0)
	}
	err := New(flags...).runProcess(append(again, flags...))
	switch {
	case errors.Is(err, errCut):
		os.Exit(3)
	case err != nil:
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (s *Server) runProcess(grandchildArgs []string) error {
	s.record("start", rawjson.Int(int64(os.Getpid())))
	if reason, err := os.ReadFile(s.exitWhile); err == nil {
		return errors.New(string(reason))
	}
	if s.exit != "" {
		return errors.New(s.exit)
	}
	if _, err := os.Stderr.Write(bytes.Repeat([]byte("e"), s.flood)); err != nil {
		return err
	}
	if s.grandchild {
		self, _ := Command()
		child := exec.Command(self, grandchildArgs...)
		child.Stdout, child.Stderr = os.Stdout, os.Stderr
		if err := child.Start(); err != nil {
			return err
		}
	}
	if s.listen == "" {
		return s.Serve(os.Stdin, os.Stdout)
	}
	if err := home.WriteCache(s.listen, []byte(httptest.NewServer(s).URL)); err != nil {
		return err
	}
	select {}
}
