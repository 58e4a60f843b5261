package fakemcp

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/toolpost/toolpost/internal/protocol"
)

func TestMain(m *testing.M) {
	RunIfChild()
	testscript.Main(m, map[string]func(){"fakemcp": Main})
}

func TestScripts(t *testing.T) { testscript.Run(t, testscript.Params{Dir: "testdata"}) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func command(t *testing.T, flags ...string) *exec.Cmd {
	path, args := Command(flags...)
	return exec.CommandContext(t.Context(), path, args...)
}

func listening(t *testing.T, flags ...string) string {
	file := filepath.Join(t.TempDir(), "url")
	server := command(t, append(flags, "--listen", file)...)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if url, err := os.ReadFile(file); err == nil {
			return string(url)
		}
	}
	t.Fatal("the server wrote no URL")
	return ""
}

// A test on the scripted server proves something only if that server speaks real MCP.
func TestOfficialClientUnderstandsIt(t *testing.T) {
	for era, version := range map[string]string{"legacy": protocol.LatestLegacy, "modern": protocol.Modern, "both": protocol.Modern} {
		for _, transport := range []mcp.Transport{
			&mcp.CommandTransport{Command: command(t, "--era", era, "--page", "1")},
			&mcp.StreamableClientTransport{Endpoint: listening(t, "--era", era) + "/mcp"},
		} {
			ctx := t.Context()
			client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil)
			client.AddRoots(&mcp.Root{URI: "file:///work"}) //nolint:staticcheck // deprecated, yet servers ask
			session := must(client.Connect(ctx, transport, nil))
			tools := 0
			for tool, err := range session.Tools(ctx, nil) {
				tools += min(1, len(must(tool, err).Name))
			}
			roots := must(session.CallTool(ctx, &mcp.CallToolParams{Name: "roots"}))
			note := must(session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "fake://notes/7"}))
			greeting := must(session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "greet", Arguments: map[string]string{"name": "Ada"}}))
			got := [...]any{
				session.InitializeResult().ProtocolVersion, tools, roots.Content[0].(*mcp.TextContent).Text,
				note.Contents[0].Text, greeting.Messages[0].Content.(*mcp.TextContent).Text,
			}
			if want := [...]any{version, len(builtins()), `{"roots":[{"uri":"file:///work"}]}`, "note 7", "Hello, Ada"}; got != want {
				t.Errorf("%s over %T: got %v, want %v", era, transport, got, want)
			}
			_ = session.Close()
		}
	}
}
