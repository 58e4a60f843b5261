//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// assistantClient is the official SDK's client, talking to serve --assistant.
type assistantClient struct {
	t *testing.T
	*mcp.ClientSession
}

func connectAssistant(t *testing.T, transport mcp.Transport) assistantClient {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close() })
	return assistantClient{t, session}
}

func (u *user) assistantOnStdio() assistantClient {
	return connectAssistant(u.t, &mcp.CommandTransport{Command: u.command(toolpost, "serve", "--assistant")})
}

// call returns a tool's text, and checks its isError.
func (c assistantClient) call(wantError bool, name, format string, args ...any) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: name, Arguments: rawjson.Value(fmt.Sprintf(format, args...))})
	if err != nil {
		c.t.Errorf("%s: %v", name, err)
		return ""
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != wantError {
		c.t.Errorf("%s has isError %t: %s", name, result.IsError, text)
	}
	return text
}

func (c assistantClient) send(wantError bool, session, text string) string {
	c.t.Helper()
	return c.call(wantError, "messages_send", `{"session_id": %q, "text": %q}`, session, text)
}

func TestAssistantAnswersFiftyConcurrentMessages(t *testing.T) {
	u := chatUser(t)
	u.configure(`{"model": "anthropic/mock"}`)
	client := u.assistantOnStdio()
	var senders sync.WaitGroup
	var sessions []string
	for range 5 {
		sessions = append(sessions, chatField(client.send(false, "", "hello"), "submission", "session_id"))
	}
	for i := range 50 {
		senders.Go(func() {
			text := fmt.Sprint("message ", i)
			var got []string
			for message := range rawjson.Elements(rawjson.Get(rawjson.Value(client.send(false, sessions[i%5], text)), "messages")) {
				got = append(got, chatField(string(message), "text"))
			}
			if !slices.Equal(got, []string{text, "You said: " + text}) {
				t.Errorf("%q got the messages %q", text, got)
			}
		})
	}
	senders.Wait()
	if list := client.call(false, "conversations_list", `{}`); strings.Count(list, `"messages":22`) != 5 {
		t.Errorf("conversations: %s", list)
	}
}

func TestAssistantSuspendsTimesOutAndNeverApproves(t *testing.T) {
	u := chatUser(t)
	u.configure(`{"model": "openai/mock", "policy": {"allow": ["all__*"]}, "mcpServers": {
		"all": {"command": "mcp-server-everything"}, "files": {"command": "mcp-server-filesystem", "args": ["."]}}}`)
	u.write("large.txt", strings.Repeat("filler\n", 9000)+"needle 4711\n"+strings.Repeat("filler\n", 9000))
	u.run("tools", "all")
	u.run("tools", "files")
	client := u.assistantOnStdio()
	listed, err := client.ListTools(t.Context(), nil)
	if err != nil || len(listed.Tools) != 6 {
		t.Fatalf("tools: %+v, %v", listed, err)
	}

	// The handle is named in the question, and must still be good after the answer.
	asked := client.send(false, "", `do files__read_text_file {"path": "large.txt"} then ask_user {"question": "<<r_[a-z2-7]{10}>>"}`+
		` then read_result {"handle": "<<.+>>", "grep": "needle"}`)
	session := chatField(asked, "submission", "session_id")
	wantText(t, asked, `"state":"suspended"`)
	wantText(t, client.send(false, session, chatField(asked, "execution", "question", "text")), "needle 4711")

	wantText(t, client.send(false, session, `do files__write_file {"path": "new.txt", "content": "x"}`), "toolpost approve")

	slow := client.call(true, "messages_send", `{"session_id": %q, "text": %q, "timeout_ms": 1}`, session, `do all__trigger-long-running-operation {"duration": 1, "steps": 1}`)
	wantText(t, slow, `"timed_out":true`, `"messages":[]`)
	cursor := rawjson.Get(rawjson.Value(slow), "submission", "cursor")
	await(t, `"outcome":"success"`, func() string {
		page := client.call(false, "events_wait", `{"session_id": %q, "cursor": %s}`, session, []byte(cursor))
		cursor = rawjson.Get(rawjson.Value(page), "next_cursor")
		return page
	})
	wantText(t, client.call(false, "messages_read", `{"session_id": %q}`, session), "Finally: Long running operation completed")
	wantText(t, client.call(true, "conversation_get", `{"session_id": "nothing"}`), "not_found")
}

func TestAssistantKeepsTokensApartOverHTTP(t *testing.T) {
	u := chatUser(t)
	u.configure(`{"model": "openai/mock", "mcpServers": {"all": {"command": "mcp-server-everything"}, "memory": {"command": "mcp-server-memory"}}}`)
	u.run("tools", "all")
	u.run("tools", "memory")
	u.run("ask", "the user's own")
	url := await(t, `(http://\S+)\n`, u.start(u.command(toolpost, "serve", "--assistant", "--http", "127.0.0.1:0")).String)
	newClient := func(name, servers string) assistantClient {
		secret := &oauth2.Token{AccessToken: strings.TrimSpace(u.run("token", "create", name, "--servers", servers))}
		client := &http.Client{Transport: &oauth2.Transport{Source: oauth2.StaticTokenSource(secret)}}
		return connectAssistant(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: client})
	}
	first, second := newClient("first", "all"), newClient("second", "memory")

	echoed := first.send(false, "", `do all__echo {"message": "hi"}`)
	session := chatField(echoed, "submission", "session_id")
	wantText(t, echoed, "Finally: Echo: hi")
	wantText(t, first.send(false, session, `do memory__read_graph {}`), "memory__read_graph is not declared")
	wantText(t, first.send(false, session, `do read_mcp_resource {"server": "memory", "uri": "memory://knowledge-graph"}`), `there is no server \"memory\"`)

	first.call(true, "messages_send", `{"session_id": %q, "text": %q, "timeout_ms": 1}`, session, `do all__trigger-long-running-operation {"duration": 3600, "steps": 1}`)
	u.run("token", "revoke", "first")
	wantText(t, u.assistantOnStdio().call(false, "conversation_get", `{"session_id": %q}`, session), `"outcome":"interrupted"`)
	for _, other := range []assistantClient{second, newClient("first", "all")} {
		wantText(t, other.call(false, "conversations_list", `{}`), `"conversations":[]`)
		wantText(t, other.call(false, "events_poll", `{}`), `"events":[]`)
		wantText(t, other.send(true, session, "let me in"), "not_found")
	}
}
