package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func sdkHandler(server *mcp.Server, options *mcp.StreamableHTTPOptions) http.HandlerFunc {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options).ServeHTTP
}

func TestLegacySessionWithARealServer(t *testing.T) {
	for _, plainJSON := range []bool{false, true} {
		server := sdkServer()
		p := connect(t, dialHTTP, Remote{URL: serve(t, sdkHandler(server, &mcp.StreamableHTTPOptions{JSONResponse: plainJSON}))}).handshake()
		p.expectLetters(3)
		p.expectLetters(20 << 20)
		p.Close()
		if left := slices.Collect(server.Sessions()); len(left) > 0 {
			_ = left[0].Wait() // hangs unless Close ended the session
		}
		expectFailure(t, p.try(protocol.Ping, ""), outcome{ran: fault.RanNo, gone: true}, "closed")
	}
}

func TestModernCallWithARealServer(t *testing.T) {
	p := connect(t, dialHTTP, Remote{URL: serve(t, sdkHandler(sdkServer(), &mcp.StreamableHTTPOptions{Stateless: true}))})
	p.Ready(protocol.Modern)
	params := fmt.Sprintf(`{"name":"letters","arguments":{"size":3},"_meta":{%q:%q,%q:{}}}`, protocol.MetaVersion, protocol.Modern, protocol.MetaCapabilities)
	for name, want := range map[string]string{"letters": `"zzz"`, "other": "-32020"} {
		header := http.Header{protocol.HeaderMethod: {protocol.CallTool}, protocol.HeaderName: {name}}
		if err := p.Send(t.Context(), &jsonrpc.Message{ID: rawjson.Int(1), Method: protocol.CallTool, Params: rawjson.Value(params)}, header); err != nil {
			t.Fatal(err)
		}
		if got := string((<-p.messages).Bytes()); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFailuresSayWhetherTheCallRan(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, says string
		want       outcome
	}{
		{404, "no /mcp?key=s3cret-query", "no /mcp?key=***", outcome{ran: fault.RanNo, status: 404}},
		{401, `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"bad s3cret-header"}}`, "login", outcome{ran: fault.RanNo, status: 401}},
		{429, "", "wait", outcome{ran: fault.RanNo, status: 429}},
		{502, "", "Bad Gateway", outcome{ran: fault.RanUnknown, status: 502}},
		{200, "<html>", "without a JSON-RPC response", outcome{ran: fault.RanUnknown}},
		{202, "", "without a JSON-RPC response", outcome{ran: fault.RanUnknown}},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		url = strings.Replace(url, "//", "//me:s3cret-password@", 1) + "/mcp?key=s3cret-query"
		p := connect(t, dialHTTP, Remote{URL: url, Headers: map[string]string{"X-Key": "s3cret-header"}})
		expectFailure(t, p.try(protocol.CallTool, ""), c.want, c.says)
	}
}

func TestUnreachableServerRanNothing(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	remote := Remote{URL: server.URL + "/s3cretZk9QmX4vT7bLp0aa/mcp?key=s3cret"}
	expectFailure(t, connect(t, dialHTTP, remote).try(protocol.CallTool, ""), outcome{ran: fault.RanNo, gone: true}, "cannot reach")
	_, err := tryConnect(t, DialWebSocket, remote)
	expectFailure(t, err, outcome{ran: fault.RanNo}, "cannot reach")
	remote.Headers = map[string]string{"X-Key": "s3cret\n"}
	expectFailure(t, connect(t, dialHTTP, remote).try(protocol.CallTool, ""), outcome{ran: fault.RanNo}, "X-Key")
}

func TestBrokenPostIsNeverReplayed(t *testing.T) {
	var calls atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if methodOf(r) == protocol.CallTool {
			calls.Add(1)
			panic(http.ErrAbortHandler)
		}
		answer(w, "")
	})
	p := connect(t, dialHTTP, Remote{URL: url, Headers: map[string]string{"Idempotency-Key": "1"}})
	p.call(protocol.Ping, "") // net/http replays only on a connection that it has used before
	expectFailure(t, p.try(protocol.CallTool, ""), outcome{ran: fault.RanUnknown}, "broke")
	if calls.Load() != 1 {
		t.Errorf("the call arrived %d times", calls.Load())
	}
}

func TestCancellingDropsOnlyThatRequest(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	dropped := make(chan struct{})
	p := connect(t, dialHTTP, Remote{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if methodOf(r) == protocol.CallTool {
			cancel()
			<-r.Context().Done()
			close(dropped)
		}
		answer(w, "")
	})})
	err := p.Send(ctx, &jsonrpc.Message{ID: rawjson.Int(2), Method: protocol.CallTool}, nil)
	expectFailure(t, err, outcome{ran: fault.RanUnknown}, "canceled")
	<-dropped
	p.call(protocol.Ping, "")
}

func TestEveryCallLearnsThatTheSessionExpired(t *testing.T) {
	const calls = 5
	var arrived, callers sync.WaitGroup
	arrived.Add(calls)
	p := connect(t, dialHTTP, inSession(t, http.NotFound, func(w http.ResponseWriter, _ string) {
		arrived.Done()
		arrived.Wait()
		http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32001,"message":"Session not found"}}`, http.StatusNotFound)
	})).handshake()
	for range calls {
		callers.Go(func() {
			expectFailure(t, p.try(protocol.CallTool, ""), outcome{ran: fault.RanNo, gone: true, status: 404}, "expired")
			p.Close()
		})
	}
	callers.Wait()
}

func TestBadRequestIsExpiryOnlyIfAPingGetsItToo(t *testing.T) {
	refuse := func(w http.ResponseWriter, reason string) {
		http.Error(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"`+reason+`"}}`, http.StatusBadRequest)
	}
	p := connect(t, dialHTTP, inSession(t, http.NotFound, func(w http.ResponseWriter, _ string) { refuse(w, "No valid session ID") })).handshake()
	expectFailure(t, p.try(protocol.CallTool, ""), outcome{ran: fault.RanNo, gone: true, status: 400}, "expired")

	p = connect(t, dialHTTP, inSession(t, http.NotFound, refuse)).handshake()
	if m := p.call(protocol.CallTool, ""); string(m.ID) != "1" || m.Error.Message != protocol.CallTool {
		t.Errorf("got %s", m.Bytes())
	}
}

func TestAnySuccessAcknowledgesANotification(t *testing.T) {
	for status, body := range map[int]string{200: "null", 201: "{}", 202: "", 204: ""} {
		p := connect(t, dialHTTP, Remote{URL: serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body)
		})})
		p.send(protocol.Cancelled, "{}")
		if p.Close(); len(p.messages) > 0 {
			t.Errorf("the body %q became a message", body)
		}
	}
}

const change = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`

func TestRefusedGetStreamLeavesTheSessionWorking(t *testing.T) {
	for _, status := range []int{400, 404, 405, 406} {
		gets := make(chan string, 3)
		var opened atomic.Bool
		p := connect(t, dialHTTP, inSession(t, func(w http.ResponseWriter, r *http.Request) {
			gets <- r.Header.Get(protocol.HeaderSession) + " " + r.Header.Get(protocol.HeaderVersion) + " " + r.Header.Get("Last-Event-ID")
			if opened.Swap(true) {
				w.WriteHeader(status)
			} else {
				stream(w, "id: 7\ndata: "+change+"\n\n")
			}
		}, answer)).handshake()
		if m := <-p.messages; m.Method != protocol.ToolsChanged {
			t.Errorf("got %s", m.Bytes())
		}
		for _, want := range []string{"one 2025-11-25 ", "one 2025-11-25 7", "one 2025-11-25 "} {
			if got := <-gets; got != want {
				t.Errorf("GET carried %q, want %q", got, want)
			}
		}
		p.call(protocol.Ping, "")
	}
}

func TestServerThatDiesUnderTheGetStreamIsLost(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { stream(w, "data: "+change+"\n\n") }))
	p := connect(t, dialHTTP, Remote{URL: server.URL})
	p.send(protocol.Initialized, "")
	<-p.messages
	server.Close()
	expectFailure(t, <-p.lost, outcome{ran: fault.RanUnknown}, "cannot reach")
}

func TestBrokenStreamIsResumedWithoutResending(t *testing.T) {
	var posts atomic.Int32
	p := connect(t, dialHTTP, inSession(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Last-Event-ID") {
		case "a":
			stream(w, "id: b\ndata: "+change+"\n\nid: torn\ndata: {")
		case "b":
			stream(w, "data: "+emptyResult+"\n\n")
			<-r.Context().Done() // a stream left open must not hold up the call
		default:
			http.NotFound(w, r)
		}
	}, func(w http.ResponseWriter, method string) {
		posts.Add(1)
		stream(w, map[string]string{"resumable": "id: a\nretry: 5\ndata:\n\n", "forgotten": "id: z\n\n", "bare": ":\n\n"}[method])
	})).handshake()
	p.call("resumable", "")
	expectFailure(t, p.try("forgotten", ""), outcome{ran: fault.RanUnknown}, "404")
	expectFailure(t, p.try("bare", ""), outcome{ran: fault.RanUnknown}, "ended before the response")
	p.Ready(protocol.Modern)
	expectFailure(t, p.try("resumable", ""), outcome{ran: fault.RanUnknown}, "ended before the response")
	if posts.Load() != 4 {
		t.Errorf("four calls made %d POSTs", posts.Load())
	}
}

func TestEndpointEventMeansLegacySSE(t *testing.T) {
	p := connect(t, dialHTTP, Remote{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		methodOf(r)
		stream(w, "event: endpoint\ndata: /messages\n\n")
		<-r.Context().Done()
	})})
	if err := p.try(protocol.Initialize, ""); !errors.Is(err, ErrLegacySSE) {
		t.Errorf("got %v", err)
	}
}

// rotating is an Authorizer whose credential is the number of its refusals.
type rotating struct{ refusals atomic.Int32 }

func (a *rotating) Authorization(context.Context) (string, error) {
	return fmt.Sprint("Bearer ", a.refusals.Load()), nil
}

func (a *rotating) Rejected(context.Context, string, *http.Response) error {
	a.refusals.Add(1)
	return nil
}

func TestFreshCredentialGetsOneMoreTry(t *testing.T) {
	for name, kind := range remoteKinds() {
		t.Run(name, func(t *testing.T) {
			url := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer 2" || r.Header.Get("X-Team") != "blue" || r.Header.Get("Origin") != "" {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				kind.handler(w, r)
			})
			remote := Remote{URL: url, Headers: map[string]string{"x-team": "blue"}, Auth: new(rotating)}
			expectFailure(t, firstFailure(t, kind.dial, remote), outcome{ran: fault.RanNo, status: 401}, "login")
			connect(t, kind.dial, remote).handshake().expectLetters(3)
		})
	}
}

func BenchmarkHTTPCall(b *testing.B) {
	for name, post := range map[string]func(http.ResponseWriter, string){
		"json":   answer,
		"events": func(w http.ResponseWriter, _ string) { stream(w, "data: "+emptyResult+"\n\n") },
	} {
		b.Run(name, func(b *testing.B) {
			p := connect(b, dialHTTP, inSession(b, http.NotFound, post)).handshake()
			b.ReportAllocs()
			for b.Loop() {
				p.call(protocol.Ping, "")
			}
		})
	}
}
