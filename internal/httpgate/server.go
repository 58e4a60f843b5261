// Package httpgate carries package gateway over Streamable HTTP, in both eras on one URL.
//
// Start with [New] and [Server.Serve]. A bearer token is one session of the engine, with
// its own servers and bounds. Under it, each legacy MCP session has a conversation of its
// own, and all modern requests share one.
package httpgate

import (
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/token"
)

// Path is where all servers are served. One is at Path/SERVER.
const Path = "/mcp"

const (
	// drainPatience is how long calls may finish once the gateway is told to stop.
	drainPatience = 30 * time.Second
	// flushPatience is how long the last answers then have to leave.
	flushPatience = 2 * time.Second
	sweepInterval = 250 * time.Millisecond
)

// Options configures a [Server].
type Options struct {
	Engine *engine.Engine
	// Session is what every session begins with. A token gives it a name, and narrows it.
	Session engine.SessionOptions
	// Tokens are those that are let in. With nil, anyone is.
	Tokens *token.Store
	// Hosts are the names by which the gateway may be reached, beside its own addresses.
	Hosts []string
	// Certificate, when set, turns on TLS. Its names count as Hosts.
	Certificate *tls.Certificate
	// Tools, when set, gives what a token is served in place of the servers. ctx ends with the token.
	Tools func(ctx context.Context, holder token.Token) (gateway.ToolSet, error)
	// ErrorLog takes failures of connections, such as of a TLS handshake.
	ErrorLog *log.Logger
	// InFlight is passed on to [gateway.Options].
	InFlight func(change int32)
}

// Server is the HTTP gateway. It is safe for concurrent use.
type Server struct {
	options Options
	limits  limits
	metrics metrics

	draining   context.Context // ends when no new request is taken
	startDrain context.CancelFunc
	background sync.WaitGroup

	joining sync.Mutex // held while a tenant is added or removed
	tenants sync.Map   // a *tenant by its token.ID
}

// New returns a server that does not listen yet.
func New(options Options) *Server {
	s := &Server{options: options, limits: defaultLimits}
	s.draining, s.startDrain = context.WithCancel(context.Background())
	return s
}

// Serve answers on listener until ctx ends, lets the calls in flight finish, and closes it.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{
		Handler: s, ErrorLog: s.options.ErrorLog,
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 5 * time.Minute, IdleTimeout: 5 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() {
		if s.options.Certificate == nil {
			failed <- server.Serve(listener)
			return
		}
		server.TLSConfig = &tls.Config{Certificates: []tls.Certificate{*s.options.Certificate}, MinVersion: tls.VersionTLS12}
		// One connection must not hold fewer calls than its token may.
		server.HTTP2 = &http.HTTP2Config{MaxConcurrentStreams: 2 * int(s.limits.requests)}
		failed <- server.ServeTLS(listener, "", "")
	}()

	sweeps := time.NewTicker(sweepInterval)
	defer sweeps.Stop()
	var err error
	for err == nil && ctx.Err() == nil {
		select {
		case <-sweeps.C:
			s.sweep()
		case cause := <-failed:
			err = fault.New(fault.Failed, "the gateway stopped listening: %w", cause)
		case <-ctx.Done():
		}
	}

	// The listener stays open meanwhile: a call may be waiting for its client's answer.
	s.drain()
	flushing, cancel := context.WithTimeout(context.Background(), flushPatience)
	defer cancel()
	_ = server.Shutdown(flushing)
	_ = server.Close()
	return err
}

func (s *Server) drain() {
	s.joining.Lock()
	s.startDrain()
	s.joining.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), drainPatience)
	defer cancel()
	for t := range s.allTenants {
		s.background.Go(func() {
			t.drain(ctx)
			t.close()
		})
	}
	s.background.Wait()
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if no := s.route(w, r); no != nil {
		s.metrics.refused(no.reason)
		no.write(w)
	}
}

func (s *Server) route(w http.ResponseWriter, r *http.Request) *refusal {
	if no := s.guard(r); no != nil {
		return no
	}
	rest, isMCP := strings.CutPrefix(r.URL.Path, Path)
	switch {
	case r.URL.Path == "/healthz":
		return s.health(w)
	case r.URL.Path != "/metrics" && (!isMCP || rest != "" && rest[0] != '/'):
		return refuse(http.StatusNotFound, badRequest, fault.New(fault.NotFound, "there is nothing at this path").WithHint("use %s or %s/SERVER", Path, Path))
	}
	t, no := s.authenticate(r)
	if no != nil {
		return no
	}
	switch server := strings.Trim(rest, "/"); {
	case !isMCP:
		s.writeMetrics(w)
		return nil
	case r.Method == http.MethodPost:
		return t.post(w, r, server)
	case r.Method == http.MethodGet:
		return t.get(w, r, server)
	case r.Method == http.MethodDelete:
		return t.delete(w, r, server)
	default:
		return notAllowed()
	}
}

func (s *Server) health(w http.ResponseWriter) *refusal {
	if s.draining.Err() != nil {
		return shuttingDown()
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = w.Write([]byte("ok\n"))
	return nil
}
