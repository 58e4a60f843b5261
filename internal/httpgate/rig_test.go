package httpgate

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/token"
)

func TestMain(m *testing.M) {
	fakemcp.RunIfChild()
	os.Exit(m.Run())
}

// patience guards against a hang.
const patience = time.Minute

// rig is a gateway on loopback, with the scripted servers a and b behind it.
type rig struct {
	testing.TB
	*Server
	dirs    home.Dirs
	journal fakemcp.Journal
	origin  string
	http    *http.Client
	stop    func() // drains the gateway, and waits for it
}

func newRig(t testing.TB, adjust ...func(*Server)) *rig {
	dir := t.TempDir()
	r := &rig{TB: t, dirs: home.Dirs{Config: dir, State: filepath.Join(dir, "state")}, journal: fakemcp.NewJournal(t)}
	r.configure(`"a":%s,"b":%[1]s`, r.fake())
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	r.must(err)
	r.origin = "http://" + listener.Addr().String()
	r.http = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}

	env := environ.Env{"HOME": dir, "TOOLPOST_HOME": dir}
	e := engine.New(engine.Options{Dirs: r.dirs, Env: env, Listening: listener.Addr().(*net.TCPAddr).AddrPort()})
	t.Cleanup(e.Close)
	r.Server = New(Options{Engine: e, Tokens: token.Open(r.dirs), Session: engine.SessionOptions{Source: config.Source{Env: env, Dir: t.TempDir()}}})
	for _, change := range adjust {
		change(r.Server)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- r.Serve(ctx, listener) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(r.stop)
	return r
}

func (r *rig) fake(flags ...string) string {
	command, args := fakemcp.Command(append(flags, r.journal.Flag())...)
	return fmt.Sprintf(`{"command":%s,"args":%s}`, rawjson.String(command), rawjson.Encode(args))
}

func (r *rig) configure(servers string, args ...any) {
	r.must(os.WriteFile(r.dirs.ConfigFile(), fmt.Appendf(nil, `{"mcpServers":{`+servers+`}}`, args...), 0o600))
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}

// latch returns the arguments of a sleep that lasts until open is called.
func (r *rig) latch() (arguments string, open func()) {
	file := filepath.Join(r.TempDir(), "open")
	open = func() { r.must(os.WriteFile(file, nil, 0o600)) }
	r.Cleanup(open)
	return fmt.Sprintf(`{"until":%s}`, rawjson.String(file)), open
}

// client sends requests as they are written. Its methods return changed copies.
type client struct {
	rig    *rig
	ctx    context.Context
	path   string
	header http.Header
}

func (r *rig) anonymous() client {
	return client{r, r.Context(), Path, http.Header{"Content-Type": {jsonType}, "Accept": {jsonType + ", " + eventsType}}}
}

func (r *rig) holder(wanted token.Token) client {
	secret, err := r.options.Tokens.Create(r.Context(), wanted)
	r.must(err)
	return r.anonymous().with("Authorization", "Bearer "+secret)
}

func (r *rig) named(name string) client { return r.holder(token.Token{Name: name}) }

// with sets a header or, for "", drops it.
func (c client) with(name, value string) client {
	c.header = maps.Clone(c.header)
	if c.header.Set(name, value); value == "" {
		c.header.Del(name)
	}
	return c
}

func (c client) at(path string) client {
	c.path = path
	return c
}

// reply is a response whose body is read on demand.
type reply struct {
	rig    *rig
	status int
	header http.Header
	body   *bufio.Reader
}

func (c client) send(method string, body io.Reader) reply {
	request, _ := http.NewRequestWithContext(c.ctx, method, c.rig.origin+c.path, body)
	request.Header, request.Host = c.header, c.header.Get("Host")
	response, err := c.rig.http.Do(request)
	if err != nil {
		return reply{rig: c.rig, body: bufio.NewReader(strings.NewReader(err.Error()))}
	}
	c.rig.Cleanup(func() { _ = response.Body.Close() })
	return reply{c.rig, response.StatusCode, response.Header, bufio.NewReader(response.Body)}
}

func (c client) get() reply { return c.send(http.MethodGet, nil) }

func (c client) post(body string) reply { return c.send(http.MethodPost, strings.NewReader(body)) }

const (
	initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"test","version":"1"}}}`
	ping       = `{"jsonrpc":"2.0","id":"p","method":"ping"}`
	modernMeta = `"_meta":{"` + protocol.MetaVersion + `":"` + protocol.Modern + `","` + protocol.MetaCapabilities + `":{}}`
)

// session begins a legacy session.
func (c client) session() client {
	greeted := c.post(initialize)
	greeted.want(http.StatusOK, "serverInfo")
	return c.with(protocol.HeaderSession, greeted.header.Get(protocol.HeaderSession))
}

func (c client) modern(method string) client {
	return c.with(protocol.HeaderVersion, protocol.Modern).with(protocol.HeaderMethod, method)
}

func modernRequest(method, members string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{%s%s}}`, method, members, modernMeta)
}

// call is in the legacy era within a session, and else in the modern one. Its id is always 1.
func (c client) call(tool, arguments string) reply {
	members := fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments)
	if c.header[protocol.HeaderSession] != nil {
		return c.post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{` + members + `}}`)
	}
	return c.modern(protocol.CallTool).with(protocol.HeaderName, tool).post(modernRequest(protocol.CallTool, members+","))
}

// begin makes a call in the background.
func (c client) begin(tool, arguments string) <-chan reply {
	replied := make(chan reply, 1)
	go func() { replied <- c.call(tool, arguments) }()
	return replied
}

// want reads the rest of the body, checks it and the status, and returns it.
func (p reply) want(status int, parts ...string) string {
	p.rig.Helper()
	data, _ := io.ReadAll(p.body) // a cut body fails the checks
	if p.status != status {
		p.rig.Errorf("got status %d, want %d: %.500s", p.status, status, data)
	}
	for _, part := range parts {
		if !strings.Contains(string(data), part) {
			p.rig.Errorf("%s is not in %.2000s", part, data)
		}
	}
	return string(data)
}

// text returns the text of a tool's result.
func (p reply) text() string {
	p.rig.Helper()
	return protocol.ParseResult(rawjson.Get(rawjson.Value(p.want(http.StatusOK, `"result"`)), "result")).Text()
}

// event reads a stream up to the first message that holds part, and returns that.
func (p reply) event(part string) rawjson.Value {
	p.rig.Helper()
	for {
		line, err := p.body.ReadString('\n')
		if data, ok := strings.CutPrefix(line, "data: "); ok && strings.Contains(data, part) {
			return rawjson.Value(data)
		}
		if err != nil {
			p.rig.Fatalf("no event holds %s: status %d, %v, %s", part, p.status, err, line)
		}
	}
}
