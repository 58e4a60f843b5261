package transport

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
)

type remoteKind struct {
	dial    dialer
	handler http.HandlerFunc
}

// remoteKinds pairs each network transport with a real server for it.
func remoteKinds() map[string]remoteKind {
	server := sdkServer()
	return map[string]remoteKind{
		"http": {dialHTTP, sdkHandler(server, nil)},
		"sse":  {DialSSE, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return server }, nil).ServeHTTP},
		"ws": {DialWebSocket, socketHandler(func(ctx context.Context, socket *websocket.Conn) {
			conn := websocket.NetConn(ctx, socket, websocket.MessageText)
			_ = server.Run(ctx, &mcp.IOTransport{Reader: framesAsLines(ctx, socket), Writer: conn})
		})},
	}
}

func framesAsLines(ctx context.Context, socket *websocket.Conn) io.ReadCloser {
	r, w := io.Pipe()
	go func() {
		for {
			_, text, err := socket.Read(ctx)
			if err != nil {
				_ = w.Close()
				return
			}
			_, _ = w.Write(append(text, '\n'))
		}
	}()
	return r
}

func socketHandler(talk func(context.Context, *websocket.Conn)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"mcp"}})
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		if socket.SetReadLimit(-1); socket.Subprotocol() == "mcp" {
			talk(r.Context(), socket)
		}
	}
}

// firstFailure is the error of dialling, or else of the first message.
func firstFailure(t *testing.T, dial dialer, remote Remote) error {
	p, err := tryConnect(t, dial, remote)
	if err != nil {
		return err
	}
	return p.try(protocol.Initialize, "")
}

func TestLargeMessagesCrossEveryNetworkTransport(t *testing.T) {
	for name, kind := range remoteKinds() {
		t.Run(name, func(t *testing.T) {
			p := connect(t, kind.dial, Remote{URL: serve(t, kind.handler)}).handshake()
			p.expectLetters(20 << 20)
			if m := p.call(protocol.Ping, `{"_meta":{"pad":"`+strings.Repeat("x", 1<<20)+`"}}`); m.Result == nil {
				t.Errorf("got %s", m.Bytes())
			}
			if p.Close(); len(p.lost) > 0 {
				t.Errorf("Close was reported as a loss: %v", <-p.lost)
			}
		})
	}
}

func TestMessagePastTheLimitFailsOnlyItsCall(t *testing.T) {
	writeHuge := func(w io.Writer) {
		_, _ = io.WriteString(w, `{"jsonrpc":"2.0","id":1,"result":"`)
		mebibyte := []byte(strings.Repeat("x", 1<<20))
		for range jsonrpc.MaxMessage >> 20 {
			_, _ = w.Write(mebibyte)
		}
		_, _ = io.WriteString(w, `"}`)
	}
	for name, kind := range map[string]remoteKind{
		"sse": {DialSSE, func(w http.ResponseWriter, _ *http.Request) {
			stream(w, "event: endpoint\ndata: /\n\ndata: ")
			writeHuge(w)
			stream(w, "\n\ndata: "+change+"\n\n")
		}},
		"ws": {DialWebSocket, socketHandler(func(ctx context.Context, socket *websocket.Conn) {
			w, _ := socket.Writer(ctx, websocket.MessageText)
			writeHuge(w)
			_ = w.Close()
			_ = socket.Write(ctx, websocket.MessageText, []byte(change))
		})},
	} {
		t.Run(name, func(t *testing.T) {
			p := connect(t, kind.dial, Remote{URL: serve(t, kind.handler) + "?key=s3cret"})
			if m := <-p.messages; string(m.ID) != "1" || !fault.Is(m.Refused, fault.Limit) {
				t.Errorf("got id %s, refused for %v", m.ID, m.Refused)
			}
			if m := <-p.messages; m.Method != protocol.ToolsChanged {
				t.Errorf("got %s", m.Bytes())
			}
			// Both servers then hang up.
			expectFailure(t, <-p.lost, outcome{ran: fault.RanUnknown}, "ended")
			expectFailure(t, p.try(protocol.Ping, ""), outcome{ran: fault.RanNo, gone: true}, "")
		})
	}
}

func TestEndpointIsResolvedAgainstTheStream(t *testing.T) {
	base, _ := url.Parse("https://example.test/a/sse?key=s3cret&session=old")
	for reference, want := range map[string]string{
		"messages?session=1":         "https://example.test/a/messages?session=1&key=s3cret",
		"?session=2":                 "https://example.test/a/sse?session=2&key=s3cret",
		"https://EXAMPLE.test:443/m": "https://EXAMPLE.test:443/m?key=s3cret&session=old",
	} {
		if got, err := resolveEndpoint(base, reference); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v", reference, got, err)
		}
	}
	for _, reference := range []string{"//other.test/m", "http://example.test/m", "https://example.test:8443/m"} {
		_, err := resolveEndpoint(base, reference)
		expectFailure(t, err, outcome{ran: fault.RanNo}, "another origin")
	}
}

func TestForgottenSSESessionIsGone(t *testing.T) {
	p := connect(t, DialSSE, Remote{URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			http.NotFound(w, r)
			return
		}
		stream(w, "event: endpoint\ndata: /messages?session=s3cret\n\n")
		<-r.Context().Done()
	})})
	expectFailure(t, p.try(protocol.CallTool, ""), outcome{ran: fault.RanNo, gone: true, status: 404}, "/messages")
}

func TestDialEndsWithItsContext(t *testing.T) {
	for _, dial := range []dialer{DialSSE, DialWebSocket} {
		ctx, cancel := context.WithCancel(t.Context())
		url := serve(t, func(_ http.ResponseWriter, r *http.Request) {
			cancel()
			<-r.Context().Done()
		})
		_, err := dial(ctx, Remote{URL: url, Client: client(t, nil, "")}, newInbox())
		expectFailure(t, err, outcome{ran: fault.RanNo}, "canceled")
	}
}
