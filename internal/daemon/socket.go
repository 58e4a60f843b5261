// Package daemon lets the processes of one profile find each other.
//
// Every running engine listens on a Unix socket in a folder that only its user can
// enter. Start with [Connect], which starts the daemon if need be, and [Engines],
// which finds them all. [Claim] makes this process the daemon. What is said on a
// socket is for package control.
package daemon

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/toolpost/toolpost/internal/home"
)

const (
	daemonPrefix = "daemon-"
	socketSuffix = ".sock"
	// maxFolder leaves room for a socket's name within the 104 bytes that macOS allows a path.
	maxFolder    = 72
	keepInterval = 2 * time.Second
)

// Socket is the path of an engine's socket.
type Socket string

// folder returns where a profile's sockets are.
func folder(dirs home.Dirs) string {
	if dir := dirs.In("run"); len(dir) <= maxFolder && canBePrivate(dir) {
		return dir
	}
	return shortFolder(shortDigest(dirs.State))
}

func shortDigest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// makeFolder creates the folder of sockets, and refuses one that another user could enter.
func makeFolder(dirs home.Dirs) error {
	if err := os.MkdirAll(folder(dirs), 0o700); err != nil {
		return err
	}
	return checkPrivate(folder(dirs))
}

// build differs between two builds of toolpost, which may not speak alike.
var build = sync.OnceValue(installedBuild)

// installedBuild identifies the program's file, which an upgrade may have replaced since this process began.
func installedBuild() string {
	var identity string
	if path, err := os.Executable(); err == nil {
		if info, err := os.Stat(path); err == nil {
			identity = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
		}
	}
	return shortDigest(identity)
}

// Own returns the socket of this build's daemon, running or not.
func Own(dirs home.Dirs) Socket { return socketOf(dirs, build()) }

func socketOf(dirs home.Dirs, build string) Socket {
	return Socket(filepath.Join(folder(dirs), daemonPrefix+build+socketSuffix))
}

// Engines returns the sockets of the profile's daemons and gateways.
func Engines(dirs home.Dirs) []Socket {
	entries, _ := os.ReadDir(folder(dirs)) // without the folder there are none
	var sockets []Socket
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), socketSuffix) {
			sockets = append(sockets, Socket(filepath.Join(folder(dirs), entry.Name())))
		}
	}
	return sockets
}

// IsDaemon reports whether the socket is that of a daemon, of any build.
func (s Socket) IsDaemon() bool { return strings.HasPrefix(filepath.Base(string(s)), daemonPrefix) }

// ErrNotRunning is wrapped by the error of a dial that no engine could have heard.
var ErrNotRunning = errors.New("no engine is listening")

// Dial connects to the socket. It removes one that a killed gateway left behind.
func (s Socket) Dial(ctx context.Context) (net.Conn, error) {
	if err := checkPrivate(filepath.Dir(string(s))); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotRunning, err)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", string(s))
	if err == nil || ctx.Err() != nil || errors.Is(err, syscall.EAGAIN) { // the last is a full backlog
		return conn, err
	}
	if info, statErr := os.Lstat(string(s)); statErr == nil && !s.IsDaemon() && errors.Is(err, errRefused) && time.Since(info.ModTime()) > time.Second {
		_ = os.Remove(string(s))
	}
	return nil, fmt.Errorf("%w: %w", ErrNotRunning, err)
}

// Kill ends the process that listens on the socket, for when it no longer answers. Its keepers stop its servers.
func (s Socket) Kill(ctx context.Context) error {
	conn, err := s.Dial(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	pid := 0
	if raw, err := conn.(*net.UnixConn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { pid = peerPID(fd) })
	}
	if pid <= 0 {
		return errors.New("the system does not say which process it is")
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	if err := process.Kill(); err != nil {
		return err
	}
	_ = conn.SetDeadline(time.Now().Add(startPatience))
	_, _ = conn.Read(make([]byte, 1)) // it fails once the process has gone
	return nil
}

// Announce serves handler on a socket of this process's own, by which commands
// reach a gateway, until stop is called.
func Announce(dirs home.Dirs, handler http.Handler) (socket Socket, stop func(), err error) {
	if err := makeFolder(dirs); err != nil {
		return "", nil, err
	}
	// Not the process id, which containers that share a home can have in common.
	socket = Socket(filepath.Join(folder(dirs), "serve-"+shortDigest(rand.Text())+socketSuffix))
	listener, err := socket.listen()
	if err != nil {
		return "", nil, err
	}
	server := newServer(handler)
	go func() { _ = server.Serve(listener) }() // it returns when it is closed
	ctx, cancel := context.WithCancel(context.Background())
	var keeping sync.WaitGroup
	keeping.Go(func() { socket.keep(ctx, dirs, listener, server) })
	return socket, func() {
		cancel()
		keeping.Wait()
		_ = server.Close()
	}, nil
}

// keep puts the socket back when it is deleted, as by a cleaner of /tmp, or logout and stop would miss
// this gateway. It waits for another process to bring back a state folder that was deleted too.
func (s Socket) keep(ctx context.Context, dirs home.Dirs, listener *net.UnixListener, server *http.Server) {
	ticker := time.NewTicker(keepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			_ = listener.Close()
			return
		}
		if exists(string(s)) || !exists(dirs.State) || makeFolder(dirs) != nil {
			continue
		}
		_ = listener.Close() // first, as it deletes its path
		if fresh, err := s.listen(); err == nil {
			listener = fresh
			go func() { _ = server.Serve(fresh) }()
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (s Socket) listen() (*net.UnixListener, error) {
	_ = os.Remove(string(s))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: string(s)})
	if err == nil {
		_ = os.Chmod(string(s), 0o600) // the folder is what keeps others out
	}
	return listener, err
}

func newServer(handler http.Handler) *http.Server {
	return &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
}
