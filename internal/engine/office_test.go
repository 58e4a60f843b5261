package engine_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// office is an engine with a profile of its own, and a scripted server that journals what reaches it.
type office struct {
	*testing.T
	engine  *engine.Engine
	source  config.Source
	url     string
	journal fakemcp.Journal
}

func newOffice(t *testing.T, serverFlags ...string) *office {
	root := t.TempDir()
	dirs := home.Dirs{Config: root, State: filepath.Join(root, "state")}
	env := environ.Env{"HOME": root, "TOOLPOST_HOME": root}
	o := &office{T: t, source: config.Source{Dirs: dirs, Env: env, Dir: root}, journal: fakemcp.NewJournal(t)}
	o.url = fakemcp.New(append(serverFlags, o.journal.Flag())...).Listen(t) + "/mcp"
	o.engine = engine.New(engine.Options{Dirs: dirs, Env: env})
	t.Cleanup(o.engine.Close)
	return o
}

func (o *office) must(err error) {
	o.Helper()
	if err != nil {
		o.Fatal(err)
	}
}

// configure writes the user's config, in which URL stands for the scripted server's address.
func (o *office) configure(text string) {
	o.must(home.Write(o.source.Dirs.ConfigFile(), []byte(strings.ReplaceAll(text, "URL", `"url":"`+o.url+`"`)), 0o600))
}

// declare configures the one server "fake" with some keys, and some keys at the top level.
func (o *office) declare(server, top string) {
	o.configure(fmt.Sprintf(`{"mcpServers":{"fake":{URL,%s}},%s}`, server, top))
}

func (o *office) openWith(options engine.SessionOptions) *engine.Session {
	o.Helper()
	options.Source = o.source
	s, err := o.engine.Open(options)
	o.must(err)
	return s
}

func (o *office) open(route policy.Route) *engine.Session {
	o.Helper()
	return o.openWith(engine.SessionOptions{Route: route})
}

// reply is how a call ended, whether toolpost's failure came as an error or as a result for a model.
type reply struct {
	protocol.Result
	failure fault.Error
}

func (o *office) call(s *engine.Session, caller engine.Caller, name, arguments string) reply {
	raw, err := s.Call(o.Context(), engine.Call{Name: name, Arguments: rawjson.Value(arguments), Caller: caller})
	if err != nil {
		raw = engine.ErrorResult(err)
	}
	r := reply{Result: protocol.ParseResult(raw)}
	_ = rawjson.Decode(rawjson.Get(raw, "_meta", protocol.MetaError), &r.failure) // there may be none
	return r
}

// text makes a call that must succeed, with nobody to ask.
func (o *office) text(s *engine.Session, name, arguments string) string {
	o.Helper()
	r := o.call(s, nil, name, arguments)
	if r.IsError {
		o.Fatalf("%s %s: %s", name, arguments, r.Text())
	}
	return r.Text()
}

func (o *office) equal(what string, got, want any) {
	o.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		o.Errorf("%s: got %.2000v, want %.2000v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (o *office) contains(text string, parts ...string) {
	o.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			o.Errorf("%q is not in: %.2000s", part, text)
		}
	}
}

func (o *office) lacks(text string, parts ...string) {
	o.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			o.Errorf("%q is in: %.2000s", part, text)
		}
	}
}

// records returns matching audit records, oldest first.
func (o *office) records(query audit.Query) []audit.Record {
	o.Helper()
	page, err := audit.Read(o.source.Dirs, query)
	o.must(err)
	slices.Reverse(page.Records)
	return page.Records
}

// listed names the tools that a session shows its model.
func (o *office) listed(s *engine.Session) string {
	var names []string
	for _, definition := range s.Declarations(o.Context()) {
		names = append(names, rawjson.Text(rawjson.Get(definition, "name")))
	}
	return strings.Join(names, " ")
}

func (o *office) eventually(what string, holds func() bool) {
	o.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			o.Fatalf("gave up waiting for %s", what)
		}
	}
}

// catalogFile saves tools for the scripted server's --catalog.
func catalogFile(t *testing.T, tools string) string {
	path := filepath.Join(t.TempDir(), "tools.json")
	if err := os.WriteFile(path, []byte(tools), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// host connects the official SDK's client through the gateway. With no handler it cannot be asked.
func (o *office) host(version string, handler func(*mcp.ElicitParams) *mcp.ElicitResult) *mcp.ClientSession {
	o.Helper()
	session := o.open(policy.Host)
	near, far := net.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { _ = gateway.Serve(o.Context(), session, far, far, gateway.Options{}) })
	var options mcp.ClientOptions
	if handler != nil {
		options.Capabilities = &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{},
		}}
		options.ElicitationHandler = func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return handler(r.Params), nil
		}
	}
	client, err := mcp.NewClient(&mcp.Implementation{Name: "host", Version: "1"}, &options).
		Connect(o.Context(), &mcp.IOTransport{Reader: near, Writer: near}, &mcp.ClientSessionOptions{ProtocolVersion: version})
	o.must(err)
	o.Cleanup(func() {
		_ = client.Close()
		serving.Wait()
	})
	o.equal("the host's version", client.InitializeResult().ProtocolVersion, version)
	return client
}

func (o *office) hostCall(host *mcp.ClientSession, name, arguments string) protocol.Result {
	o.Helper()
	result, err := host.CallTool(o.Context(), &mcp.CallToolParams{Name: name, Arguments: rawjson.Value(arguments)})
	o.must(err)
	return protocol.ParseResult(rawjson.Encode(result))
}

// clerk is a person who gives one answer to every question, and keeps the questions.
type clerk struct {
	answer rawjson.Value
	// pause, if set, runs while a question is open.
	pause func()

	mu    sync.Mutex
	asked []protocol.Input
}

func choosing(choice approval.Choice) *clerk { return &clerk{answer: choice.Answer()} }

func (c *clerk) Client() any { return c }
func (*clerk) Capabilities() rawjson.Value {
	return rawjson.Value(`{"elicitation":{"form":{},"url":{}}}`)
}
func (*clerk) LogLevel() string             { return "" }
func (*clerk) Notify(string, rawjson.Value) {}

func (c *clerk) Answer(_ context.Context, inputs []protocol.Input) ([]rawjson.Value, error) {
	c.mu.Lock()
	c.asked = append(c.asked, inputs...)
	c.mu.Unlock()
	if c.pause != nil {
		c.pause()
	}
	return slices.Repeat([]rawjson.Value{c.answer}, len(inputs)), nil
}

// prompts returns the gate's questions among those asked.
func (c *clerk) prompts() (questions []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, input := range c.asked {
		if prompt, ok := approval.PromptOf(input); ok {
			questions = append(questions, prompt.Question())
		}
	}
	return questions
}

func wrapped(name, arguments string) string {
	return fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, arguments)
}

func scripted(code string) string { return `{"code":` + string(rawjson.String(code)) + `}` }
