package dashboard

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/control"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// visitor is a browser that has been given a link.
type visitor struct {
	*testing.T
	client                    *control.Client
	link, origin, cookie, key string
}

func newVisitor(t *testing.T, config string) *visitor {
	root := t.TempDir()
	if err := os.WriteFile(filepath.Join(root, "config.json"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	env := environ.Env{"HOME": root, "USERPROFILE": root}
	server := control.NewServer(engine.New(engine.Options{Dirs: home.Dirs{Config: root, State: filepath.Join(root, "state")}, Env: env}))
	t.Cleanup(server.Close)
	Host(server)
	v := &visitor{T: t, client: control.Local(server, control.Caller{Env: env, Dir: root, Route: policy.Shell})}
	link, err := Start.Call(t.Context(), v.client, Options{})
	if err != nil {
		t.Fatal(err)
	}
	v.link = link.URL
	v.origin, _, _ = strings.Cut(link.URL, "/?")
	return v
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (v *visitor) send(method, path, body string, headers ...string) reply {
	v.Helper()
	request, err := http.NewRequestWithContext(v.Context(), method, v.origin+strings.TrimPrefix(path, v.origin), strings.NewReader(body))
	if err != nil {
		v.Fatal(err)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		v.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(text)}
}

func (v *visitor) open() reply {
	v.Helper()
	first := v.send("GET", v.link, "")
	key := regexp.MustCompile(`name="key" content="(\w+)"`).FindStringSubmatch(first.body)
	if key == nil {
		v.Fatalf("the link gave no key: %v", first)
	}
	cookie, _, _ := strings.Cut(first.header.Get("Set-Cookie"), ";")
	v.cookie, v.key = "Cookie: "+cookie, "Authorization: Bearer "+key[1]
	return first
}

func TestLinkWorksOnce(t *testing.T) {
	v := newVisitor(t, "{}")
	if !strings.HasPrefix(v.link, "http://127.0.0.1:") {
		t.Fatalf("%s is not on loopback", v.link)
	}
	v.send("GET", v.link, "", "Sec-Purpose: prefetch")
	v.send("GET", v.link, "", "Host: other.example")
	first := v.open()
	if policy := first.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is loose: %s", policy)
	}
	if got := v.send("GET", v.link, ""); got.status != http.StatusUnauthorized {
		t.Errorf("a second browser got %d", got.status)
	}
	if got := v.send("GET", v.link, "", v.cookie); got.status != http.StatusOK || !strings.Contains(got.body, `name="key" content=""`) {
		t.Errorf("the cookie should get the page, without the key: %v", got)
	}
}

func TestEveryRequestIsChecked(t *testing.T) {
	v := newVisitor(t, "{}")
	script := regexp.MustCompile(`src="(\S+main.js)"`).FindStringSubmatch(v.open().body)[1]
	token := v.link[strings.Index(v.link, "=")+1:]
	for _, c := range []struct {
		name, method, path string
		headers            []string
		want               int
	}{
		{"its own page", "POST", "/api/status.glance", []string{v.key, "Origin: " + v.origin}, 200},
		{"a file with the cookie", "GET", script, []string{v.cookie}, 200},
		{"the page with nothing", "GET", "/", nil, 401},
		{"a wrong token", "GET", "/?token=WRONG", nil, 401},
		{"a file with nothing", "GET", script, nil, 401},
		{"an operation with nothing", "POST", "/api/status.glance", nil, 401},
		{"an operation with the cookie, which other ports see", "POST", "/api/status.glance", []string{v.cookie}, 401},
		{"an operation with the spent token", "POST", "/api/status.glance", []string{"Authorization: Bearer " + token}, 401},
		{"MCP with the cookie", "GET", "/mcp", []string{v.cookie, "Sec-WebSocket-Protocol: mcp, WRONG"}, 401},
		{"a foreign origin", "POST", "/api/status.glance", []string{v.key, "Origin: https://other.example"}, 403},
		{"another port's origin", "POST", "/api/status.glance", []string{v.key, "Origin: http://127.0.0.1:1"}, 403},
		{"an opaque origin", "GET", "/mcp", []string{v.key, "Origin: null"}, 403},
		{"a foreign host", "POST", "/api/status.glance", []string{v.key, "Host: other.example"}, 403},
		{"an operation that is not listed", "POST", "/api/" + string(Start), []string{v.key}, 404},
	} {
		if got := v.send(c.method, c.path, "", c.headers...); got.status != c.want {
			t.Errorf("%s: got %d, want %d", c.name, got.status, c.want)
		}
	}
}

func TestAgentGetsNoDashboard(t *testing.T) {
	v := newVisitor(t, "{}")
	v.client.Caller.Agent = true
	if _, err := Start.Call(t.Context(), v.client, Options{}); !fault.Is(err, fault.Denied) {
		t.Errorf("got %v", err)
	}
}

func TestUnknownKeyOfAnEntryIsRefused(t *testing.T) {
	v := newVisitor(t, "{}")
	v.open()
	got := v.send("POST", "/api/config.add", `{"name": "db", "entry": {"command": "db", "timeout": 5}}`, v.key)
	if !strings.HasPrefix(got.body, `{"error"`) || !strings.Contains(got.body, "timeoutMs") {
		t.Errorf("got %s", got.body)
	}
}

func TestShellCommandGivesTheSameArguments(t *testing.T) {
	v := newVisitor(t, "{}")
	const schema = `{"properties": {"text": {"type": "string"}, "n": {"type": "integer"}}}`
	for arguments, want := range map[string]string{
		`{}`:                                     ``,
		`{"text": "a b", "n": 9007199254740993}`: ` 'text=a b' n=9007199254740993`,
		`{"list": [1, 2]}`:                       ` 'list:=[1,2]'`,
		`{"n": "5"}`:                             ` --args '{"n":"5"}'`,
		`{"a.b": 1}`:                             ` --args '{"a.b":1}'`,
		`{"--json": 1}`:                          ` --args '{"--json":1}'`,
		`{"text": "a\u001b"}`:                    ` --args '{"text":"a\u001b"}'`,
	} {
		form := control.FilledForm{Name: "db.query", Schema: rawjson.Value(schema), Arguments: rawjson.Value(arguments)}
		if got, err := control.ShellCommand.Call(t.Context(), v.client, form); err != nil || got != "toolpost call db.query"+want {
			t.Errorf("%s: got %s, %v; want …%s", arguments, got, err, want)
		}
	}
}

func TestDashboardEndsOnlyWhenUnattended(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ended atomic.Bool
		pages := newAttendance(func() { ended.Store(true) })
		pages.enter()
		pages.enter()
		pages.leave()
		time.Sleep(2 * unattendedLife)
		pages.leave()
		time.Sleep(unattendedLife - time.Second)
		if ended.Load() {
			t.Fatal("it ended early")
		}
		time.Sleep(2 * time.Second)
		if !ended.Load() {
			t.Fatal("it did not end")
		}
	})
}
