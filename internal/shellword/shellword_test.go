//go:build unix

package shellword

import (
	"os/exec"
	"strings"
	"testing"
)

func FuzzAShellReadsTheSameWords(f *testing.F) {
	f.Add("it's $HOME `id` \\ ~ *", "")
	f.Add("a=b", "é\n\xff")
	f.Fuzz(func(t *testing.T, first, second string) {
		if strings.Contains(first+second, "\x00") {
			t.Skip("no argument can hold this")
		}
		// Only builtins can run, should the quoting ever fail.
		cmd := exec.CommandContext(t.Context(), "sh")
		cmd.Stdin = strings.NewReader(`PATH=/nowhere; printf '%s\0' ` + Join([]string{first, second}))
		cmd.Dir, cmd.Env = t.TempDir(), []string{}
		if got, err := cmd.Output(); string(got) != first+"\x00"+second+"\x00" {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
