package engine

import (
	"context"
	"slices"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/web"
)

// consentKey is what an approval "for this session" covers.
type consentKey struct{ server, tool, subject, definition string }

// ask gets a person's consent to the call: one given before, one given now, or none.
func (p *passage) ask(ctx context.Context) error {
	var subject string
	if p.builtin != nil && p.builtin.onWeb {
		var err error
		if subject, err = web.Subject(p.tool, p.Arguments); err != nil {
			return err
		}
	}
	return p.askAbout(ctx, subject)
}

func (p *passage) askAbout(ctx context.Context, subject string) error {
	if p.turn != nil {
		select {
		case p.turn <- struct{}{}:
			defer func() { <-p.turn }()
		case <-ctx.Done():
			return fault.From(ctx.Err()).WithRan(fault.RanNo)
		}
	}
	s, e := p.session, p.session.engine
	request := approval.Request{
		Session: s.Name(), Server: p.serverName(), Tool: p.tool, Subject: subject, Definition: approvalKey(p.member, p.item),
		Arguments: e.Redactor.JSON(p.Arguments), Digest: p.record().ArgumentDigest, Earlier: p.approved,
	}
	if p.tool == web.SearchTool && p.builtin != nil { // nobody repeats a query, so consent is to searching
		request.Subject = ""
	}
	key := consentKey{request.Server, request.Tool, request.Subject, request.Definition}
	lasting := p.decide(true)
	if request.OnceOnly = lasting.Verdict != policy.Run; !request.OnceOnly && e.Approvals.Remembered(request) {
		p.decision = lasting
		return nil
	}
	if _, given := s.owner.consents.Load(key); given {
		p.decidedBy = "earlier in the session"
		return nil
	}

	if p.turn == nil { // a script is one piece of work, but a client's other calls need not wait for the answer
		p.Place.Leave()
	}
	choice, err := p.consult(ctx, request, subject)
	if err != nil {
		return err
	}
	record := p.record()
	if record.Kind, record.Outcome = audit.Approval, audit.Approved; choice == approval.No {
		record.Outcome = audit.Rejected
	}
	record.Decision = string(choice)
	e.recorded(e.audit.Append(record))

	switch choice {
	case approval.No:
		return fault.New(fault.Denied, "the user did not approve %s", p.label()).WithHint("do not try it another way; ask the user what they want")
	case approval.ForSession:
		s.owner.consents.Store(key, true)
	case approval.Always:
		if err := e.Approvals.Remember(ctx, request); err != nil {
			e.warn("cannot remember the approval: " + err.Error())
		}
	default:
		p.approved = append(p.approved, request.Subject)
	}
	// A person may take minutes, and the policy may have changed in that time.
	if set := s.settings.Load(); set != p.settings && s.refuses(set, set.find(p.serverName()), p.tool) {
		return fault.New(fault.Denied, "policy refused %s while it waited for approval", p.label())
	}
	return nil
}

// approvalKey is what an approval of a tool lapses with. A built-in tool has no member.
func approvalKey(m *member, tool *catalog.Item) string {
	if m == nil {
		return tool.Digest()
	}
	return m.server.ApprovalKey(tool.Digest())
}

// consult takes the answer from the inbox, else from the caller. With neither, it files the call in the inbox.
func (p *passage) consult(ctx context.Context, request approval.Request, subject string) (approval.Choice, error) {
	inbox := p.session.engine.Approvals
	switch answer, err := inbox.Claim(ctx, request); {
	case err != nil:
		return "", err
	case answer == approval.Approved:
		p.decidedBy = "inbox"
		return approval.Once, nil
	case answer == approval.Rejected:
		p.decidedBy = "inbox"
		return approval.No, nil
	}

	prompt := approval.Prompt{Server: request.Server, Tool: request.Tool, Subject: subject, Arguments: request.Arguments}
	if prompt.Choices = []approval.Choice{approval.Once, approval.ForSession, approval.No}; !request.OnceOnly {
		prompt.Choices = slices.Insert(prompt.Choices, 2, approval.Always)
	}
	if input := prompt.Input(); input.Supports(p.Caller.Capabilities()) {
		if answers, err := p.Caller.Answer(ctx, []protocol.Input{input}); err == nil {
			if choice, ok := prompt.Read(answers[0]); ok && !p.mayBeAutomatic(answers[0]) {
				p.decidedBy = string(p.session.options.Route)
				return choice, nil
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return "", fault.From(err).WithRan(fault.RanNo)
	}

	id, err := inbox.File(ctx, request)
	if err != nil {
		return "", err
	}
	pending := fault.New(fault.ApprovalPending, "%s was not run: it needs a person's approval (%s), and has the id %s", p.label(), p.decision.Rule, id).
		WithHint("ask the user to run `toolpost approve %s` in their own terminal, then repeat the call with the same arguments", id)
	pending.ApprovalID = id
	return "", pending
}

// mayBeAutomatic reports whether an answer may not be a person's. Codex, when told never
// to ask, declines every question itself; a person there still has the form's own "No".
func (p *passage) mayBeAutomatic(answer rawjson.Value) bool {
	return rawjson.Get(p.Meta, "x-codex-turn-metadata") != nil && rawjson.Text(rawjson.Get(answer, "action")) == "decline"
}
