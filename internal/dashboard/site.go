package dashboard

import (
	"context"
	"crypto/rand"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
)

// unattendedLife is how long a dashboard waits for its link to be opened, or for a page to come back.
const unattendedLife = 15 * time.Minute

// site is one dashboard: one port, one caller and one browser.
type site struct {
	engine *engine.Engine
	client *control.Client
	guard  *guard
	pages  *attendance
	// files is the path of the static files. A browser may cache them for good, as no other dashboard has it.
	files string
}

func serve(ctx context.Context, server *control.Server, caller control.Caller, options Options) (Link, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return Link{}, fault.New(fault.Unavailable, "cannot serve the dashboard: %w", err).WithHint("check that programs may listen on 127.0.0.1")
	}
	life, end := context.WithCancel(server.Life())
	s := &site{engine: server.Engine, client: control.Local(server, caller), guard: newGuard(listener.Addr().String()), pages: newAttendance(end)}
	s.files = "/" + rand.Text()[:8]
	if options.Lasting {
		s.pages.enter()
	}
	web := &http.Server{
		Handler: s.routes(), ReadHeaderTimeout: 10 * time.Second, ErrorLog: log.New(io.Discard, "", 0),
		BaseContext: func(net.Listener) context.Context { return life },
	}
	release := server.Hold()
	context.AfterFunc(life, func() { _ = web.Close() })
	go func() {
		defer release()
		defer end()
		_ = web.Serve(listener) // an open page shows that the dashboard has gone
	}()
	return Link{s.guard.link()}, nil
}

func (s *site) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.servePage)
	mux.Handle("GET "+s.files+"/main.js", s.guard.needCookie(serveFile("text/javascript", script)))
	mux.Handle("GET "+s.files+"/main.css", s.guard.needCookie(serveFile("text/css", stylesheet)))
	mux.Handle("GET "+s.files+"/icon.svg", s.guard.needCookie(serveFile("image/svg+xml", func() string { return source("icon.svg") })))
	mux.Handle("POST /api/{op}", s.guard.needKey(http.HandlerFunc(s.serveOperation)))
	mux.Handle("GET /mcp", s.guard.needKey(http.HandlerFunc(s.serveMCP)))
	return s.guard.protect(mux)
}

// attendance ends a dashboard that has had no open page for [unattendedLife].
type attendance struct {
	mu    sync.Mutex
	open  int
	timer *time.Timer
}

func newAttendance(end func()) *attendance {
	return &attendance{timer: time.AfterFunc(unattendedLife, end)}
}

func (a *attendance) enter() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.open++
	a.timer.Stop()
}

func (a *attendance) leave() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.open--; a.open == 0 {
		a.timer.Reset(unattendedLife)
	}
}
