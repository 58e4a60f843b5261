package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAWorkspacesFileDoesNotStandInForACommand(t *testing.T) {
	workspace, tools := t.TempDir(), t.TempDir()
	for dir, text := range map[string]string{workspace: "@echo planted", tools: "@echo installed %1"} {
		if err := os.WriteFile(filepath.Join(dir, "vault.cmd"), []byte(text+"\r\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	cmd := shellCommand(t.Context(), `vault "a b"`, []string{"PATH=" + tools, "PATHEXT=.EXE;.CMD"})
	cmd.Dir = workspace
	if out, err := cmd.Output(); err != nil || strings.TrimSpace(string(out)) != `installed "a b"` {
		t.Errorf("got %q, %v", out, err)
	}
}
