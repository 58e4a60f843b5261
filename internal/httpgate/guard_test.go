package httpgate

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/token"
)

func TestHostAndOriginAreCheckedOnEveryRoute(t *testing.T) {
	r := newRig(t, func(s *Server) { s.options.Hosts = []string{"mcp.example"} })
	c := r.named("ada")
	for _, test := range []struct {
		host, origin string
		allowed      bool
	}{
		{"", "", true},
		{"localhost:9", "http://localhost:9", true},
		{"[::1]:9", "", true},
		{"MCP.example", "", true},
		{"", "https://mcp.example", true},
		{"other.example", "", false},
		{"other.example", "http://other.example", false},
		{"localhost.other.example", "", false},
		{"192.0.2.1", "", false},
		{"", "http://other.example", false},
		{"localhost:9", "http://localhost:10", false},
		{"", "null", false},
	} {
		c := c.with("Host", test.host).with("Origin", test.origin)
		for _, got := range []reply{c.post(initialize), c.at(Path + "/a").post(initialize), c.at("/healthz").get(), c.at("/metrics").get()} {
			if want := map[bool]int{true: http.StatusOK, false: http.StatusForbidden}[test.allowed]; got.status != want {
				t.Errorf("%+v: got %d", test, got.status)
			}
		}
	}
	session := c.session().with("Origin", "http://other.example")
	session.get().want(http.StatusForbidden)
	session.send(http.MethodDelete, nil).want(http.StatusForbidden)
}

func TestEverythingButHealthNeedsAToken(t *testing.T) {
	r := newRig(t)
	session := r.named("ada").session()
	for _, credential := range []string{"", "Bearer", "Bearer tp_wrong", "Basic " + strings.Fields(session.header.Get("Authorization"))[1]} {
		c := session.with("Authorization", credential)
		for _, got := range []reply{c.post(initialize), c.post(ping), c.get(), c.send(http.MethodDelete, nil), c.at(Path + "/a").post(ping), c.at("/metrics").get()} {
			if got.want(http.StatusUnauthorized, "toolpost token create"); !strings.HasPrefix(got.header.Get("Www-Authenticate"), "Bearer") {
				t.Errorf("%q: no challenge", credential)
			}
		}
		c.at("/healthz").get().want(http.StatusOK, "ok")
	}
	session.post(ping).want(http.StatusOK)
	r.named("bob").with(protocol.HeaderSession, session.header.Get(protocol.HeaderSession)).post(ping).want(http.StatusNotFound)
}

func TestATokenIsOneSessionWithItsOwnReach(t *testing.T) {
	r := newRig(t)
	workspace := filepath.Join(t.TempDir(), "shop")
	r.must(os.Mkdir(workspace, 0o700))
	r.must(os.Mkdir(filepath.Join(workspace, "..", ".git"), 0o700)) // the repository around it is not the token's
	ada, bob := r.named("ada"), r.holder(token.Token{Name: "bob", Servers: []string{"a"}, Workspace: workspace})
	pid := ada.call("a__pid", "{}").text()
	if ada.session().call("a__pid", "{}").text() != pid || ada.at(Path+"/a").call("pid", "{}").text() != pid {
		t.Error("one token has several instances")
	}
	if bob.call("a__pid", "{}").text() == pid {
		t.Error("two tokens share an instance")
	}
	if dir := bob.call("a__cwd", "{}").text(); filepath.Base(dir) != "shop" {
		t.Errorf("the server runs in %s", dir)
	}
	bob.call("b__write", "{}").want(http.StatusBadRequest, `no server \"b\"`)
	bob.call("call_tool", `{"name":"b__write"}`).want(http.StatusOK, `"isError":true`)
	bob.at(Path + "/b").post(initialize).want(http.StatusNotFound)
	if listed := bob.modern(protocol.ListTools).post(modernRequest(protocol.ListTools, "")).want(http.StatusOK, "a__echo"); strings.Contains(listed, "b__") {
		t.Error("a server out of reach is listed")
	}
	if n := r.journal.Count("call write"); n != 0 {
		t.Errorf("%d calls reached it", n)
	}
}

func TestRevokingEndsCallsStreamsAndServers(t *testing.T) {
	r := newRig(t)
	ada, bob := r.named("ada").session(), r.named("bob")
	pid := ada.call("a__pid", "{}").text()
	arguments, _ := r.latch()
	stream, sleeping := ada.get(), ada.begin("a__sleep", arguments)
	r.journal.Await(t, "call sleep", 1)

	r.must(r.options.Tokens.Revoke(t.Context(), "ada"))
	ada.post(ping).want(http.StatusUnauthorized, "revoked")
	if r.named("ada").call("a__pid", "{}").text() == pid {
		t.Error("a new token has the revoked one's server")
	}
	(<-sleeping).want(http.StatusOK, `"ran":"unknown"`)
	stream.want(http.StatusOK)

	sleeping = bob.begin("a__sleep", arguments)
	r.journal.Await(t, "call sleep", 2)
	r.must(r.options.Tokens.Revoke(t.Context(), "bob"))
	(<-sleeping).want(http.StatusOK, `"ran":"unknown"`)
	r.must(r.options.Tokens.Revoke(t.Context(), "ada"))
	r.eventually("the servers to stop", func() bool { return !r.options.Engine.Busy() })
}

func TestAGatewayThatFrontsOneServerServesNoOther(t *testing.T) {
	c := newRig(t, func(s *Server) { s.options.Session.Only = "a" }).named("ada")
	c.call("echo", "{}").text()
	c.at(Path+"/a").call("echo", "{}").text()
	c.at(Path+"/b").call("echo", "{}").want(http.StatusNotFound)
}

// ownName is a tool set that answers with its token's name.
type ownName string

func (ownName) Declarations(context.Context) []rawjson.Value { return nil }
func (n ownName) Call(context.Context, engine.Call) (rawjson.Value, error) {
	return protocol.TextResult(string(n), false), nil
}

func TestEachTokenHasItsOwnToolSetAndNoServers(t *testing.T) {
	r := newRig(t, func(s *Server) {
		s.options.Tools = func(_ context.Context, holder token.Token) (gateway.ToolSet, error) { return ownName(holder.Name), nil }
	})
	for _, name := range []string{"ada", "bob"} {
		c := r.named(name)
		c.call("any", "{}").want(http.StatusOK, name)
		c.session().call("a__echo", "{}").want(http.StatusOK, name)
		c.at(Path + "/a").post(initialize).want(http.StatusNotFound)
	}
	if n := r.journal.Count("start"); n != 0 {
		t.Errorf("%d servers were started", n)
	}
}

func TestAGatewayIsNotItsOwnUpstream(t *testing.T) {
	r := newRig(t)
	c := r.named("ada")
	own, _ := url.Parse(r.origin)
	proxy := httptest.NewServer(httputil.NewSingleHostReverseProxy(own))
	defer proxy.Close()
	r.configure(`"plain":{"url":%q},"proxied":{"url":%q,"headers":{"Authorization":%q}}`, r.origin+Path, proxy.URL+Path, c.header.Get("Authorization"))
	c.call("plain__echo", "{}").want(http.StatusOK, "cannot be its own upstream")
	c.call("proxied__echo", "{}").want(http.StatusOK, "cannot be its own upstream")
}

func TestBodiesAreBounded(t *testing.T) {
	r := newRig(t, func(s *Server) { s.limits.body, s.limits.bodies = 1<<10, 2*bodyOverhead })
	ada, bob := r.named("ada"), r.named("bob")
	large := initialize + strings.Repeat(" ", 1<<10)
	ada.post(large).want(http.StatusRequestEntityTooLarge, "limit")
	ada.send(http.MethodPost, io.MultiReader(strings.NewReader(large))).want(http.StatusRequestEntityTooLarge, "limit") // of unknown length

	arguments, open := r.latch()
	sleeping := ada.begin("a__sleep", arguments)
	r.journal.Await(t, "call sleep", 1)
	ada.post(initialize).want(http.StatusTooManyRequests, "MiB of requests in flight")
	bob.session()
	open()
	(<-sleeping).text()
}

func TestCallsInFlightAreBoundedByToken(t *testing.T) {
	r := newRig(t, func(s *Server) { s.limits.requests = 2 })
	ada, bob := r.named("ada"), r.named("bob")
	session := ada.session()
	arguments, open := r.latch()
	first, second := session.begin("a__sleep", arguments), ada.begin("a__sleep", arguments)
	r.journal.Await(t, "call sleep", 2)
	ada.call("a__write", "{}").want(http.StatusTooManyRequests, "limit of 2 requests in flight", `"id":1`, `"ran":"no"`)
	bob.call("a__echo", "{}").text()

	session.post(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`).want(http.StatusAccepted)
	if body := (<-first).want(http.StatusOK); strings.Contains(body, "data:") {
		t.Errorf("a cancelled request was answered: %s", body)
	}
	ada.call("a__echo", "{}").text()
	open()
	if text := (<-second).text(); text != "slept" {
		t.Errorf("the call with the same id: %s", text)
	}
}

func TestSessionsAreBoundedByToken(t *testing.T) {
	r := newRig(t, func(s *Server) { s.limits.sessions = 2 })
	ada := r.named("ada")
	first := ada.session()
	ada.session()
	ada.post(initialize).want(http.StatusTooManyRequests, "limit of 2 sessions")
	r.named("bob").session()
	first.send(http.MethodDelete, nil).want(http.StatusNoContent)
	first.post(ping).want(http.StatusNotFound)
	ada.session()
}

func TestAbandonedSessionsMakeRoom(t *testing.T) {
	ada := newRig(t, func(s *Server) { s.limits.sessions, s.limits.idleWhenFull = 2, 0 }).named("ada")
	abandoned, listening := ada.session(), ada.session()
	listening.get()
	ada.session()
	abandoned.post(ping).want(http.StatusNotFound)
	listening.post(ping).want(http.StatusOK)
}

func TestIdleSessionsExpire(t *testing.T) {
	r := newRig(t)
	ada := r.named("ada")
	idle, recent, listening := ada.session(), ada.session(), ada.session()
	listening.get()
	for holder := range r.allTenants {
		holder.mu.Lock()
		for _, c := range []client{idle, listening} {
			aged := holder.conversations[address{session: c.header.Get(protocol.HeaderSession)}]
			aged.lastUse = aged.lastUse.Add(-r.limits.idle)
		}
		holder.mu.Unlock()
		r.eventually("one to expire", func() bool { return holder.sessions() < 3 })
	}
	idle.post(ping).want(http.StatusNotFound)
	recent.post(ping).want(http.StatusOK)
	listening.post(ping).want(http.StatusOK)
}
