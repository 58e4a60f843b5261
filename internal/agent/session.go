package agent

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"sync"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
)

// sessionBox is the Toolbox that is a session of the engine's.
type sessionBox struct {
	session *engine.Session
	client  func() (*http.Client, error)
	release func()
}

// openSession is the Opener of a hosted agent. The daemon stays for as long as a session is open.
func (h *host) openSession(_ context.Context, caller Caller, conversation string, changed func()) (Toolbox, error) {
	s, err := h.server.Engine.Open(engine.SessionOptions{Source: caller.Source, Route: policy.Chat, Name: "chat-" + conversation, Servers: caller.Servers})
	if err != nil {
		return nil, err
	}
	s.Attach(peer{attendant{session: s}, changed})
	s.Prefetch()
	client := sync.OnceValues(func() (*http.Client, error) { return transport.NewClient(caller.Source.Env, "") })
	return &sessionBox{s, client, h.server.Hold()}, nil
}

func (b *sessionBox) Close() {
	b.session.Close()
	b.release()
}

func (b *sessionBox) Model(ctx context.Context, name string) (*model.Model, error) {
	cfg, e := b.session.Config(), b.session.Engine()
	target, err := model.Resolve(ctx, cmp.Or(name, cfg.Model), cfg, e.Secrets.Get)
	if err != nil {
		return nil, e.Masked(err)
	}
	e.Redactor.Add(target.APIKey)
	e.Redactor.AddURL(target.BaseURL)
	client, err := b.client()
	if err != nil {
		return nil, err
	}
	return model.New(target, client), nil
}

func (b *sessionBox) Summary(ctx context.Context) string {
	b.session.Declarations(ctx) // waits for the catalogues that are missing
	return b.session.Instructions()
}

func (b *sessionBox) Declarations() (tools []model.Tool) {
	for _, definition := range b.session.KnownDeclarations() {
		tools = append(tools, model.Tool{
			Name: rawjson.Text(rawjson.Get(definition, "name")), Description: rawjson.Text(rawjson.Get(definition, "description")),
			Schema: rawjson.Get(definition, "inputSchema"),
		})
	}
	return tools
}

func (b *sessionBox) Tools(ctx context.Context) (tools []model.Tool) {
	described, _, _ := b.session.Tools(ctx, engine.ToolQuery{Known: true}) // only naming a server can fail
	for _, tool := range described {
		tools = append(tools, model.Tool{Name: tool.VisibleName, Description: tool.Description, Schema: tool.InputSchema})
	}
	return tools
}

func (b *sessionBox) LineUp(calls []convo.ToolCall) (places []*engine.Place) {
	queue := b.session.NewQueue()
	for _, call := range calls {
		places = append(places, queue.Join(call.Name, call.Arguments))
	}
	return places
}

func (b *sessionBox) Call(ctx context.Context, call Call) (Result, error) {
	raw, err := b.session.Call(ctx, engine.Call{
		Name: call.Name, Arguments: call.Arguments, NoValidate: call.Validated, Place: call.Place,
		Meta: rawjson.Set(nil, protocol.MetaProgress, rawjson.Int(1)), Caller: attendant{b.session, call},
	})
	if fault.Is(err, fault.SignInRequired) && call.Ask != nil {
		return Result{}, offerSignIn(ctx, call, err)
	}
	if err != nil {
		return Result{}, err
	}
	result := Result{IsError: protocol.IsError(raw)}
	var texts []string
	for _, part := range b.session.Results().ForChat(raw) {
		if part.Data != "" {
			result.Images = append(result.Images, convo.Image{MIMEType: part.MIMEType, Data: part.Data})
		} else {
			texts = append(texts, part.Text)
		}
	}
	result.Text = strings.Join(texts, "\n")
	if call.Name == engine.SearchTool {
		for tool := range rawjson.Elements(rawjson.Get(raw, "structuredContent", "tools")) {
			result.Found = append(result.Found, rawjson.Text(rawjson.Get(tool, "name")))
		}
	}
	return result, nil
}

// offerSignIn holds the run while the user signs in. Whether to call again is the model's choice.
func offerSignIn(ctx context.Context, call Call, refusal error) error {
	server := fault.From(refusal).SignInTo
	if server == "" {
		return refusal
	}
	if answer, _ := call.Ask(ctx, convo.Question{Kind: convo.SignIn, Server: server}); answer.Action != convo.Accept {
		return refusal
	}
	return fault.New(fault.SignInRequired, "server %q needed a sign-in, and the user has now signed in", server).
		WithRan(fault.From(refusal).Ran).WithHint("make the call again")
}

// attendant takes a call's progress and questions to whoever watches the conversation.
type attendant struct {
	session *engine.Session
	call    Call
}

// peer is the attendant of what belongs to no call.
type peer struct {
	attendant
	changed func()
}

func (p peer) Changed() { p.changed() }

func (a attendant) Client() any    { return a.session }
func (attendant) LogLevel() string { return "" }

func (a attendant) Capabilities() rawjson.Value {
	if a.call.Ask == nil {
		return nil
	}
	return rawjson.Value(`{"elicitation":{"form":{},"url":{}}}`)
}

func (a attendant) Notify(method string, params rawjson.Value) {
	if method != protocol.Progress || a.call.Progress == nil {
		return
	}
	done := string(rawjson.Get(params, "progress"))
	if total := rawjson.Get(params, "total"); total != nil {
		done += "/" + string(total)
	}
	a.call.Progress(strings.TrimSpace(done + " " + rawjson.Text(rawjson.Get(params, "message"))))
}

func (a attendant) Answer(ctx context.Context, inputs []protocol.Input) (results []rawjson.Value, _ error) {
	if a.call.Ask == nil {
		return nil, fault.New(fault.Failed, "there is nobody to ask")
	}
	for _, input := range inputs {
		question := convo.Question{Kind: convo.Elicitation, Server: rawjson.Text(rawjson.Get(input.Params, "_meta", protocol.MetaAsker)), Params: input.Params}
		if prompt, ok := approval.PromptOf(input); ok {
			question = convo.Question{Kind: convo.Approval, Server: prompt.Server, Approval: &prompt}
		}
		answer, err := a.call.Ask(ctx, question)
		if err != nil {
			return nil, err
		}
		if question.Kind == convo.Approval && answer.Action != convo.Dismiss {
			results = append(results, approval.Choice(answer.Action).Answer())
		} else {
			results = append(results, new(rawjson.Object).Add("action", rawjson.String(string(answer.Action))).Add("content", answer.Content).Value())
		}
	}
	return results, nil
}
