//go:build unix

package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
)

func TestCommandsRunOnlyOnConnectingToATrustedServer(t *testing.T) {
	w := newWorld(t)
	w.project(servers(`"a": {"command": "x", "args": ["${cmd:echo run >> log}", "${cmd:echo run >> log}"]}`))
	log := filepath.Join(w.Dir, "log")
	w.fails(errorOf(w.resolve("a", nil)), fault.Untrusted)
	w.trust()
	w.load().Preview(w.server("a"))
	if _, err := os.Stat(log); err == nil {
		t.Fatal("the command ran before connecting")
	}
	w.endpoint("a")
	w.equal(w.read(log), "run\n")
}

func TestCommandsAndFilesAreBounded(t *testing.T) {
	w := newWorld(t)
	c := w.load()
	w.fails(errorOf(c.Expand(t.Context(), "${cmd:yes}", nil)), fault.Limit, "1 MiB")
	w.write(filepath.Join(w.Dir, "large"), strings.Repeat("x", maxValueBytes+1))
	w.fails(errorOf(c.Expand(t.Context(), "${file:large}", nil)), fault.Config, "1 MiB")
	_, f := c.expander().run(t.Context(), "sleep 600 | cat", 10*time.Millisecond)
	w.contains(f.text, "ran past the limit")
	_, err := c.Expand(t.Context(), "${cmd:echo hunter2; echo hunter2 >&2; exit 3}", nil)
	if w.fails(err, fault.Config, "exit status 3"); strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the output is in %q", err)
	}
}

func TestAddChangesOneEntryThroughALink(t *testing.T) {
	const before = "// my servers\n{\n\t\"future\": 1,\n\t\"mcpServers\": {\n\t\t\"z\": {\"command\": \"${UNSET}\", \"odd\": 1.0}, // keep\n"
	w := newWorld(t)
	target := filepath.Join(w.root, "dotfiles", "toolpost.json")
	w.write(target, before+"\t}\n}\n")
	w.must(os.Chmod(target, 0o640))
	w.must(os.MkdirAll(w.Dirs.Config, 0o700))
	w.must(os.Symlink(target, w.UserFile()))
	w.edited(Add(t.Context(), w.Source, "a", Entry{Command: "x"}, "", false))
	w.equal(w.read(target), before+"\t\t\"a\": {\n\t\t\t\"command\": \"x\"\n\t\t},\n\t}\n}\n")
	w.must(errorOf(os.Readlink(w.UserFile())))
	info, err := os.Stat(target)
	w.must(err)
	w.equal(info.Mode().String(), "-rw-r-----")
}
