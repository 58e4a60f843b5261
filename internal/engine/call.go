package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/result"
	"github.com/toolpost/toolpost/internal/schema"
	"github.com/toolpost/toolpost/internal/secret"
	"github.com/toolpost/toolpost/internal/upstream"
)

// Call is a request to run a tool.
type Call struct {
	// Name is server.tool, a visible name, or a built-in tool's. Where a session
	// fronts one server it is that server's own name for the tool.
	Name      string
	Arguments rawjson.Value
	// Pairs are KEY=VALUE words, typed by the tool's schema and laid over Arguments.
	Pairs []string
	// Meta and Extra are the _meta and the other parameters of a host's request.
	Meta, Extra rawjson.Value
	// Timeout replaces the server's callTimeoutMs, and bounds its start too.
	Timeout    time.Duration
	NoValidate bool
	Caller     Caller // may be nil
	Place      *Place // from [Queue.Join]
	// Inspect, when set, may refuse the call once its tool is known and permitted.
	Inspect func(inputSchema, arguments rawjson.Value) error

	// turn is shared by a script's calls. They ask one at a time, so that a lasting answer covers the rest.
	turn chan struct{}
}

// passage is one call on its way through the pipeline. Each step fills in more of it.
type passage struct {
	Call
	session  *Session
	settings *settings
	route    policy.Route

	member  *member  // nil for a built-in tool
	builtin *builtin // nil for a server's
	tool    string   // the server's own name for it
	slot    *slot
	item    *catalog.Item

	decision  policy.Decision
	decidedBy string
	digest    string   // of the arguments
	approved  []string // the subjects that a person has approved for this call alone
}

// Call runs a tool, at most once, and returns its result with credentials masked.
// An error is a *fault.Error, and wraps the *jsonrpc.Error of a server that sent one.
// For a host, what a built-in tool returns is shortened, and its failure is an [ErrorResult].
// A chat shortens all results itself.
func (s *Session) Call(ctx context.Context, call Call) (rawjson.Value, error) {
	p, raw, err := s.pass(ctx, call, s.options.Route)
	switch {
	case err == nil:
		return p.shape(raw), nil
	case p.builtin != nil && s.options.Route == policy.Host:
		return ErrorResult(err), nil
	default:
		return nil, err
	}
}

// ErrorResult returns a failure as a tool's result, which a model can read and act on.
func ErrorResult(err error) rawjson.Value {
	failure := fault.From(err)
	text := failure.Message
	if failure.Hint != "" {
		text += "\nhint: " + failure.Hint
	}
	meta := new(rawjson.Object).Add(protocol.MetaError, rawjson.Encode(failure))
	return rawjson.Set(protocol.TextResult(text, true), "_meta", meta.Value())
}

// pass is the pipeline. A wrapper tool or a script comes back to it for each call that it makes.
func (s *Session) pass(ctx context.Context, call Call, route policy.Route) (*passage, rawjson.Value, error) {
	if call.Caller == nil {
		call.Caller = nobody{s}
	}
	p, raw, err := s.passOnce(ctx, call, route)
	if err != nil && p.builtin == nil && s.inviteSignIn(ctx, call.Caller, fault.From(err)) {
		return s.passOnce(ctx, call, route)
	}
	return p, raw, err
}

func (s *Session) passOnce(ctx context.Context, call Call, route policy.Route) (*passage, rawjson.Value, error) {
	for {
		p := &passage{Call: call, session: s, settings: s.settings.Load(), route: route}
		s.teach(p.settings)
		if err := p.admit(ctx); err != nil {
			p.recordRefusal(err)
			return p, nil, s.engine.masked(err)
		}
		raw, err := p.carryOut(ctx)
		switch {
		case err == nil:
			return p, raw, nil
		case p.builtin != nil || !errors.Is(err, upstream.ErrRetired): // else an edit replaced the server before the call left
			return p, nil, s.engine.masked(err)
		}
	}
}

// admit takes the steps that come before a call may be sent.
func (p *passage) admit(ctx context.Context) error {
	if err := p.resolve(ctx); err != nil {
		return err
	}
	if err := p.permit(); err != nil {
		return err
	}
	if p.Inspect != nil {
		if err := p.Inspect(p.item.InputSchema, p.Arguments); err != nil {
			return fault.New(fault.InvalidArgs, "%w", err)
		}
	}
	if err := p.validate(); err != nil {
		return err
	}
	if p.decision.Verdict == policy.Ask {
		return p.ask(ctx)
	}
	return nil
}

// validate leaves a host's direct call as it is, since the server is the judge of that.
func (p *passage) validate() (err error) {
	if rawjson.IsNull(p.Arguments) {
		p.Arguments = rawjson.Value("{}")
	}
	if len(p.Pairs) > 0 {
		if p.Arguments, err = schema.FromPairs(p.item.InputSchema, p.Arguments, p.Pairs); err != nil {
			return err
		}
	}
	if p.builtin != nil || p.route == policy.Wrapper || p.route == policy.Chat {
		p.Arguments = p.item.Schema().Coerce(p.Arguments)
	}
	if p.builtin == nil && secret.HasMask(p.Arguments) {
		return fault.New(fault.InvalidArgs, "the arguments hold %s, which stands for a credential that was masked", secret.Mask).
			WithHint("sending it would overwrite the credential; leave that part out, or edit around it")
	}
	if direct := p.builtin == nil && (p.route == policy.Host || p.route == policy.Unlisted); direct || p.NoValidate {
		return nil
	}
	if err := p.item.Schema().Validate(p.Arguments); err != nil {
		failure := fault.From(err)
		failure.Message = p.label() + ": " + failure.Message
		return failure
	}
	return nil
}

// carryOut sends the call between its two audit lines.
func (p *passage) carryOut(ctx context.Context) (rawjson.Value, error) {
	e := p.session.engine
	if p.session.options.Lent || p.builtin != nil && p.builtin.wraps {
		return p.send(ctx)
	}
	ticket, err := e.audit.Start(p.record())
	if e.recorded(err); err != nil && !e.options.Brief { // the daemon's warning goes to a log on the same disk
		p.Caller.Notify(protocol.OwnWarning, new(rawjson.Object).Add("text", rawjson.String(unrecorded+err.Error())).Value())
	}
	span := p.startSpan()

	raw, err := p.send(ctx)

	outcome, errorType := outcomeOf(raw, err)
	span.End(errorType)
	e.recorded(e.audit.Finish(ticket, outcome))
	return raw, err
}

func (p *passage) send(ctx context.Context) (rawjson.Value, error) {
	if p.builtin != nil {
		return p.builtin.run(ctx, p)
	}
	params := new(rawjson.Object).Add("name", rawjson.String(p.tool)).Add("arguments", p.Arguments)
	for name, value := range rawjson.Members(p.Extra) {
		// A server that ignores letter case would take these for the ones that the gate saw.
		if name := string(name); !strings.EqualFold(name, "name") && !strings.EqualFold(name, "arguments") {
			params.Add(name, value)
		}
	}
	return p.session.request(ctx, p.slot, &upstream.Request{
		Method: protocol.CallTool, Params: params.Value(), Meta: p.Meta, InputSchema: p.item.InputSchema, Timeout: p.Timeout,
		Caller: p.Caller, Place: p.Place,
	})
}

// lenderSlack lets the lender's timeout fire first, since only it can restart a hung server.
const lenderSlack = 5 * time.Second

// request sends anything to a server on a caller's behalf, and masks the answer.
func (s *Session) request(ctx context.Context, sl *slot, r *upstream.Request) (rawjson.Value, error) {
	d := sl.definition.Load()
	if sl.key.scope == "" { // another holder's policy is not this session's
		set := s.settings.Load()
		if m := set.find(sl.name); m != nil {
			d = &definition{set.config, m.server}
		}
	}
	if r.Timeout = cmp.Or(r.Timeout, d.server.CallTimeout); sl.key.borrowed {
		r.Timeout += lenderSlack
	}
	if r.Caller != nil {
		r.Caller = &asker{engine: s.engine, session: s, definition: d, Caller: r.Caller}
	}
	raw, err := sl.instance.Do(ctx, r)
	if err != nil && sl.key.borrowed {
		err = protocol.UnwrapFault(err)
	}
	return s.engine.Redactor.JSON(raw), withLinks(err)
}

func (p *passage) shape(raw rawjson.Value) rawjson.Value {
	switch s := p.session; {
	case s.options.Route != policy.Host || s.options.Lent:
		return raw
	case p.builtin != nil && !p.builtin.bounded:
		return s.Results().Shape(raw, result.DefaultLimit)
	case p.member != nil && p.member.server.MaxResultBytes > 0:
		return s.Results().Shape(raw, p.member.server.MaxResultBytes)
	default:
		return raw
	}
}

func (p *passage) serverName() string {
	if p.member == nil {
		return ""
	}
	return p.member.server.Name
}

// label names the tool in a message.
func (p *passage) label() string { return label(p.serverName(), p.tool) }

func label(server, tool string) string {
	if server == "" {
		return tool
	}
	return server + "." + tool
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
