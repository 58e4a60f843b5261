package proc

import (
	"errors"
	"fmt"
	"go/build"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/proc/keeper"
)

// stubborn is a wrapper with a child and a detached orphan, all deaf to the end of
// stdin and to SIGTERM. It prints its keeper's id when they are running.
const stubborn = `trap '' TERM; sleep 600 & (setsid sleep 600 &); echo $PPID; wait`

// family returns the keeper and the three processes of stubborn.
func family(t *testing.T, stdout io.Reader) []int {
	t.Helper()
	root, _ := strconv.Atoi(readLine(t, stdout))
	members := append([]int{root}, keeper.Descendants(root)...)
	if len(members) != 4 {
		t.Fatalf("the family is %v", members)
	}
	return members
}

func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

// awaitGone polls, as there is no event for the end of another's child.
func awaitGone(t *testing.T, pids ...int) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for slices.ContainsFunc(pids, alive) {
		if time.Now().After(deadline) {
			t.Fatalf("some of %v survive", pids)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestStopLeavesNoDescendant(t *testing.T) {
	t.Parallel()
	p := mustStart(t, shell(t, stubborn))
	members := family(t, p.Stdout)
	p.Stop()
	if slices.ContainsFunc(members, alive) {
		t.Errorf("some of %v survive", members)
	}
}

func TestDescendantsEndWithTheServer(t *testing.T) {
	t.Parallel()
	p := mustStart(t, shell(t, stubborn))
	members := family(t, p.Stdout)
	_ = syscall.Kill(p.PID(), syscall.SIGKILL)
	awaitGone(t, members...)
}

func TestNothingOutlivesAKilledOwner(t *testing.T) {
	t.Parallel()
	owner := exec.Command(self(t), "sh", "-c", stubborn)
	owner.Env = []string{"PLAY=owner", "PATH=" + barePath, "HOME=" + t.TempDir()}
	owner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := owner.StdoutPipe()
	if err = errors.Join(err, owner.Start()); err != nil {
		t.Fatal(err)
	}
	members := family(t, stdout)
	// Neither a polite signal to the keeper nor a kill of the owner's whole group may stop the sweep.
	_ = syscall.Kill(members[0], syscall.SIGTERM)
	_ = syscall.Kill(-owner.Process.Pid, syscall.SIGKILL)
	_ = owner.Wait()
	awaitGone(t, members...)
}

func TestServerEndsWithAKilledKeeper(t *testing.T) {
	p := mustStart(t, shell(t, "sleep 600 & echo $PPID $!; wait"))
	var keeperID, child int
	if _, err := fmt.Sscan(readLine(t, p.Stdout), &keeperID, &child); err != nil {
		t.Fatal(err)
	}
	_ = syscall.Kill(keeperID, syscall.SIGKILL)
	<-p.Done()
	awaitGone(t, p.PID(), child)
}

func TestServerInheritsOnlyItsThreePipes(t *testing.T) {
	script := `for fd in 3 4 5 6 7; do [ -e /proc/$$/fd/$fd ] && echo $fd; done; echo checked`
	if got := output(t, shell(t, script)); got != "checked" {
		t.Errorf("got %q", got)
	}
}

func TestKeeperImportsOnlySyscall(t *testing.T) {
	for dir, want := range map[string][]string{
		"keeper":   {"github.com/toolpost/toolpost/internal/pages", "syscall", "unsafe"},
		"../pages": {"syscall"},
	} {
		if pkg, err := build.ImportDir(dir, 0); err != nil || !slices.Equal(pkg.Imports, want) {
			t.Errorf("%s imports %v (%v); any more would let other packages initialise in every keeper", dir, pkg.Imports, err)
		}
	}
}
