package upstream

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	sdkMarker      = "-sdk-server"
	regionalSchema = `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`
)

func runSDKIfChild() {
	if len(os.Args) > 1 && os.Args[1] == sdkMarker {
		_ = sdkServer().Run(context.Background(), &mcp.StdioTransport{})
		os.Exit(0)
	}
}

// sdkServer is built on the official SDK, which checks what toolpost sends.
func sdkServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "real", Version: "1"}, &mcp.ServerOptions{
		Instructions: "Be kind.", PageSize: 2,
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	say := func(text string) *mcp.CallToolResult {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
	}
	add := func(name, schema string, run mcp.ToolHandler) {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: rawjson.Value(schema)}, run)
	}
	echo := func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		err := r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1})
		return say(string(r.Params.Arguments)), err
	}
	const object = `{"type":"object"}`
	add("echo", regionalSchema, echo)
	add("ask", object, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if answer, ok := r.Params.InputResponses["who"].(*mcp.ElicitResult); ok {
			return say(fmt.Sprint(answer.Content["name"], " after ", r.Params.RequestState)), nil
		}
		question := &mcp.ElicitParams{Message: "Who?", RequestedSchema: rawjson.Value(`{"type":"object","properties":{"name":{"type":"string"}}}`)}
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"who": question}, RequestState: "asking"}, nil
	})
	add("change", object, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		add("new", object, echo)
		return say("changed"), server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: "real://note"})
	})
	server.AddResource(&mcp.Resource{URI: "real://note", Name: "note"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{}, nil
	})
	return server
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestOfficialSDKServer(t *testing.T) {
	stdio := func(version string) func(*testing.T) *rig {
		return func(t *testing.T) *rig {
			self, _ := os.Executable()
			r := command(t, self, sdkMarker)
			r.spec.ProtocolVersion = version
			return r
		}
	}
	overHTTP := func(handler func(func(*http.Request) *mcp.Server) http.Handler) func(*testing.T) *rig {
		return func(t *testing.T) *rig {
			server := sdkServer()
			return remote(t, config.HTTP, serve(t, handler(func(*http.Request) *mcp.Server { return server })))
		}
	}
	streamable := func(stateless bool) func(*testing.T) *rig {
		return overHTTP(func(get func(*http.Request) *mcp.Server) http.Handler {
			return mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{Stateless: stateless})
		})
	}
	for _, test := range []struct {
		name, version string
		start         func(*testing.T) *rig
	}{
		{"stdio", protocol.LatestLegacy, stdio("")},
		{"stdio pinned to modern", protocol.Modern, stdio(protocol.Modern)},
		{"stdio pinned to an old version", "2025-06-18", stdio("2025-06-18")},
		{"http with sessions", protocol.LatestLegacy, streamable(false)},
		{"http without", protocol.Modern, streamable(true)},
		{"sse at an http url", protocol.LatestLegacy, overHTTP(func(get func(*http.Request) *mcp.Server) http.Handler { return mcp.NewSSEHandler(get, nil) })},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := test.start(t)
			offer := r.connect()
			expect(t, "version", offer.ProtocolVersion, test.version)
			expect(t, "instructions", offer.Instructions, "Be kind.")
			expect(t, "name", rawjson.Text(rawjson.Get(offer.ServerInfo, "name")), "real")
			expect(t, "tools", r.toolNames(), "ask,change,echo")

			const arguments = `{"region":" Zürich","n":12345678901234567890}`
			ada := &person{name: "Ada"}
			request := toolCall(ada, "echo", arguments)
			request.InputSchema = offer.Tools.Named("echo").InputSchema
			result, err := r.Do(t.Context(), request)
			expect(t, "error", err, nil)
			expect(t, "echo", protocol.ParseResult(result).Text(), arguments)
			expect(t, "progress before the result", ada.progress.Load(), 1)

			text, err := r.tryAs(ada, "ask", "{}")
			expect(t, "error", err, nil)
			expect(t, "answer", text, "Ada after asking")

			stop, err := r.Subscribe(t.Context(), "real://note")
			if err != nil {
				t.Fatal(err)
			}
			defer stop()
			r.call("change", "{}")
			eventually(t, "the new tool", func() bool { return r.toolNames() == "ask,change,echo,new" })
			eventually(t, "the update", func() bool { return r.heard(protocol.ResourceUpdated) })
		})
	}
}
