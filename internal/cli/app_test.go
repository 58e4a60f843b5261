package cli

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
)

// interruptedInput is a terminal at which Ctrl-C is typed, and then nothing.
type interruptedInput struct {
	interrupt func()
	closed    <-chan struct{}
}

func (in interruptedInput) Read([]byte) (int, error) {
	in.interrupt()
	<-in.closed
	return 0, io.EOF
}

func TestCtrlCEndsACommandThatWaitsForItsInput(t *testing.T) {
	for _, line := range []string{"import -", "run -", "run -e 1 --args -", "secret set key"} {
		ctx, interrupt := context.WithCancel(t.Context())
		var said strings.Builder
		dir := t.TempDir()
		env := Env{Vars: environ.Env{"HOME": dir, "TOOLPOST_HOME": dir}, Dir: dir, In: interruptedInput{interrupt, t.Context().Done()}, Out: &said, Err: &said}
		if status := Main(ctx, env, strings.Fields(line)); status == 0 || !strings.Contains(strings.ToLower(said.String()), "nothing was") {
			t.Errorf("%s: status %d, after %q", line, status, said.String())
		}
	}
}
