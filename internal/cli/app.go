package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/policy"
)

// App is what all commands share: the surroundings, the global flags and the way to an engine.
type App struct {
	Env
	Dirs home.Dirs
	JSON bool

	noInput, noDaemon   bool
	configFile, session string
	unsaved             control.Unsaved
	extensions          []Extension
	keyboard            keyboard
	began               bool  // the command line was accepted
	unprinted           error // why some data could not be printed
	local               *control.Server
	// hostedBy is set while the daemon runs the command for another process.
	hostedBy *control.Server
}

func (a *App) findDirs() (err error) {
	if a.Dirs == (home.Dirs{}) {
		a.Dirs, err = home.Find(a.Vars)
	}
	return err
}

func (a *App) close() {
	if a.local != nil {
		a.local.Close()
	}
}

// Path makes a path that the user typed absolute.
func (a *App) Path(typed string) string {
	if typed = a.Vars.ExpandTilde(typed); typed == "" || filepath.IsAbs(typed) {
		return typed
	}
	return filepath.Join(a.Dir, typed)
}

// Source says whose config the command is about.
func (a *App) Source() config.Source {
	return config.Source{Dirs: a.Dirs, Env: a.Vars, Dir: a.Dir, File: a.Path(a.configFile)}
}

// Caller describes the command to an engine.
func (a *App) Caller() control.Caller {
	return control.Caller{
		Env: a.Vars, Dir: a.Dir, File: a.Path(a.configFile), Session: cmp.Or(a.session, a.Vars.Get("TOOLPOST_SESSION")),
		Route: policy.Shell, Agent: a.ByAgent(), Unsaved: a.unsaved,
	}
}

func (a *App) isSet(variable string) bool {
	value := strings.ToLower(a.Vars.Get(variable))
	return value != "" && value != "0" && value != "false"
}

// agentMarkers are the variables that coding agents set in the shells that they run.
// opencode's AGENT is left out, since build machines use that name too.
var agentMarkers = []string{"CLAUDECODE", "CODEX_SANDBOX", "CODEX_THREAD_ID", "GEMINI_CLI", "CURSOR_AGENT", "OPENCODE", "AI_AGENT"}

// ByAgent reports whether a coding agent, rather than a person, runs the command.
func (a *App) ByAgent() bool {
	return a.isSet("TOOLPOST_AGENT") || slices.ContainsFunc(agentMarkers, a.isSet)
}

// RefuseAgent is the first step of a command that only a person may run.
func (a *App) RefuseAgent(command string) error {
	if !a.ByAgent() {
		return nil
	}
	return fault.New(fault.Denied, "`toolpost %s` is for a person, and this shell is a coding agent's", command).
		WithHint("ask the user to run it in their own terminal")
}

// Interactive reports whether a person can be prompted.
func (a *App) Interactive() bool {
	return !a.noInput && !a.ByAgent() && IsTerminal(a.In) && IsTerminal(a.Err)
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	if guest, ok := stream.(guestStream); ok {
		return guest.terminal
	}
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	terminal := false
	if raw, err := file.SyscallConn(); err == nil { // Fd would make the file blocking
		_ = raw.Control(func(fd uintptr) { terminal = term.IsTerminal(int(fd)) })
	}
	return terminal
}

// NoDaemon reports whether the command must do without the daemon.
func (a *App) NoDaemon() bool {
	return a.noDaemon || a.isSet("TOOLPOST_NO_DAEMON") || config.IsDescriptor(a.configFile)
}

func (a *App) needsOwnEngine() bool { return a.NoDaemon() || a.unsaved.Adhoc != nil || a.unsaved.Fresh }

// newServer makes an engine with all operations on it.
func (a *App) newServer(options engine.Options) *control.Server {
	options.Dirs, options.Env = a.Dirs, a.Vars
	options.Warn = func(text string) { a.Notef("toolpost: %s", text) }
	server := control.NewServer(engine.New(options))
	for _, extension := range a.extensions {
		if extension.Host != nil {
			extension.Host(server)
		}
	}
	return server
}

// Local returns a client of an engine in this process, which ends with the command.
// It is for operations that need no warm server.
func (a *App) Local() *control.Client {
	if a.hostedBy != nil {
		return control.Local(a.hostedBy, a.Caller())
	}
	if a.local == nil {
		a.local = a.newServer(engine.Options{Brief: true})
	}
	return control.Local(a.local, a.Caller())
}

// Client returns a client of the daemon, which it starts if need be. Where
// there can be none, it says so and returns [App.Local].
func (a *App) Client(ctx context.Context) (*control.Client, error) {
	if a.needsOwnEngine() || a.hostedBy != nil {
		return a.Local(), nil
	}
	client, err := control.Connect(ctx, a.Dirs, a.Caller())
	if errors.Is(err, daemon.ErrCannotStart) {
		a.noDaemon = true
		a.Notef("toolpost: running in this process, so no server stays warm (%v)", err)
		return a.Local(), nil
	}
	return client, err
}

// Do runs an operation on [App.Client].
func Do[In, Out any](ctx context.Context, a *App, op control.Op[In, Out], in In) (out Out, err error) {
	client, err := a.Client(ctx)
	if err != nil {
		return out, err
	}
	return op.Call(ctx, client, in)
}

// ReadInput returns the content of a file or, for "-", of standard input, as UTF-8 without a byte order mark.
// It gives up when ctx ends, as a terminal or a pipe may never.
func (a *App) ReadInput(ctx context.Context, name string) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = a.readAll(name)
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil { // Ctrl-C ends a pipe's writer too, perhaps halfway
			return data, err
		}
	case <-ctx.Done():
	}
	return nil, fault.New(fault.Usage, "interrupted while reading the input, so nothing was done").WithRan(fault.RanNo)
}

func (a *App) readAll(name string) ([]byte, error) {
	in := a.In
	if name != "-" {
		file, err := os.Open(a.Path(name))
		if err != nil {
			return nil, fault.New(fault.Usage, "%w", err).WithHint("name a file that can be read, or - for standard input")
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(in, jsonrpc.MaxMessage+1), textunicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot read %s: %w", name, err)
	}
	if len(data) > jsonrpc.MaxMessage {
		return nil, fault.New(fault.Limit, "%s is past the limit of %d MiB", name, jsonrpc.MaxMessage>>20)
	}
	return data, nil
}
