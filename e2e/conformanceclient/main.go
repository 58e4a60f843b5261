//go:build e2e

// Command conformanceclient is toolpost's engine as the official conformance suite drives a client.
//
// It does the same in every scenario: declare the server, sign in when told to, and use
// everything that the server offers. It plays only the user; the protocol is all the engine's.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/toolpost/toolpost/internal/auth"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/schema"
)

const serverName = "suite"

// given is what a scenario tells its client.
type given struct {
	ClientID     string     `json:"client_id"`
	ClientSecret string     `json:"client_secret"`
	PrivateKey   string     `json:"private_key_pem"`
	Calls        []toolCall `json:"toolCalls"`
}

type toolCall struct {
	Name      string        `json:"name"`
	Arguments rawjson.Value `json:"arguments"`
}

func main() {
	if err := run(context.Background(), os.Args[len(os.Args)-1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string) error {
	var facts given
	if err := rawjson.Decode([]byte(cmp.Or(os.Getenv("MCP_CONFORMANCE_CONTEXT"), "{}")), &facts); err != nil {
		return err
	}
	profile, err := os.MkdirTemp("", "conformance-") // scenarios run side by side
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(profile) }()
	dirs, env := home.Dirs{Config: profile, State: filepath.Join(profile, "state")}, environ.Env{"HOME": profile}
	entry := new(rawjson.Object).Add("url", rawjson.String(url)).Add("oauth", facts.oauth())
	settings := rawjson.Set(nil, "mcpServers", rawjson.Set(nil, serverName, entry.Value()))
	if err := os.WriteFile(filepath.Join(profile, "config.json"), settings, 0o600); err != nil {
		return err
	}

	e := engine.New(engine.Options{Dirs: dirs, Env: env})
	defer e.Close()
	session, err := e.Open(engine.SessionOptions{Source: config.Source{Env: env, Dir: profile}, Route: policy.Library, Only: serverName})
	if err != nil {
		return err
	}
	u := user{session}
	session.Attach(u)
	if err := u.signedIn(ctx, func() error { return session.Connect(ctx) }); err != nil {
		return err
	}
	return errors.Join(u.callTools(ctx, facts.Calls), u.useOffers(ctx))
}

// oauth is what a user would write, knowing the scenario's client.
func (g given) oauth() rawjson.Value {
	oauth := new(rawjson.Object).Add("clientId", rawjson.String(cmp.Or(g.ClientID, "https://conformance-test.local/client-metadata.json")))
	if secret := cmp.Or(g.ClientSecret, g.PrivateKey); secret != "" {
		oauth.Add("clientSecret", rawjson.String(secret))
	}
	if strings.Contains(os.Getenv("MCP_CONFORMANCE_SCENARIO"), "client-credentials") {
		oauth.Add("grant", rawjson.String("client_credentials"))
	}
	return oauth.Value()
}

// user signs in whenever asked, and accepts every form as it comes.
type user struct{ session *engine.Session }

func (u user) Client() any                { return u.session }
func (user) Capabilities() rawjson.Value  { return rawjson.Value(`{"elicitation":{"form":{}}}`) }
func (user) LogLevel() string             { return "" }
func (user) Notify(string, rawjson.Value) {}
func (user) Changed()                     {}

func (user) Answer(_ context.Context, inputs []protocol.Input) (answers []rawjson.Value, _ error) {
	for range inputs {
		answers = append(answers, rawjson.Value(`{"action":"accept","content":{}}`))
	}
	return answers, nil
}

// signedIn does something, and again after each login that its failure asks for.
func (u user) signedIn(ctx context.Context, do func() error) error {
	const patience = 4
	err := do()
	for logins := 0; err != nil && fault.From(err).SignInTo != "" && logins < patience; logins++ {
		if err := u.login(ctx); err != nil {
			return err
		}
		err = do()
	}
	return err
}

func (u user) login(ctx context.Context) error {
	login, err := u.session.SignIn(ctx, serverName, auth.LoginOptions{}, true)
	if err != nil {
		return err
	}
	defer login.Cancel()
	// The suite consents at once, and redirects to the login's own callback.
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, login.URL, nil)
	if err != nil {
		return err
	}
	page, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	_ = page.Body.Close()
	return login.Wait(ctx)
}

// callTools makes the calls that the scenario names, or else one of each tool.
func (u user) callTools(ctx context.Context, named []toolCall) error {
	var calls []engine.Call
	for _, call := range named {
		calls = append(calls, engine.Call{Name: call.Name, Arguments: call.Arguments})
	}
	tools, _, err := u.session.Tools(ctx, engine.ToolQuery{})
	for _, tool := range tools {
		switch {
		case named != nil:
		case tool.Name == "json_schema_echo": // it asks to be shown another tool's schema, as the client holds it
			shown, _ := u.session.Tool(ctx, "json_schema_2020_12_tool")
			calls = append(calls, engine.Call{Name: tool.Name, Arguments: rawjson.Set(nil, "schema", shown.InputSchema)})
		default:
			calls = append(calls, engine.Call{Name: tool.Name, Pairs: schema.Example(tool.InputSchema)})
		}
	}
	for _, call := range calls {
		call.Caller, call.NoValidate = u, true
		err = errors.Join(err, u.signedIn(ctx, func() error {
			_, err := u.session.Call(ctx, call)
			return err
		}))
	}
	return err
}

// useOffers reads each resource and gets each prompt.
func (u user) useOffers(ctx context.Context) error {
	resources, err := u.session.Resources(ctx, protocol.Resources, "")
	prompts, listErr := u.session.Prompts(ctx, "")
	err = errors.Join(err, listErr)
	forward := func(method, key string, definition rawjson.Value) {
		_, failure := u.session.Forward(ctx, engine.Request{Method: method, Params: rawjson.Set(nil, key, rawjson.Get(definition, key)), Caller: u})
		err = errors.Join(err, failure)
	}
	for resource := range rawjson.Elements(resources.Labelled()) {
		forward(protocol.ReadResource, "uri", resource)
	}
	for _, prompt := range prompts {
		forward(protocol.GetPrompt, "name", prompt.Definition)
	}
	return err
}
