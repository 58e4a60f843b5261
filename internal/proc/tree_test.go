package proc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/environ"
)

// TestMain lets the test binary play a part: PLAY names it, and it takes the arguments.
func TestMain(m *testing.M) {
	parts := map[string]func(args []string) error{"owner": playOwner, "wrapper": playWrapper, "child": playChild, "printer": playPrinter}
	play := parts[os.Getenv("PLAY")]
	if play == nil {
		os.Exit(m.Run())
	}
	if err := play(os.Args[1:]); err != nil {
		panic(err)
	}
}

// playOwner runs a command as a server, until it is killed.
func playOwner(args []string) error {
	p, err := Start(context.Background(), Spec{Command: args[0], Args: args[1:], Env: environ.Env{"PATH": os.Getenv("PATH"), "PLAY": "wrapper"}})
	if err == nil {
		_, err = io.Copy(os.Stdout, p.Stdout)
	}
	return err
}

// playWrapper waits for a child, as npx does, and never reads its stdin.
func playWrapper(args []string) error {
	child := exec.Command(os.Args[0], args...)
	child.Env, child.Stdout = []string{"PLAY=child"}, os.Stdout
	return child.Run()
}

// playChild holds a connection to the test for as long as it lives.
func playChild(args []string) error {
	conn, err := net.Dial("tcp", args[0])
	if err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return err
}

func playPrinter(args []string) error {
	_, err := fmt.Printf("%q", args)
	return err
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func mustStart(t testing.TB, spec Spec) *Process {
	t.Helper()
	p, err := Start(t.Context(), spec)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Stop)
	return p
}

// expectChildToEnd has start begin a wrapper's child, and checks that the function which it returns ends that child.
func expectChildToEnd(t *testing.T, start func(address string) (end func())) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	end := start(listener.Addr().String())
	_ = listener.SetDeadline(time.Now().Add(time.Minute))
	child, err := listener.Accept()
	end()
	if err != nil {
		t.Fatal(err)
	}
	defer child.Close()
	_ = child.SetDeadline(time.Now().Add(time.Minute))
	if _, err := child.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("the child survives")
	}
}

func TestStopEndsAWrappersChildAndFreesItsFolder(t *testing.T) {
	t.Parallel()
	expectChildToEnd(t, func(address string) func() {
		dir := t.TempDir()
		p := mustStart(t, Spec{Command: self(t), Args: []string{address}, Dir: dir, Env: environ.Env{"PLAY": "wrapper"}})
		return func() {
			p.Stop()
			if err := os.Remove(dir); err != nil {
				t.Error(err)
			}
		}
	})
}

func TestAWrappersChildEndsWithAKilledOwner(t *testing.T) {
	t.Parallel()
	expectChildToEnd(t, func(address string) func() {
		owner := exec.Command(self(t), self(t), address)
		owner.Env = []string{"PLAY=owner"}
		if err := owner.Start(); err != nil {
			t.Fatal(err)
		}
		return func() { _, _ = owner.Process.Kill(), owner.Wait() }
	})
}
