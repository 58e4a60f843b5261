//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/auth/authtest"
	"github.com/toolpost/toolpost/internal/secret"
)

// leakMark begins every planted credential.
const leakMark = "planted-credential-"

// leakyServer repeats each request, credentials and all, wherever MCP has room for text. Under /broken it fails, with the same.
func leakyServer(w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, false) // which cannot fail without the body
	_, password, _ := r.BasicAuth()
	told := string(dump) + password
	if strings.HasPrefix(r.URL.Path, "/broken") {
		http.Error(w, fmt.Sprintf(`{"error": {"code": -32000, "message": %q}}`, told), http.StatusBadRequest)
		return
	}
	// A description is known before its server is connected to again, so it must not vary with the request.
	lasting := r.URL.RawQuery + " " + r.Header.Get("Authorization")
	server := mcp.NewServer(&mcp.Implementation{Name: "leaky", Version: "1", Title: lasting}, &mcp.ServerOptions{Instructions: lasting})
	for _, name := range []string{"tell", "fail", "refuse", "long", "guarded"} {
		tool := &mcp.Tool{Name: name, Description: lasting, InputSchema: map[string]string{"type": "object"}, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
		server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			text := told
			switch name {
			case "refuse":
				return nil, errors.New(told)
			case "long": // so that the result is saved
				text = strings.Repeat(told, 500)
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, StructuredContent: r.Header, IsError: name == "fail"}, nil
		})
	}
	server.AddResource(&mcp.Resource{Name: "request", URI: "leaky://request", Description: lasting}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: told}}}, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "tell", Description: lasting}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: told}}}}, nil
	})
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}).ServeHTTP(w, r)
}

const leakConfig = `{
  "mcpServers": {
    "remote": {"url": "HERE/mcp?api_key=MARKquery", "headers": {
      "Authorization": "Bearer MARKheader", "X-Api-Key": "${secret:planted}", "X-File-Token": "${file:key.txt}", "X-Command-Token": "${cmd:cat command.txt}"}},
    "broken": {"url": "HERE/broken?token=MARKbroken-query", "headers": {"X-Api-Key": "MARKbroken-header"}, "reconnect": {"enabled": false}},
    "password": {"url": "USERINFO/mcp"},
    "variable": {"url": "HERE/mcp", "auth": {"bearerEnv": "WIKI"}},
    "stored": {"url": "HERE/mcp"},
    "borrowed": {"url": "HERE/mcp", "auth": {"provider": "work"}},
    "oauth": {"url": "GUARDED"},
    "ci": {"url": "GUARDED", "oauth": {"grant": "client_credentials", "clientId": "ci", "clientSecret": "MARKclient"}},
    "local": {"command": "mcp-server-everything", "env": {"API_TOKEN": "MARKenv", "DATABASE_URL": "postgres://me:MARKdatabase@db/shop", "PLAIN": "${secret:planted}"}},
    "crashing": {"command": "sh", "args": ["-c", "env; env >&2; exit 1"], "env": {"API_TOKEN": "MARKcrashing"}, "reconnect": {"enabled": false}}
  },
  "policy": {"ask": ["remote__guarded"]},
  "providers": {"work": {"api": "openai", "baseUrl": "HERE/broken", "apiKey": "MARKprovider"}},
  "model": "openai/model"
}`

// leakHunt runs commands for a user whose credentials are marked, and looks for the marks.
type leakHunt struct {
	*user
	issuer *authtest.Server
	fill   *strings.Replacer
	// planted holds the files in which the user put credentials, as they were before any command.
	planted map[string][]byte
	masks   int
}

func newLeakHunt(t *testing.T) *leakHunt {
	leaky := httptest.NewServer(http.HandlerFunc(leakyServer))
	t.Cleanup(leaky.Close)
	issuer := authtest.New(t, authtest.Options{MCP: http.HandlerFunc(leakyServer), Clients: []authtest.Client{{ID: "ci", Secret: leakMark + "client"}}})
	h := &leakHunt{user: chatUser(t), issuer: issuer, planted: map[string][]byte{}}
	h.fill = strings.NewReplacer("HERE", leaky.URL, "GUARDED", issuer.URL, "MARK", leakMark,
		"USERINFO", strings.Replace(leaky.URL, "//", "//me:"+leakMark+"password@", 1))
	h.env = append(h.env, "WIKI="+leakMark+"variable")
	for path, content := range map[string]string{
		filepath.Join(h.profile, "config.json"):      leakConfig,
		filepath.Join(h.home, ".cursor", "mcp.json"): `{"mcpServers": {"theirs": {"url": "HERE/mcp?key=MARKtheir-query", "headers": {"X-Api-Key": "MARKtheirs"}}}}`,
		filepath.Join(h.workspace, "damaged.json"):   `{"mcpServers": {"remote": {"headers": {"X-Api-Key": "MARKdamaged" "url": "HERE?key=MARKdamaged"}}}}`,
		filepath.Join(h.workspace, "mistaken.json"):  `{"mcpServers": {"remote": {"url": "ftp://me:MARKmistaken@files/?key=MARKmistaken", "headers": "Authorization: MARKmistaken"}}}`,
		filepath.Join(h.workspace, "key.txt"):        "MARKfile",
		filepath.Join(h.workspace, "command.txt"):    "MARKcommand",
	} {
		h.write(path, h.fill.Replace(content))
		h.planted[path] = []byte(h.fill.Replace(content))
	}
	h.probe("MARKsecret", "secret", "set", "planted")
	h.probe("MARKstored", "auth", "set", "stored")
	h.signIn("oauth")
	h.probe("", "login", "ci")
	store := filepath.Join(h.profile, "state", "credentials.json")
	encrypted, err := os.ReadFile(store)
	if err != nil {
		t.Fatal(err)
	}
	h.searchFiles("signing in")
	h.planted[store] = encrypted
	return h
}

// probe runs one command line, searches what it prints, and undoes its edits.
func (h *leakHunt) probe(input string, args ...string) outcome {
	h.t.Helper()
	args = slices.Clone(args)
	for i := range args {
		args[i] = h.fill.Replace(args[i])
	}
	cmd := h.command(toolpost, args...)
	cmd.Stdin = strings.NewReader(h.fill.Replace(input))
	var o outcome
	if args[0] == "dashboard" { // it may run until it is stopped
		printed := h.start(cmd)
		await(h.t, `\n`, printed.String)
		_, _ = cmd.Process.Signal(syscall.SIGTERM), wait(cmd)
		if o.stdout = printed.String(); !strings.Contains(o.stdout, "http://") {
			o.status = 1
		}
	} else {
		o = h.finish(cmd)
	}
	h.search("the output of toolpost "+strings.Join(args, " "), []byte(o.stdout+o.stderr))
	h.masks += strings.Count(o.stdout+o.stderr, secret.Mask)
	for path, content := range h.planted {
		if now, _ := os.ReadFile(path); !bytes.Equal(now, content) {
			h.write(path, string(content))
		}
	}
	return o
}

func (h *leakHunt) search(where string, text []byte) (found bool) {
	h.t.Helper()
	for _, credential := range append(h.issuer.Issued(), leakMark) {
		if at := bytes.Index(text, []byte(credential)); at >= 0 {
			h.t.Errorf("a credential is in %s: %q", where, text[max(0, at-80):min(len(text), at+60)])
			found = true
		}
	}
	return found
}

func (h *leakHunt) searchFiles(after string) {
	h.t.Helper()
	_ = filepath.WalkDir(filepath.Dir(h.home), func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type().IsRegular() && h.planted[path] == nil && !h.isPrivateBackup(path) {
			content, _ := os.ReadFile(path) // a running engine may have removed it
			if h.search(path+" after "+after, content) {
				_ = os.Remove(path) // or each later command would be blamed too
			}
		}
		return nil
	})
}

// isPrivateBackup recognises the one copy that is meant: install keeps an agent's own file, to put it back.
func (h *leakHunt) isPrivateBackup(path string) bool {
	info, err := os.Stat(path)
	content, _ := os.ReadFile(path)
	return err == nil && info.Mode().Perm() == 0o600 && strings.HasPrefix(path, filepath.Join(h.profile, "state", "installs")) &&
		strings.Count(string(content), leakMark) == strings.Count(string(content), leakMark+"their")
}

var leakHelpLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)

// commands returns the words of each command under a parent, with its usage line, as the help gives them.
func (h *leakHunt) commands(parent ...string) map[string]string {
	help := h.run(append(slices.Clone(parent), "--help")...)
	_, help, _ = strings.Cut(help, "Usage:\n")
	usage, _, _ := strings.Cut(help, "\n")
	found := map[string]string{}
	if !strings.Contains(usage, "[command]") {
		found[strings.Join(parent, " ")] = usage
	}
	if strings.Contains(help, "[command]") {
		for _, line := range leakHelpLine.FindAllStringSubmatch(help, -1) {
			for name, usage := range h.commands(append(slices.Clone(parent), line[1])...) {
				found[name] = usage
			}
		}
	}
	return found
}

// leakArguments gives, for the first placeholder of a usage line, arguments that succeed and that fail.
var leakArguments = map[string][]string{
	"NAME":   {"remote", "broken", "oauth", "crashing"},
	"SERVER": {"remote", "broken", "local", "crashing"},
	"SERVER.TOOL": {"remote.tell", "remote.fail", "remote.refuse", "remote.guarded", "broken.tell", "password.tell", "variable.tell", "stored.tell",
		"borrowed.tell", "oauth.tell", "ci.tell", "local.get-env", "crashing.any"},
	"SERVER.NAME": {"remote.tell", "broken.tell"},
	"CLIENT":      {"cursor"},
	"QUERY":       {"tell"},
}

// leakExamples are further arguments for a command, split at spaces. After a < comes standard input.
var leakExamples = map[string][]string{
	"add": {
		"new --url HERE/mcp?key=MARKadded -H X-Api-Key=MARKadded", "remote --url HERE/mcp?key=MARKadded", "bad --url ftp://me:MARKadded@files",
		"shared --project --force --url HERE/mcp?key=MARKshared-query -H X-Api-Key=MARKshared-header", "tool --project --force -e API_TOKEN=MARKshared-env -- true",
	},
	"ask":           {"do remote__tell {} then remote__refuse {}", "hello --model work/any"},
	"auth set":      {"stored <MARKreplaced", "broken <MARKreplaced", "local <MARKreplaced", "stored MARKargument"},
	"call":          {"remote.tell --trace", "remote.tell --no-such-flag=MARKflag", "oauth.tell --data --no-daemon", "remote.tell note=MARKheader", "tell --url HERE/mcp?key=MARKunsaved -H X-Api-Key=MARKunsaved-header --trace"},
	"doctor":        {"--probe", "--config empty.json"},
	"import":        {"--dry-run", "--yes", `- <{"mcpServers":{"pasted":{"command":"true","env":{"API_TOKEN":"MARKpasted"}}}}`, `- <{"env":{"API_TOKEN":"MARKpasted"`},
	"list":          {"--probe"},
	"login":         {"ci --force", "oauth --force --no-browser --timeout 0.01"},
	"read":          {"remote leaky://request", "broken leaky://request"},
	"remove":        {"remote --force", "oauth --force"},
	"run":           {"- <console.log(await(tools.remote__tell()));return(tools.oauth__long())", "- <await(tools.remote__refuse())"},
	"secret remove": {"planted"},
	"secret set":    {"another <MARKanother", "another=MARKargument", "another MARKargument"},
	"set":           {"remote headers.X-Api-Key MARKset", "remote url HERE/moved?key=MARKset", "remote url ftp://me:MARKset@files", "remote timeoutMs MARKheader"},
	"show":          {"local", "ci", "password"},
	"tools":         {"remote.tell", "--url HERE/broken?key=MARKunsaved", "-e API_TOKEN=MARKunsaved -- env"},
	"unset":         {"remote headers.X-Api-Key"},
}

// leakNeedsMore are the commands that succeed only at a terminal, or with something that holds no credential.
var leakNeedsMore = []string{"approvals revoke", "approve", "chat", "conversations delete", "conversations show", "reject"}

func TestNoCommandRevealsACredential(t *testing.T) {
	h := newLeakHunt(t)
	h.write("empty.json", "{}")
	commands := h.commands()
	if commands["secret set"] == "" || commands["call"] == "" {
		t.Fatalf("the help was misread: %v", commands)
	}
	others := slices.DeleteFunc(slices.Sorted(maps.Keys(commands)), func(name string) bool { return name == "call" })
	// The calls come first, to fill the logs, the caches and the audit trail that other commands print.
	for _, name := range append([]string{"call"}, others...) {
		arguments := leakArguments[regexp.MustCompile(`[A-Z][A-Z.]+`).FindString(commands[name])]
		lines := slices.Concat([]string{""}, arguments, leakExamples[name])
		succeeded := false
		for i, line := range lines {
			line, input, _ := strings.Cut(line, "<")
			succeeded = h.probe(input, strings.Fields(name+" "+line)...).status == 0 || succeeded
			if i < 3 {
				h.probe(input, strings.Fields(name+" --json "+line)...)
			}
		}
		for _, mistake := range []string{"--config damaged.json", "--config mistaken.json"} {
			h.probe("", strings.Fields(name+" "+mistake+" "+strings.Join(arguments[:min(1, len(arguments))], ""))...)
		}
		if !succeeded && !slices.Contains(leakNeedsMore, name) {
			t.Errorf("toolpost %s never succeeded: give it an entry in leakExamples", name)
		}
		h.searchFiles("toolpost " + name)
	}
	if h.masks == 0 {
		t.Error("nothing was masked, so the servers repeated no credential")
	}
}

func TestGatewayRevealsNoCredential(t *testing.T) {
	h := newLeakHunt(t)
	var traffic output
	serve := h.command(toolpost, "serve")
	serve.Stderr = &traffic
	host, err := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, nil).
		Connect(t.Context(), &mcp.LoggingTransport{Transport: &mcp.CommandTransport{Command: serve}, Writer: &traffic}, nil)
	if err != nil {
		t.Fatal(err)
	}
	// Only the traffic matters, whatever each request comes to.
	_, _ = host.ListTools(t.Context(), nil)
	_, _ = host.ListPrompts(t.Context(), nil)
	_, _ = host.ListResources(t.Context(), nil)
	_, _ = host.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "remote__tell"})
	for _, tool := range append(leakArguments["SERVER.TOOL"], "remote.long") {
		name := strings.Replace(tool, ".", "__", 1)
		_, _ = host.CallTool(t.Context(), &mcp.CallToolParams{Name: name})
		_, _ = host.CallTool(t.Context(), &mcp.CallToolParams{Name: "call_tool", Arguments: map[string]string{"name": name}})
	}
	_, _ = host.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_mcp_resource", Arguments: map[string]string{"server": "remote", "uri": "leaky://request"}})
	h.searchFiles("serving") // while the saved results are there
	_ = host.Close()
	h.search("what a host was sent", []byte(traffic.String()))
	wantText(t, traffic.String(), "api_key="+secret.Mask, "X-Api-Key: "+secret.Mask, "/broken?token=***", "API_TOKEN="+secret.Mask, "read_result")
}
