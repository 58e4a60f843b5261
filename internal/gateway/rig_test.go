//nolint:staticcheck // roots, sampling and logging are deprecated, and servers still use them
package gateway_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/httpgate"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestMain(m *testing.M) {
	fakemcp.RunIfChild()
	os.Exit(m.Run())
}

// patience guards against a hang.
const patience = time.Minute

// rig is a gateway between hosts of one era and servers of one era.
type rig struct {
	*testing.T
	overHTTP           bool
	hostEra, serverEra string

	dirs    home.Dirs
	servers rawjson.Object
	journal fakemcp.Journal
	options engine.SessionOptions
	engine  *engine.Engine
	url     string
}

// everyPairing runs a test over a stream and over HTTP, in the four pairings of eras.
func everyPairing(t *testing.T, test func(*rig)) {
	t.Parallel()
	eras := map[string]string{"legacy": protocol.LatestLegacy, "modern": protocol.Modern}
	for _, carrier := range []string{"stream", "http"} {
		for hostName, hostEra := range eras {
			for serverName, serverEra := range eras {
				t.Run(fmt.Sprintf("%s/%s host/%s server", carrier, hostName, serverName), func(t *testing.T) {
					t.Parallel()
					test(newRig(t, carrier == "http", hostEra, serverEra))
				})
			}
		}
	}
}

func newRig(t *testing.T, overHTTP bool, hostEra, serverEra string) *rig {
	dir := t.TempDir()
	r := &rig{T: t, overHTTP: overHTTP, hostEra: hostEra, serverEra: serverEra, journal: fakemcp.NewJournal(t)}
	r.dirs = home.Dirs{Config: dir, State: filepath.Join(dir, "state")}
	r.options = engine.SessionOptions{Route: policy.Host, Source: config.Source{Dir: t.TempDir(), Env: environ.Env{"HOME": dir, "TOOLPOST_HOME": dir}}}
	return r
}

// fake declares a scripted stdio server, with more keys for its entry.
func (r *rig) fake(name, keys string, flags ...string) {
	era := map[string]string{protocol.Modern: "modern", protocol.LatestLegacy: "legacy"}[r.serverEra]
	command, args := fakemcp.Command(append(flags, "--era", era, r.journal.Flag())...)
	r.servers.Add(name, fmt.Appendf(nil, `{"command":%s,"args":%s,"protocolVersion":%q,%s}`, rawjson.String(command), rawjson.Encode(args), r.serverEra, keys))
}

// real declares a server that is built on the official SDK.
func (r *rig) real(name string, server *mcp.Server) {
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: r.serverEra == protocol.Modern})
	listening := httptest.NewServer(handler)
	r.Cleanup(listening.Close)
	r.servers.Add(name, fmt.Appendf(nil, `{"url":%q,"protocolVersion":%q}`, listening.URL, r.serverEra))
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) configure() {
	r.must(home.Write(r.dirs.ConfigFile(), new(rawjson.Object).Add("mcpServers", r.servers.Value()).Value(), 0o600))
}

// start runs the gateway on the servers declared so far, until the test ends.
func (r *rig) start() {
	if r.engine != nil {
		return
	}
	r.configure()
	r.engine = engine.New(engine.Options{Dirs: r.dirs, Env: r.options.Source.Env})
	r.Cleanup(r.engine.Close)
	if r.overHTTP {
		listener, err := new(net.ListenConfig).Listen(r.Context(), "tcp", "127.0.0.1:0")
		r.must(err)
		r.url = "http://" + listener.Addr().String() + httpgate.Path
		r.background(func(ctx context.Context) error {
			return httpgate.New(httpgate.Options{Engine: r.engine, Session: r.options}).Serve(ctx, listener)
		})
	}
}

func (r *rig) background(serve func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- serve(ctx) }()
	r.Cleanup(func() {
		stop()
		r.must(<-done)
	})
}

// host is the official SDK's client, and what it has been told.
type host struct {
	*mcp.ClientSession
	rig *rig

	mu   sync.Mutex
	news []string
	wire strings.Builder // every byte that the gateway sent
}

// connect starts a host that answers every question with its name.
func (r *rig) connect(name string) *host {
	r.Helper()
	h := &host{rig: r}
	return h.dial(name, &mcp.ClientOptions{
		ElicitationHandler: func(_ context.Context, q *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			h.note("asked %s", q.Params.Message)
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": name}}, nil
		},
		CreateMessageHandler: func(context.Context, *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "m", Content: &mcp.TextContent{Text: name + "'s model"}}, nil
		},
		ToolListChangedHandler:     func(context.Context, *mcp.ToolListChangedRequest) { h.note("tools changed") },
		PromptListChangedHandler:   func(context.Context, *mcp.PromptListChangedRequest) { h.note("prompts changed") },
		ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) { h.note("resources changed") },
		ResourceUpdatedHandler:     func(_ context.Context, n *mcp.ResourceUpdatedNotificationRequest) { h.note("updated %s", n.Params.URI) },
		LoggingMessageHandler:      func(_ context.Context, n *mcp.LoggingMessageRequest) { h.note("log %v", n.Params.Data) },
		ProgressNotificationHandler: func(_ context.Context, n *mcp.ProgressNotificationClientRequest) {
			h.note("progress %v", n.Params.ProgressToken)
		},
	})
}

func (r *rig) connectWith(name string, options *mcp.ClientOptions) *host {
	r.Helper()
	return (&host{rig: r}).dial(name, options)
}

func (h *host) dial(name string, options *mcp.ClientOptions) *host {
	r := h.rig
	r.Helper()
	r.start()
	client := mcp.NewClient(&mcp.Implementation{Name: name, Version: "1"}, options)
	client.AddRoots(&mcp.Root{URI: "file:///roots/" + name})
	var err error
	h.ClientSession, err = client.Connect(context.Background(), r.transport(h), &mcp.ClientSessionOptions{ProtocolVersion: r.hostEra})
	r.must(err)
	r.Cleanup(func() { _ = h.Close() })
	r.equal("revision", h.InitializeResult().ProtocolVersion, r.hostEra)
	return h
}

func (r *rig) transport(h *host) mcp.Transport {
	if r.overHTTP {
		return &mcp.StreamableClientTransport{Endpoint: r.url, HTTPClient: &http.Client{Transport: h}, MaxRetries: -1}
	}
	session, err := r.engine.Open(r.options)
	r.must(err)
	hostEnd, gatewayEnd := net.Pipe()
	r.background(func(ctx context.Context) error {
		defer session.Close()
		return gateway.Serve(ctx, session, gatewayEnd, gatewayEnd, gateway.Options{})
	})
	return &mcp.IOTransport{Reader: tapped{io.TeeReader(hostEnd, h), hostEnd}, Writer: hostEnd}
}

type tapped struct {
	io.Reader
	io.Closer
}

func (h *host) RoundTrip(request *http.Request) (*http.Response, error) {
	request.Close = true // a spare connection would hold up the gateway's shutdown
	response, err := http.DefaultTransport.RoundTrip(request)
	if err == nil {
		response.Body = tapped{io.TeeReader(response.Body, h), response.Body}
	}
	return response, err
}

func (h *host) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.wire.Write(p)
}

func (h *host) received() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.wire.String()
}

func (h *host) note(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.news = append(h.news, fmt.Sprintf(format, args...))
}

func (h *host) heard(news string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(h.news), func(n string) bool { return n != news }))
}

func (h *host) hears(news string) {
	h.rig.Helper()
	h.rig.eventually(news, func() bool { return h.heard(news) > 0 })
}

// listening waits until a modern host's request for changes has been taken.
func (h *host) listening(to string) {
	h.rig.Helper()
	h.rig.eventually("the acknowledgement", func() bool { return h.rig.hostEra != protocol.Modern || strings.Contains(h.received(), to) })
}

// try returns the text of a tool's result, or of the failure.
func (h *host) try(ctx context.Context, tool, arguments string, meta mcp.Meta) string {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	result, err := h.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: rawjson.Value(arguments), Meta: meta})
	if err != nil {
		return "failed: " + err.Error()
	}
	return protocol.ParseResult(rawjson.Encode(result)).Text()
}

func (h *host) call(tool, arguments string) string {
	return h.try(h.rig.Context(), tool, arguments, nil)
}

// begin makes a call in the background.
func (h *host) begin(ctx context.Context, tool, arguments string, meta mcp.Meta) <-chan string {
	text := make(chan string, 1)
	go func() { text <- h.try(ctx, tool, arguments, meta) }()
	return text
}

func (h *host) toolNames() string {
	h.rig.Helper()
	listed, err := h.ListTools(h.rig.Context(), nil)
	h.rig.must(err)
	return joined(listed.Tools, func(tool *mcp.Tool) string { return tool.Name })
}

// joined lists the names of servers' items, leaving out the built-in tools that come with resources.
func joined[T any](items []T, name func(T) string) string {
	var names []string
	for _, item := range items {
		if !strings.Contains(name(item), "_mcp_") && name(item) != "read_result" {
			names = append(names, name(item))
		}
	}
	return strings.Join(names, " ")
}

// latch returns the arguments of a sleep that lasts until open is called.
func (r *rig) latch(progressMs int) (arguments string, open func()) {
	file := filepath.Join(r.TempDir(), "open")
	return fmt.Sprintf(`{"until":%s,"progressMs":%d}`, rawjson.String(file), progressMs), func() { r.must(os.WriteFile(file, nil, 0o600)) }
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}

func (r *rig) equal(what string, got, want any) {
	r.Helper()
	if got != want {
		r.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) contains(got string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			r.Errorf("%s is not in %s", part, got)
		}
	}
}

func (r *rig) lacks(got, part string) {
	r.Helper()
	if strings.Contains(got, part) {
		r.Errorf("%s is in %s", part, got)
	}
}

func (r *rig) file(content string) string {
	path := filepath.Join(r.TempDir(), "file")
	r.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}
