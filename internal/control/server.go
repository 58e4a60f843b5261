package control

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Server answers operations on one engine.
type Server struct {
	Engine *engine.Engine
	// Socket is the one on which this server listens, if any.
	Socket daemon.Socket

	handlers map[string]handler
	life     context.Context
	end      context.CancelFunc
	closed   chan struct{}
	closers  []func()
	holds    atomic.Int32
	silent   silentEngines
}

type handler func(context.Context, *Request, rawjson.Value) (rawjson.Value, error)

// Request is the context of one operation.
type Request struct {
	Caller
	Server *Server
}

// NewServer returns a server with the usual operations. It takes over the engine.
func NewServer(e *engine.Engine) *Server {
	s := &Server{Engine: e, handlers: map[string]handler{}, closed: make(chan struct{})}
	s.life, s.end = context.WithCancel(context.Background())
	handleApprovals(s)
	handleAudit(s)
	handleDiscovery(s)
	handleEdits(s)
	handleEngines(s)
	handleForms(s)
	handleLogs(s)
	PasteServers.Handle(s, pasteServers)
	SetToolRule.Handle(s, setToolRule)
	Glance.InSession(s, s.glance)
	Overview.InSession(s, s.overview)
	ShowServer.InSession(s, s.show)
	Diagnose.Handle(s, diagnose)
	handleCredentials(s)
	return s
}

// Life ends when the server begins to close.
func (s *Server) Life() context.Context { return s.life }

// OnClose adds something to end before the engine does. Call it before the server is in use.
func (s *Server) OnClose(closer func()) { s.closers = append(s.closers, closer) }

// Hold keeps a daemon from ending as idle, until release is called.
func (s *Server) Hold() (release func()) {
	s.holds.Add(1)
	return sync.OnceFunc(func() { s.holds.Add(-1) })
}

// Busy reports whether a daemon has a reason to stay.
func (s *Server) Busy() bool { return s.holds.Load() > 0 || s.Engine.Busy() }

// Close ends the operations in progress and the engine.
func (s *Server) Close() {
	s.end()
	for _, closer := range s.closers {
		closer()
	}
	s.Engine.Close()
	close(s.closed)
}

// Source says whose config the request is about.
func (r *Request) Source() config.Source {
	dirs := r.Server.Engine.Dirs()
	dirs.Config = cmp.Or(r.ConfigDir, dirs.Config)
	return config.Source{Dirs: dirs, Env: r.Env, Dir: r.Dir, File: r.File}
}

// Open returns the caller's session, which must be closed. Its servers stay warm for the next.
func (r *Request) Open() (*engine.Session, error) {
	if r.Route != policy.Shell && r.Route != policy.Dashboard {
		return nil, fault.New(fault.Usage, "%q is not a route of the control API", r.Route)
	}
	return r.Server.Engine.Open(engine.SessionOptions{
		Source: r.Source(), Route: r.Route, Name: r.Session, Persistent: true, Agent: r.Agent, Adhoc: r.Adhoc, Fresh: r.Fresh, Stderr: r.Stderr,
	})
}

// Do runs an operation by name, on JSON.
func (s *Server) Do(ctx context.Context, caller Caller, op string, input rawjson.Value) (rawjson.Value, error) {
	handle := s.handlers[op]
	if handle == nil {
		return nil, fault.New(fault.Usage, "there is no operation %q", op)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	output, err := handle(ctx, &Request{caller, s}, input)
	return output, s.Engine.Masked(err)
}

// ServeHTTP answers a request on a socket. The status line comes before any work is
// done, so a client that never gets one knows that none was.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	op, ok := strings.CutPrefix(r.URL.Path, "/v1/")
	var request envelope
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, jsonrpc.MaxMessage))
	if !ok || r.Method != http.MethodPost || err != nil || rawjson.Decode(body, &request) != nil {
		http.Error(w, "POST a caller and an input to /v1/OPERATION", http.StatusBadRequest)
		return
	}
	if op == streamOp {
		s.upgrade(w, request)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	if http.NewResponseController(w).Flush() != nil { // the client gave up, and has said that nothing was done
		return
	}
	output, err := s.Do(r.Context(), request.Caller, op, request.Input)
	_, _ = w.Write(answerLine(output, err))
}

func answerLine(output rawjson.Value, err error) []byte {
	a := answer{Output: output}
	if err != nil {
		a.Error = fault.From(err)
	}
	return append(rawjson.Encode(a), '\n')
}
