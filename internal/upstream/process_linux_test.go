package upstream

import (
	"os"
	"strconv"
	"testing"

	"github.com/toolpost/toolpost/internal/fakemcp"
)

func TestStopReturnsWhenTheWholeTreeIsGone(t *testing.T) {
	journal := fakemcp.NewJournal(t)
	r := child(t, "--grandchild", journal.Flag())
	pid := r.call("pid", "{}")
	expect(t, "pid", strconv.Itoa(r.Status().PID), pid)
	journal.Await(t, "grandchild", 1)
	r.Stop()
	for _, pid := range append(journal.Lines("grandchild"), pid) {
		if _, err := os.Stat("/proc/" + pid); err == nil {
			t.Errorf("process %s is still there", pid)
		}
	}
}
