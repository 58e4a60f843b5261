package cli

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"sync"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/handoff"
	"github.com/toolpost/toolpost/internal/home"
)

// errNeedsOwnProcess is how a command that the daemon hosts gives itself back, before it has done anything.
var errNeedsOwnProcess = errors.New("the command needs a process of its own")

// givenBack is the exit status that stands for errNeedsOwnProcess.
const givenBack = -1

// resume finishes a command that package handoff gave to the daemon. taken is false if there is none.
func (a *App) resume(ctx context.Context, args []string) (status int, taken bool) {
	if len(args) == 0 || args[0] != "call" {
		return 0, false
	}
	status, err := a.awaitHandoff(ctx)
	var failure *fault.Error
	switch {
	case err == nil:
		return status, true
	case errors.Is(err, handoff.ErrNotTaken):
		return 0, false
	case errors.Is(err, handoff.ErrNoAnswer):
		failure = control.Unreachable(err)
	case errors.Is(err, handoff.ErrOutput):
		failure = unwritten(err)
	default:
		failure = outcomeUnknown(err)
	}
	a.JSON = wantsJSON(args)
	a.report(failure)
	return failure.ExitCode(), true
}

// awaitHandoff is [handoff.Resume], given up if the daemon freezes.
func (a *App) awaitHandoff(ctx context.Context) (int, error) {
	type outcome struct {
		status int
		err    error
	}
	ended := make(chan outcome, 2)
	if dirs, err := home.Find(a.Vars); err == nil {
		defer control.At(daemon.Own(dirs), control.Caller{}).Watch(func() { ended <- outcome{err: control.ErrFrozen} })()
	}
	go func() {
		status, err := handoff.Resume(ctx.Done())
		ended <- outcome{status, err}
	}()
	first := <-ended
	return first.status, first.err
}

// guest is the daemon's end of a command that was handed over.
type guest struct {
	conn  net.Conn
	input chan []byte

	sending sync.Mutex
	reading sync.Mutex
	unread  []byte
}

// host runs another process's command line on the daemon's own server.
func (a *App) host(server *control.Server, conn net.Conn) {
	frames := bufio.NewReader(conn)
	kind, payload, err := readFrame(frames)
	request, ok := handoff.DecodeRequest(payload)
	vars := environ.Parse(request.Env)
	// A relative profile would be found from the daemon's folder, and so never match.
	if dirs, _ := home.Find(vars); err != nil || kind != handoff.Command || !ok || dirs != a.Dirs {
		return
	}
	g := &guest{conn: conn, input: make(chan []byte, 1)}
	if g.send(handoff.Taken, nil) != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go g.listen(frames, cancel)

	stream := func(kind handoff.Kind, number int) guestStream {
		return guestStream{g, ctx, kind, request.Terminals[number]}
	}
	env := Env{Vars: vars, Dir: request.Dir, In: stream(handoff.WantInput, 0), Out: stream(handoff.Output, 1), Err: stream(handoff.Errors, 2)}
	app := &App{Env: env, Dirs: a.Dirs, hostedBy: server}
	root := newBareRoot(app)
	root.AddCommand(newCallCmd(app))
	root.CompletionOptions.DisableDefaultCmd = true
	if status := app.execute(ctx, root, request.Args); status == givenBack {
		_ = g.send(handoff.Returned, nil)
	} else {
		_ = g.send(handoff.Exit, []byte{byte(status)})
	}
}

func readFrame(from io.Reader) (handoff.Kind, []byte, error) {
	const largest = 16 << 20 // more than Linux allows a command line and its environment
	var header [handoff.HeaderSize]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return 0, nil, err
	}
	kind, size := handoff.ParseHeader(header[:])
	if size < 0 || size > largest {
		return 0, nil, io.ErrShortBuffer
	}
	payload := make([]byte, size)
	_, err := io.ReadFull(from, payload)
	return kind, payload, err
}

// listen takes the command's input until it is interrupted or gone.
func (g *guest) listen(frames io.Reader, cancel func()) {
	defer cancel()
	for {
		kind, payload, err := readFrame(frames)
		if err != nil || kind != handoff.Input {
			return
		}
		select {
		case g.input <- payload:
		default: // nobody asked for it
		}
	}
}

func (g *guest) send(kind handoff.Kind, payload []byte) error {
	g.sending.Lock()
	defer g.sending.Unlock()
	frame := net.Buffers{handoff.AppendHeader(nil, kind, len(payload)), payload}
	_, err := frame.WriteTo(g.conn)
	return err
}

// guestStream is one of a guest's standard streams.
type guestStream struct {
	*guest
	ctx      context.Context
	kind     handoff.Kind
	terminal bool
}

func (s guestStream) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, 256<<10) {
		if err := s.send(s.kind, piece); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (s guestStream) Read(p []byte) (int, error) {
	s.reading.Lock()
	defer s.reading.Unlock()
	if len(s.unread) == 0 {
		if err := s.send(s.kind, nil); err != nil {
			return 0, err
		}
		select {
		case s.unread = <-s.input:
		case <-s.ctx.Done():
			return 0, s.ctx.Err()
		}
		if len(s.unread) == 0 {
			return 0, io.EOF
		}
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
