package httpgate

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestTwoHundredClientsGetOnlyTheirOwnAnswers(t *testing.T) {
	const clients = 200
	r := newRig(t)
	holders := []client{r.named("ada"), r.named("bob"), r.named("cy")}
	gate, open := r.latch()
	var calling sync.WaitGroup
	for i := range clients {
		calling.Go(func() {
			c := holders[i%len(holders)]
			if i%2 == 0 {
				c = c.session()
			}
			c.call("a__sleep", gate).text() // so that all are in flight at once, under one id
			for n := range 3 {
				mine := fmt.Sprintf(`{"client":%d,"call":%d}`, i, n)
				if got := c.call("a__echo", mine).text(); got != mine {
					t.Errorf("sent %s, got %s", mine, got)
				}
			}
		})
	}
	r.journal.Await(t, "call sleep", clients)
	open()
	calling.Wait()
	holders[0].at("/metrics").get().want(http.StatusOK,
		`toolpost_requests_total{method="tools/call",outcome="result"} 800`+"\n", "toolpost_sessions 100\n",
		`toolpost_call_duration_seconds_bucket{le="+Inf"} 800`+"\n", "toolpost_call_duration_seconds_count 800\n")
}

func TestAnAnswerIsJSONUnlessSomethingComesFirst(t *testing.T) {
	c := newRig(t).named("ada").session()
	large := c.call("a__blob", `{"bytes":3000000}`)
	if large.header.Get("Content-Type") != jsonType || large.text() != strings.Repeat("z", 3000000) {
		t.Errorf("a large result: %v", large.header)
	}
	logged := c.call("a__log", `{"text":"first"}`)
	logged.event("first")
	logged.event(`"result"`)
	if text := c.with("Accept", jsonType).call("a__log", `{"text":"dropped"}`).text(); text != "done" {
		t.Errorf("for a client that takes no events: %s", text)
	}
}

func TestAQuietCallIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorded := httptest.NewRecorder()
		a := newAnswer(recorded, httptest.NewRequestWithContext(t.Context(), http.MethodPost, Path, nil), true)
		a.keepAlive()
		time.Sleep(2*keepAliveInterval + time.Second)
		_ = a.SendLatest("", &jsonrpc.Message{ID: rawjson.Int(1)})
		a.finish(true)
		time.Sleep(2 * keepAliveInterval)
		if got, want := recorded.Body.String(), ":\n\n:\n\nevent: message\ndata: "+`{"jsonrpc":"2.0","id":1,"result":{}}`+"\n\n"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestMalformedRequestsAreRefused(t *testing.T) {
	r := newRig(t)
	c := r.named("ada")
	session, list := c.session(), modernRequest(protocol.ListTools, "")
	call := modernRequest(protocol.CallTool, `"name":"a__write",`)
	for _, test := range []struct {
		got    reply
		status int
		part   string
	}{
		{c.with("Content-Type", "text/plain").post(initialize), http.StatusUnsupportedMediaType, jsonType},
		{c.post("hello"), http.StatusBadRequest, "-32700"},
		{c.post(""), http.StatusBadRequest, "-32700"},
		{session.post(`{"jsonrpc":"2.0","id":7}`), http.StatusBadRequest, "-32600"},
		{session.post(`{"jsonrpc":"2.0","id":7,"method":"ping","params":{"a":tru}}`), http.StatusBadRequest, "not valid JSON"},
		{c.post(ping), http.StatusBadRequest, "initialize"},
		{c.get(), http.StatusMethodNotAllowed, "POST"},
		{session.send(http.MethodPut, nil), http.StatusMethodNotAllowed, "POST"},
		{session.with("Accept", jsonType).get(), http.StatusNotAcceptable, eventsType},
		{session.at(Path + "/a").post(ping), http.StatusNotFound, "initialize"},
		{c.at("/mcpx").post(initialize), http.StatusNotFound, Path},
		{c.at(Path + "/c").post(initialize), http.StatusNotFound, "no server"},
		{session.with(protocol.HeaderVersion, "1999-01-01").post(ping), http.StatusBadRequest, "-32022"},
		{c.post(list), http.StatusBadRequest, "-32020"},
		{session.with(protocol.HeaderVersion, protocol.LatestLegacy).post(list), http.StatusBadRequest, "-32020"},
		{c.modern(protocol.ListTools).post(call), http.StatusBadRequest, "-32020"},
		{c.modern(protocol.CallTool).post(call), http.StatusBadRequest, "-32020"},
		{c.modern(protocol.CallTool).with(protocol.HeaderName, "a__echo").post(call), http.StatusBadRequest, "-32020"},
		{c.modern(protocol.ListTools).post("[" + list + "]"), http.StatusBadRequest, "batch"},
		{session.post("[" + ping + "," + call + "]"), http.StatusBadRequest, "-32020"},
		{session.post("[" + ping + "," + initialize + "]"), http.StatusBadRequest, "batch"},
		{c.modern(protocol.Ping).post(modernRequest(protocol.Ping, "")), http.StatusNotFound, "-32601"},
	} {
		test.got.want(test.status, test.part)
	}
	if n := r.journal.Count("call"); n != 0 {
		t.Errorf("%d calls ran", n)
	}
}

func TestMarkedArgumentsMustMatchTheirHeaders(t *testing.T) {
	r := newRig(t)
	catalog := filepath.Join(t.TempDir(), "tools.json")
	r.must(os.WriteFile(catalog, []byte(`[{"name":"echo","inputSchema":{"type":"object","properties":{
		"region":{"type":"string","x-mcp-header":"Region"},"n":{"type":"integer","x-mcp-header":"N"}}}}]`), 0o600))
	r.configure(`"a":%s`, r.fake("--catalog", catalog))
	c := r.named("ada")
	c.call("a__echo", `{"region":"eu"}`).want(http.StatusBadRequest, "-32020")
	c.with("Mcp-Param-Region", "us").call("a__echo", `{"region":"eu"}`).want(http.StatusBadRequest, "-32020")
	c.with("Mcp-Param-Region", "us").call("a__echo", `{}`).want(http.StatusBadRequest, "-32020")
	if n := r.journal.Count("call"); n != 0 {
		t.Errorf("%d calls ran", n)
	}
	c.with("Mcp-Param-Region", protocol.EncodeHeader("Zürich")).with("Mcp-Param-N", "42").call("a__echo", `{"region":"Zürich","n":42.0}`).text()
	c.session().call("a__echo", `{"region":"eu"}`).text()
}

func TestABatchIsAnsweredInEvents(t *testing.T) {
	c := newRig(t).named("ada").session()
	c.post("["+ping+`,{"jsonrpc":"2.0","method":"notifications/initialized"},{"jsonrpc":"2.0","id":2,"method":"tools/list"}]`).
		want(http.StatusOK, `data: {"jsonrpc":"2.0","id":"p"`, `data: {"jsonrpc":"2.0","id":2`)
	c.post(`[{"jsonrpc":"2.0","method":"notifications/initialized"}]`).want(http.StatusAccepted)
}

func TestADisconnectCancelsOnlyInTheModernEra(t *testing.T) {
	r := newRig(t)
	modern := r.named("ada")
	legacy := modern.session()
	arguments, open := r.latch()
	ctx, disconnect := context.WithCancel(t.Context())
	defer disconnect()
	modern.ctx, legacy.ctx = ctx, ctx
	first, second := legacy.begin("a__sleep", arguments), modern.begin("a__sleep", `{"ms":600000}`)
	r.journal.Await(t, "call sleep", 2)
	disconnect()
	_, _ = <-first, <-second
	r.journal.Await(t, `cancel sleep {"ms":600000}`, 1)
	open()
	modern.ctx = t.Context()
	r.eventually("the legacy call's result", func() bool {
		return strings.Contains(modern.at("/metrics").get().want(http.StatusOK), `{method="tools/call",outcome="result"} 1`)
	})
}

func TestChangesWaitForAStreamAndALaterOneReplacesIt(t *testing.T) {
	c := newRig(t).named("ada").at(Path + "/a").session()
	c.post(`{"jsonrpc":"2.0","id":2,"method":"resources/subscribe","params":{"uri":"fake://text"}}`).want(http.StatusOK, `"result"`)
	c.call("touch", "{}").text()
	first := c.get()
	first.event(protocol.ResourceUpdated)
	second := c.get()
	first.want(http.StatusOK)
	c.call("touch", "{}").text()
	second.event(protocol.ResourceUpdated)
}

func TestDrainingFinishesCallsAndTakesNoMore(t *testing.T) {
	r := newRig(t)
	modern := r.named("ada")
	legacy := modern.session()
	asking := legacy.call("a__elicit", "{}")
	question := rawjson.Get(asking.event(protocol.Elicit), "id")
	arguments, open := r.latch()
	sleeping, stream := modern.begin("b__sleep", arguments), legacy.get()
	listening := modern.modern(protocol.Listen).post(modernRequest(protocol.Listen, `"notifications":{"toolsListChanged":true},`))
	r.journal.Await(t, "call sleep", 1)

	go r.stop()
	listening.event(`"result"`)
	modern.at("/healthz").get().want(http.StatusServiceUnavailable)
	modern.post(initialize).want(http.StatusServiceUnavailable)
	modern.call("a__write", "{}").want(http.StatusServiceUnavailable, `"ran":"no"`)
	legacy.post(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{"action":"accept","content":{"name":"Ada"}}}`, question)).want(http.StatusAccepted)
	asking.event("Ada")
	open()
	if text := (<-sleeping).text(); text != "slept" {
		t.Errorf("the call in flight: %s", text)
	}
	stream.want(http.StatusOK)
}

// FuzzPost checks that any body, under any routing headers, gets a JSON-RPC answer or a plain acceptance.
func FuzzPost(f *testing.F) {
	f.Add(initialize, "", "", "")
	f.Add("["+ping+"]", protocol.LatestLegacy, "", "")
	f.Add(modernRequest(protocol.CallTool, `"name":"x",`), protocol.Modern, protocol.CallTool, "=?base64?eA==?=")
	r := newRig(f, func(s *Server) { s.options.Tokens, s.limits.idleWhenFull = nil, 0 })
	r.configure("%s", "")
	f.Fuzz(func(t *testing.T, body, version, method, name string) {
		if method == protocol.Listen {
			return // it lasts until the client leaves
		}
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost"+Path, strings.NewReader(body))
		request.Header = http.Header{"Content-Type": {jsonType}, protocol.HeaderVersion: {version}, protocol.HeaderMethod: {method}, protocol.HeaderName: {name}}
		recorded := httptest.NewRecorder()
		r.ServeHTTP(recorded, request)
		answer, _ := io.ReadAll(recorded.Body)
		if recorded.Code != http.StatusAccepted && !rawjson.Valid(answer) {
			t.Errorf("status %d with %q", recorded.Code, answer)
		}
	})
}
