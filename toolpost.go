// Package toolpost gives a Go program the user's MCP servers, under the same
// sign-ins, policy and audit trail as the toolpost command.
//
// Start with [Open]. The engine runs in this process and needs no installed
// toolpost. Servers start on first use and end with [Client.Close], or with the
// process, however that ends. To watch over them, and to run scripts, the program
// starts its own executable again; that copy never reaches main.
//
// [Client.Call] is for calls that the program decides on. For a model's, declare
// [Client.Declarations] and pass its calls to [Client.CallForModel].
package toolpost

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
)

// Options configures a [Client]. The zero value uses the user's config in the current folder.
type Options struct {
	// Config, when set, is the whole config, in the format of config.json. No config file is then read.
	Config []byte
	// Dir selects the workspace. It defaults to the current folder.
	Dir string
	// Env replaces the process's variables, as NAME=VALUE pairs. Its TOOLPOST_HOME
	// or HOME says where sign-ins, caches and the audit trail are kept.
	Env []string

	// Approve is asked about each call that policy leaves to a person. Without it
	// such a call fails with [ApprovalPending], and waits for `toolpost approve`.
	Approve func(context.Context, Approval) Choice
	// Elicit is asked a server's questions. Without it they are declined.
	Elicit func(context.Context, Elicitation) (Answer, error)
	// Warn takes what should be known although no call failed, such as a broken edit to the config.
	Warn func(text string)
}

// Client is one session on the servers. It is safe for concurrent use.
type Client struct {
	engine *engine.Engine
	// program and model are two views of the same servers.
	program, model *engine.Session
	options        Options
}

// Open reads the config. It starts no server.
func Open(options Options) (*Client, error) {
	env := environ.Current()
	if options.Env != nil {
		env = environ.Parse(options.Env)
	}
	dirs, err := home.Find(env)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, fault.From(err)
	}
	c := &Client{engine: engine.New(engine.Options{Dirs: dirs, Env: env, Warn: options.Warn}), options: options}
	session := engine.SessionOptions{Source: config.Source{Env: env, Dir: dir, Data: options.Config}, Route: policy.Library}
	if c.program, err = c.engine.Open(session); err == nil {
		session.Route, session.Name = policy.Host, c.program.Name()
		c.model, err = c.engine.Open(session)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.program.Attach(&caller{client: c})
	c.model.Attach(&caller{client: c})
	return c, nil
}

// Close stops the servers and waits until they have gone. Closing twice is safe.
func (c *Client) Close() { c.engine.Close() }

// Tool is a server's tool.
type Tool struct {
	Server, Name string
	// VisibleName is the name that a model sees, and one that [Client.Call] takes.
	VisibleName  string
	Description  string
	ReadOnly     bool
	InputSchema  json.RawMessage
	OutputSchema json.RawMessage // nil when it has none
}

// Tools lists the tools that policy does not refuse. It starts only servers that
// were never listed, and waits up to ten seconds for them. Servers that fail are
// left out and reported to [Options.Warn].
func (c *Client) Tools(ctx context.Context) ([]Tool, error) { return c.tools(ctx, engine.ToolQuery{}) }

// Search returns up to limit tools for a query in plain words, best first.
func (c *Client) Search(ctx context.Context, query string, limit int) ([]Tool, error) {
	return c.tools(ctx, engine.ToolQuery{Text: query, Limit: limit})
}

func (c *Client) tools(ctx context.Context, query engine.ToolQuery) ([]Tool, error) {
	found, _, err := c.program.Tools(ctx, query)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return nil, fault.From(err).WithRan(fault.RanNo)
	}
	if c.options.Warn != nil && query.Text == "" {
		for _, server := range c.program.Servers() {
			if server.Enabled && server.Error != "" {
				c.options.Warn(server.Error)
			}
		}
	}
	tools := make([]Tool, len(found))
	for i, t := range found {
		tools[i] = Tool{t.Server, t.Name, t.VisibleName, t.Description, t.ReadOnly, bytes.Clone(t.InputSchema), bytes.Clone(t.OutputSchema)}
	}
	return tools, nil
}

// Call runs the tool called server.tool, at most once. arguments is a json.RawMessage,
// which is sent as it is, or anything that encoding/json makes an object of, or nil.
// A tool that runs and reports an error gives a [Result] with IsError set; an error is an [*Error].
func (c *Client) Call(ctx context.Context, name string, arguments any) (Result, error) {
	return c.call(ctx, c.program, name, arguments)
}

func (c *Client) call(ctx context.Context, session *engine.Session, name string, arguments any) (Result, error) {
	raw, isRaw := arguments.(json.RawMessage)
	var err error
	if !isRaw {
		raw, err = json.Marshal(arguments)
	} else if len(raw) > 0 && !rawjson.Valid(raw) {
		err = errors.New("they are not valid JSON")
	}
	if err != nil {
		return Result{}, fault.New(fault.InvalidArgs, "the arguments of %s: %w", name, err)
	}
	onProgress, _ := ctx.Value(progressKey{}).(func(Progress))
	answer, err := session.Call(ctx, engine.Call{Name: name, Arguments: rawjson.Value(raw), Caller: &caller{c, onProgress}})
	return Result{Raw: json.RawMessage(answer)}, err
}

// Declaration is a tool as a model API takes it.
type Declaration struct {
	Name, Description string
	// InputSchema is one object schema, with no reference or alternative at its top.
	InputSchema json.RawMessage
}

// Declarations returns the tools to declare to a model, and text for its system
// prompt. Past the config's budget, servers give way to tools that search and call them.
func (c *Client) Declarations(ctx context.Context) (tools []Declaration, instructions string) {
	for _, definition := range c.model.Declarations(ctx) {
		tools = append(tools, Declaration{
			Name: rawjson.Text(rawjson.Get(definition, "name")), Description: rawjson.Text(rawjson.Get(definition, "description")),
			InputSchema: bytes.Clone(schema.ForModel(rawjson.Get(definition, "inputSchema"))),
		})
	}
	return tools, c.model.Instructions()
}

// CallForModel runs a model's call to one of the [Client.Declarations]. Hidden tools
// are refused, and any failure is a result for the model to read.
func (c *Client) CallForModel(ctx context.Context, name string, arguments json.RawMessage) Result {
	result, err := c.call(ctx, c.model, name, arguments)
	if err != nil {
		return Result{Raw: json.RawMessage(engine.ErrorResult(err))}
	}
	return result
}
