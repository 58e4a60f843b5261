package proc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
)

func TestAShimPassesOnEveryArgument(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "Program Files (x86)")
	if err := errors.Join(os.Mkdir(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "npx"), []byte("#!/bin/sh\n"), 0o700),
		os.WriteFile(filepath.Join(dir, "npx.cmd"), []byte("@\"%PROGRAM%\" %*\r\n"), 0o700)); err != nil {
		t.Fatal(err)
	}
	env := environ.Env{"Path": dir, "PLAY": "printer", "PROGRAM": self(t)}
	for name, args := range map[string][]string{
		"plain":   {"-y", "@scope/server@1", "", "two words", `C:\a b\`, "é"},
		"special": {"a&b", "a|b", "<a>", "^", "(a)", "!PLAY!", "a=b,c;d"},
		"quote":   {`a&b"`}, // Go reads a doubled quote otherwise than Node does, but agrees on this
		"percent": {"%PLAY%", "a%20b"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, command := range []string{"npx", filepath.ToSlash(filepath.Join(dir, "npx"))} {
				got, _ := io.ReadAll(mustStart(t, Spec{Command: command, Args: args, Env: env}).Stdout)
				if want := fmt.Sprintf("%q", args); string(got) != want {
					t.Errorf("by %s:\ngot  %.200s\nwant %s", command, got, want)
				}
			}
		})
	}
}
