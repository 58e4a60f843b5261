package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolpost/toolpost/internal/codemode"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// ScriptReport is the structured result of run_code for a caller that is not a model.
type ScriptReport struct {
	Value rawjson.Value       `json:"value,omitzero"`
	Logs  []string            `json:"logs"`
	Calls []codemode.CallMade `json:"calls"`
	Error *fault.Error        `json:"error,omitzero"`
}

func runCode(ctx context.Context, p *passage) (rawjson.Value, error) {
	s := p.session
	host := scriptHost{session: s, caller: withoutProgress{p.Caller}, meta: p.Meta, route: policy.Script, turn: make(chan struct{}, 1), queue: s.NewQueue()}
	byPerson := p.route == policy.Shell || p.route == policy.Library || p.route == policy.Dashboard
	if byPerson {
		host.route = p.route
	}
	outcome, err := s.engine.scripts.Run(ctx, host, codemode.Script{Code: p.text("code"), Args: rawjson.Get(p.Arguments, "args")})
	if err != nil && !fault.Is(err, fault.ScriptError) {
		return nil, err
	}
	report := ScriptReport{Value: outcome.Value, Logs: outcome.Logs, Calls: outcome.Calls}
	if err != nil {
		report.Error = fault.From(err)
		report.Error.Message += "\n" + recount(outcome.Calls)
	}
	var raw rawjson.Value
	if byPerson {
		raw = new(rawjson.Object).Add("content", rawjson.Array(nil)).Add("structuredContent", rawjson.Encode(report)).
			Add("isError", rawjson.Encode(err != nil)).Value()
	} else {
		raw = report.forModel()
	}
	return s.engine.Redactor.JSON(raw), nil
}

// recount tells the reader of a failure which calls were made, since none is rolled back.
func recount(calls []codemode.CallMade) string {
	const mostListed = 30
	var kinds []string
	counts := map[string]int{}
	for _, call := range calls {
		kind := call.Name
		switch {
		case call.Ran == fault.RanNo:
			continue
		case call.Ran == fault.RanUnknown:
			kind += " (outcome unknown)"
		case call.IsError:
			kind += " (reported an error)"
		}
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	if kinds == nil {
		return "no tool was run"
	}
	for i, kind := range kinds {
		if counts[kind] > 1 {
			kinds[i] = fmt.Sprintf("%d × %s", counts[kind], kind)
		}
	}
	if len(kinds) > mostListed {
		kinds = append(kinds[:mostListed], "and others")
	}
	return "calls that already ran: " + strings.Join(kinds, ", ")
}

// forModel gives the logs, then the value or the failure, each as a text of its own.
func (r ScriptReport) forModel() rawjson.Value {
	var blocks []rawjson.Value
	if len(r.Logs) > 0 {
		blocks = append(blocks, protocol.TextBlock(strings.Join(r.Logs, "\n")))
	}
	switch {
	case r.Error != nil:
		blocks = append(blocks, protocol.TextBlock(strings.TrimSpace(r.Error.Message+"\n"+r.Error.Hint)))
	case r.Value.Kind() == '"':
		blocks = append(blocks, protocol.TextBlock(rawjson.Text(r.Value)))
	case blocks == nil || !rawjson.IsNull(r.Value):
		blocks = append(blocks, protocol.TextBlock(string(r.Value)))
	}
	raw := new(rawjson.Object).Add("content", rawjson.Array(blocks))
	if r.Error != nil {
		raw.Add("isError", rawjson.Value("true"))
	}
	return raw.Value()
}

// withoutProgress drops the progress of a script's calls, which would not rise as one call's must.
type withoutProgress struct{ Caller }

func (w withoutProgress) Notify(method string, params rawjson.Value) {
	if method != protocol.Progress {
		w.Caller.Notify(method, params)
	}
}

// scriptHost is the [codemode.Host] that brings each of a script's calls back to the gate.
type scriptHost struct {
	session *Session
	caller  Caller
	meta    rawjson.Value
	route   policy.Route
	turn    chan struct{}
	queue   *Queue
}

func (h scriptHost) Begin(ctx context.Context, name string, args rawjson.Value) func() (rawjson.Value, error) {
	call := Call{Name: name, Arguments: args, Meta: h.meta, Caller: h.caller, Place: h.queue.Join(name, args), turn: h.turn}
	return func() (rawjson.Value, error) {
		defer call.Place.Leave()
		if b := h.session.builtinNamed(name); b != nil && (b.wraps || b.name == ScriptTool) {
			return nil, fault.New(fault.Usage, "a script cannot use %s", name).WithHint("call the tool itself: await tools.server__tool(args)")
		}
		_, raw, err := h.session.pass(ctx, call, h.route)
		return raw, err
	}
}

func (h scriptHost) Search(ctx context.Context, query, server string, limit int) (rawjson.Value, error) {
	tools, _, err := h.session.tools(ctx, ToolQuery{Text: query, Server: server, Limit: limit}, func(e entry) bool {
		return e.member != nil || e.exposure != config.Direct
	})
	hits := make([]found, len(tools))
	for i, tool := range tools {
		summary, _, _ := strings.Cut(strings.TrimSpace(tool.Description), "\n")
		hits[i] = found{Name: tool.VisibleName, Server: tool.Server, Description: summary, Signature: tool.Signature()}
	}
	return rawjson.Encode(hits), err
}

func (h scriptHost) Describe(ctx context.Context, name string) (string, error) {
	tool, err := h.session.Tool(ctx, name)
	if err != nil {
		return "", err
	}
	return tool.Signature(), nil
}
