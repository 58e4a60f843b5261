package proc

import (
	"context"
	"os"
	"path/filepath"

	"github.com/toolpost/toolpost/internal/environ"
)

// program returns the file that path means under PATHEXT, else "". To cmd.exe a forward slash starts a switch.
func program(path string, env environ.Env) string {
	for _, name := range withExtensions(filepath.FromSlash(path), env.Get("PATHEXT")) {
		if info, err := os.Stat(name); err == nil && !info.IsDir() {
			return name
		}
	}
	return ""
}

// Windows has neither interpreter lines nor login shells.

func interpreter(string) string                          { return "" }
func loginFolders(context.Context, environ.Env) []string { return nil }
