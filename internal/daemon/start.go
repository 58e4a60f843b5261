package daemon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/home"
)

const (
	startPatience = 10 * time.Second
	dialInterval  = 2 * time.Millisecond
)

// ErrCannotStart is wrapped by an error that shows that no daemon has heard of the
// request, as in a sandbox. The caller may then do the work itself.
var ErrCannotStart = errors.New("the daemon cannot be started")

// Connect dials this build's daemon, after starting it if need be. Of many callers at once, one starts it.
func Connect(ctx context.Context, dirs home.Dirs, env environ.Env) (net.Conn, error) {
	socket := Own(dirs)
	conn, err := socket.Dial(ctx)
	if !errors.Is(err, ErrNotRunning) {
		return conn, err
	}
	if errors.Is(err, os.ErrPermission) { // a sandbox that forbids sockets
		return nil, fmt.Errorf("%w: %w", ErrCannotStart, err)
	}
	starting, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	if conn, err = start(starting, dirs, env); err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("%w: %w", ErrCannotStart, err)
	}
	return conn, err
}

func start(ctx context.Context, dirs home.Dirs, env environ.Env) (net.Conn, error) {
	if err := makeFolder(dirs); err != nil {
		return nil, err
	}
	unlock, err := dirs.Lock(ctx, "daemon-start")
	if err != nil {
		return nil, err
	}
	defer unlock()
	socket := socketOf(dirs, installedBuild()) // a gateway that has outlived an upgrade can only start the new build
	if conn, err := socket.Dial(ctx); !errors.Is(err, ErrNotRunning) {
		return conn, err
	}
	exited, err := spawn(dirs, env)
	if err != nil {
		return nil, err
	}
	for {
		var gone bool
		select {
		case <-time.After(dialInterval):
		case <-exited:
			gone = true
		}
		if conn, err := socket.Dial(ctx); !errors.Is(err, ErrNotRunning) {
			return conn, err
		}
		if gone || ctx.Err() != nil {
			return nil, fmt.Errorf("it did not come up; see %s", LogFile(dirs))
		}
	}
}

// LogFile is where the daemon's own output goes.
func LogFile(dirs home.Dirs) string { return dirs.In("daemon.log") }

func spawn(dirs home.Dirs, env environ.Env) (exited <-chan struct{}, err error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	const maxLog = 1 << 20
	flags := os.O_CREATE | os.O_WRONLY | os.O_APPEND
	if info, err := os.Stat(LogFile(dirs)); err == nil && info.Size() > maxLog {
		flags |= os.O_TRUNC
	}
	output, err := os.OpenFile(LogFile(dirs), flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()

	cmd := exec.Command(program, "daemon", "run", "--config-dir", dirs.Config, "--state-dir", dirs.State) //nolint:noctx // it outlives the command
	// Go reads these once for the whole process, which would trust this caller's CAs for every later one.
	env = maps.Clone(env)
	delete(env, "SSL_CERT_FILE")
	delete(env, "SSL_CERT_DIR")
	cmd.Env, cmd.Dir, cmd.Stderr, cmd.SysProcAttr = env.List(), filepath.VolumeName(program)+string(filepath.Separator), output, detached()
	withholdInherited()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // the log says why
	}()
	return done, nil
}
