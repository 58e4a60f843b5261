package upstream

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// behind puts the scripted server behind front, which reports whether it has answered by itself.
func behind(t *testing.T, server *fakemcp.Server, front func(w http.ResponseWriter, r *http.Request, method string) bool) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !front(w, r, rawjson.Text(rawjson.Get(body, "method"))) {
			server.ServeHTTP(w, r)
		}
	}))
}

func refuse(w http.ResponseWriter, status int, when bool) bool {
	if when {
		w.WriteHeader(status)
	}
	return when
}

func TestOlderStdioServerNeverMeetsDiscover(t *testing.T) {
	for _, reaction := range []string{"error", "silence", "exit"} {
		journal := fakemcp.NewJournal(t)
		r := child(t, "--unknown", reaction, journal.Flag())
		r.call("echo", "{}")
		expect(t, "starts", journal.Count("start"), 1)
		expect(t, "probes", journal.Count(protocol.Discover), 0)
	}
}

func TestModernOnlyStdioServerConnectsAndIsRemembered(t *testing.T) {
	journal := fakemcp.NewJournal(t)
	r := child(t, "--era", "modern", journal.Flag())
	expect(t, "version", r.connect().ProtocolVersion, protocol.Modern)
	expect(t, "last error", r.Status().LastError, nil)
	r.Stop()
	r.call("echo", "{}")
	expect(t, "legacy handshakes", journal.Count(protocol.Initialize), 1)
}

func TestEveryLegacyVersionIsAcceptedAndNoOther(t *testing.T) {
	for _, version := range protocol.Versions[1:] {
		expect(t, "version", inMemory(t, fakemcp.New("--version", version)).connect().ProtocolVersion, version)
	}
	_, err := inMemory(t, fakemcp.New("--version", "1999-01-01")).Connect(t.Context())
	expectFault(t, err, fault.Unavailable, fault.RanNo, "1999-01-01")
	expect(t, "retryable", fault.From(err).Retryable, false)
}

func TestInvalidHandshakeIsAFailedConnection(t *testing.T) {
	r := remote(t, config.HTTP, serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":{}}`)
	})))
	_, err := r.Connect(t.Context())
	expectFault(t, err, fault.Unavailable, fault.RanNo, "lacks protocolVersion")
}

func TestProbeForTheModernEraNeitherStallsNorShutsOut(t *testing.T) {
	for flag, want := range map[string]string{"--unknown=silence": protocol.LatestLegacy, "--era=modern": protocol.Modern} {
		synctest.Test(t, func(t *testing.T) {
			r := inMemory(t, fakemcp.New(flag, "--start-delay", (2*probePatience).String()))
			r.spec.Type = config.HTTP
			began := time.Now()
			expect(t, "version", r.connect().ProtocolVersion, want)
			expect(t, "wait", time.Since(began), 3*probePatience)
		})
	}
}

func TestModernServerThatMissedTheProbeIsKnownByItsError(t *testing.T) {
	var probed atomic.Bool
	url := behind(t, fakemcp.New("--era", "modern"), func(w http.ResponseWriter, _ *http.Request, method string) bool {
		if method != protocol.Initialize {
			return refuse(w, http.StatusBadGateway, !probed.Swap(true))
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":null,"error":{"code":-32020,"message":"Missing MCP-Protocol-Version header"}}`)
		return true
	})
	expect(t, "version", remote(t, config.HTTP, url).connect().ProtocolVersion, protocol.Modern)
}

func TestURLWithNoTypeFallsBackToLegacySSE(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusOK} {
		url := behind(t, fakemcp.New(), func(w http.ResponseWriter, r *http.Request, _ string) bool {
			if r.Method != http.MethodPost || r.URL.Path != "/sse" {
				return refuse(w, http.StatusForbidden, r.URL.Query().Get("key") != "k")
			}
			w.Header().Set("Content-Type", "text/event-stream")
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "event: endpoint\ndata: /elsewhere\n\n")
			return true
		})
		expect(t, "echo", remote(t, config.HTTP, url+"/sse?key=k").call("echo", "{}"), "{}")
	}
}

func TestFailureToConnectNamesTheTellingCause(t *testing.T) {
	_, err := remote(t, config.HTTP, serve(t, http.NotFoundHandler())).Connect(t.Context())
	expectFault(t, err, fault.Unavailable, fault.RanNo, "HTTP 404", `"url"`)

	url := behind(t, nil, func(w http.ResponseWriter, r *http.Request, _ string) bool {
		if !refuse(w, http.StatusMethodNotAllowed, r.Method == http.MethodPost) {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "event: endpoint\ndata: https://"+r.Host+"/messages\n\n")
		}
		return true
	})
	_, err = remote(t, config.HTTP, url).Connect(t.Context())
	expectFault(t, err, fault.Unavailable, fault.RanNo, "another origin")
}

func TestPassingFailureOnConnectIsRetriedTwice(t *testing.T) {
	var failures atomic.Int32
	url := behind(t, fakemcp.New(), func(w http.ResponseWriter, _ *http.Request, method string) bool {
		return refuse(w, http.StatusServiceUnavailable, method == protocol.Initialize && failures.Add(-1) >= 0)
	})
	failures.Store(2)
	remote(t, config.HTTP, url).connect()
	failures.Store(3)
	_, err := remote(t, config.HTTP, url).Connect(t.Context())
	expectFault(t, err, fault.Unavailable, fault.RanNo, "HTTP 503")
}

func TestServerErrorFailsOnlyItsRequest(t *testing.T) {
	var calls atomic.Int32
	journal := fakemcp.NewJournal(t)
	r := remote(t, config.HTTP, behind(t, fakemcp.New(journal.Flag()), func(w http.ResponseWriter, _ *http.Request, method string) bool {
		return refuse(w, http.StatusBadGateway, method == protocol.CallTool && calls.Add(1) == 1)
	}))
	_, err := r.try("write", "{}")
	expectFault(t, err, fault.ConnectionLost, fault.RanUnknown, "HTTP 502")
	r.call("echo", "{}")
	expect(t, "calls", calls.Load(), 2)
	expect(t, "handshakes", journal.Count(protocol.Initialize), 1)
}

func TestExpiredSessionIsRenewedOnceForAllCalls(t *testing.T) {
	journal := fakemcp.NewJournal(t)
	server := fakemcp.New(journal.Flag())
	var refusing atomic.Bool
	var refused atomic.Int32
	r := remote(t, config.HTTP, behind(t, server, func(w http.ResponseWriter, _ *http.Request, method string) bool {
		return refuse(w, http.StatusNotFound, method == protocol.CallTool && refusing.Load() && refused.Add(1) > 0)
	}))
	r.call("echo", "{}")
	server.Restart()
	var calls []<-chan error
	for range 5 {
		calls = append(calls, r.begin(t.Context(), "write", "{}"))
	}
	for _, done := range calls {
		expect(t, "error", <-done, nil)
	}
	expect(t, "handshakes", journal.Count(protocol.Initialize), 2)
	expect(t, "calls", journal.Count("call write"), 5)

	refusing.Store(true)
	_, err := r.try("write", "{}")
	expectFault(t, err, fault.Unavailable, fault.RanNo, "HTTP 404")
	expect(t, "tries", refused.Load(), 2)
}

func TestCutStreamComesBackByItself(t *testing.T) {
	for _, kind := range []config.Transport{"sse", "ws"} {
		journal := fakemcp.NewJournal(t)
		server := fakemcp.New(journal.Flag())
		r := remote(t, kind, server.Listen(t)+"/"+string(kind))
		r.call("echo", "{}")
		server.Restart()
		journal.Await(t, protocol.Initialize, 2)
		r.call("echo", "{}")
		expect(t, "handshakes", journal.Count(protocol.Initialize), 2)
	}
}

func TestServerWithoutAGetStreamIsHealthy(t *testing.T) {
	// Each also acknowledges notifications in its own way.
	for status, acknowledgement := range map[int]string{400: "", 404: "null", 405: "{}", 406: "no content"} {
		r := remote(t, config.HTTP, behind(t, fakemcp.New(), func(w http.ResponseWriter, r *http.Request, method string) bool {
			if method == protocol.Initialized && !refuse(w, http.StatusNoContent, acknowledgement == "no content") {
				_, _ = io.WriteString(w, acknowledgement)
			}
			return method == protocol.Initialized || refuse(w, status, r.Method == http.MethodGet)
		}))
		r.call("echo", "{}")
		expect(t, "state", r.Status().State, Ready)
		expect(t, "last error", r.Status().LastError, nil)
	}
}

func TestRefusedCredentialWaitsForASignIn(t *testing.T) {
	var expired atomic.Bool
	r := remote(t, config.HTTP, behind(t, fakemcp.New(), func(w http.ResponseWriter, _ *http.Request, _ string) bool {
		return refuse(w, http.StatusUnauthorized, expired.Load())
	}))
	r.call("echo", "{}")
	expired.Store(true)
	for range 2 { // in the session, then on connecting
		_, err := r.try("echo", "{}")
		expectFault(t, err, fault.SignInRequired, fault.RanNo, "toolpost login fake")
		expect(t, "state", r.Status().State, NeedsSignIn)
	}
	expired.Store(false)
	r.call("echo", "{}")
}

func TestServerThatHasGoneRanNothing(t *testing.T) {
	server := httptest.NewServer(fakemcp.New("--era", "modern"))
	r := remote(t, config.HTTP, server.URL)
	r.call("echo", "{}")
	r.Stop()
	server.Close()
	_, err := r.try("write", "{}")
	expectFault(t, err, fault.Unavailable, fault.RanNo, "cannot reach")
	expect(t, "retryable", fault.From(err).Retryable, true)
}
