//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// lab is the folder of one run, and the programs that it measures, by name.
type lab struct {
	dir      string
	programs map[string]string
}

const direct, floor, product = "direct", "floor", "toolpost"

// npmVersions pins the peers that npm has.
var npmVersions = map[string]string{"mcporter": "0.12.3", "mcp-proxy": "6.11.8"}

// build compiles the load tool, which is also the upstream server, the floor, and toolpost as it is released.
func (l *lab) build() error {
	for name, pkg := range map[string]string{direct: "bench/mcpload", floor: "bench/floor", product: "cmd/toolpost"} {
		if l.programs[name] != "" {
			continue
		}
		l.programs[name] = filepath.Join(l.dir, filepath.Base(pkg))
		built := l.programs[name] + ".built"
		cmd := exec.Command("go", "build", "-ldflags", "-s -w", "-o", built, "github.com/toolpost/toolpost/"+pkg)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		if _, err := output(cmd); err != nil {
			return err
		}
		// As from an archive. Linux maps the linker's own file in larger pieces, and so counts about 4 MiB more.
		if _, err := output(exec.Command("install", built, l.programs[name])); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) install(names []string) error {
	for _, name := range names {
		if npmVersions[name] == "" {
			return fmt.Errorf("%q is not a peer from npm", name)
		}
		if _, err := output(exec.Command("npm", "install", "--prefix", l.dir, "--no-audit", "--no-fund", name+"@"+npmVersions[name])); err != nil {
			return err
		}
		l.programs[name] = filepath.Join(l.dir, "node_modules", ".bin", name)
	}
	return nil
}

func output(cmd *exec.Cmd) ([]byte, error) {
	text, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("%s: %w: %.500s", filepath.Base(cmd.Path), err, exit.Stderr)
	}
	return text, err
}

// server is an entry of mcpServers, as every gateway here reads it.
type server struct {
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	URL     string   `json:"url,omitempty"`
	// Lifecycle keeps mcporter's servers running between calls.
	Lifecycle string `json:"lifecycle,omitempty"`
}

// room is an empty home in which one program is measured.
type room struct {
	dir, program string
	servers      map[string]server
	port         string
	// leftover is the command line that stops a daemon which the program started.
	leftover []string
}

func (l *lab) room(name string, servers map[string]server) (*room, error) {
	dir, err := os.MkdirTemp(l.dir, "")
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &room{dir: dir, program: l.programs[name], servers: servers, port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}, listener.Close()
}

func (r *room) close() {
	if r.leftover != nil {
		_ = r.command(r.leftover...).Run() // there may be nothing to stop
	}
}

func (r *room) address() string { return "127.0.0.1:" + r.port }

// configure writes config.json, with the servers in place of %s, and returns its path.
func (r *room) configure(format string, servers any) (string, error) {
	encoded, err := json.Marshal(servers)
	path := filepath.Join(r.dir, "config.json")
	return path, errors.Join(err, os.WriteFile(path, fmt.Appendf(nil, format, encoded), 0o600))
}

// command runs in the room, with telemetry and update checks off.
func (r *room) command(words ...string) *exec.Cmd {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir = r.dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "TOOLPOST_HOME=" + r.dir, "TMPDIR=" + r.dir, "DO_NOT_TRACK=1",
		"MCPPROXY_TELEMETRY=false", "MCPPROXY_DISABLE_AUTO_UPDATE=true", "HEADLESS=1",
	}
	return cmd
}
