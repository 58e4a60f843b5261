package codemode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/sandbox"
)

// run is one script, as the parent sees it.
type run struct {
	ctx    context.Context
	cancel context.CancelFunc
	host   Host
	child  *sandbox.Child

	outcome  Outcome
	calls    []*CallMade // each filled in by whoever makes the call
	inFlight sync.WaitGroup
}

func (r *run) execute(request sandbox.Message) error {
	if err := r.begin(request); err != nil {
		return fault.New(fault.Failed, "cannot run scripts: %w", err).WithHint("check that this program may start processes")
	}
	spare := context.AfterFunc(r.ctx, func() { _ = r.child.Stop() })
	ending, err := r.serve()
	cancelled := !spare()
	var failed *fault.Error
	switch {
	case cancelled:
		failed = fault.From(fmt.Errorf("the script was stopped: %w", r.ctx.Err())).WithHint("check which of its calls ran before running it again")
	case err != nil:
		failed = death(r.child.Stop(), time.Duration(request.ID)*time.Millisecond)
	case ending.Kind == kindThrew:
		failed = thrown(ending.Body)
	default:
		r.outcome.Value = ending.Body
	}
	if failed != nil {
		r.cancel()
		_ = r.child.Stop() // an answer may be stuck on its way there
	}
	r.inFlight.Wait()
	if ran := r.tally(); failed != nil {
		return failed.WithRan(ran)
	}
	return nil
}

// begin sends the script to the warm child or, if that has gone, to a new one.
func (r *run) begin(request sandbox.Message) (err error) {
	if r.child != nil {
		if r.child.Send(request) == nil {
			return nil
		}
		_ = r.child.Stop()
	}
	if r.child, err = sandbox.Start(role); err != nil {
		return err
	}
	return r.child.Send(request)
}

// serve answers the child until the script ends.
func (r *run) serve() (ending sandbox.Message, err error) {
	for {
		m, err := r.child.Receive()
		awaited := m.Kind&flagAwaited != 0
		m.Kind &^= flagAwaited
		var made *CallMade
		ask := func() (rawjson.Value, error) { return r.lookUp(m) }
		switch {
		case err != nil, m.Kind == kindReturned, m.Kind == kindThrew:
			return m, err
		case m.Kind == kindLog:
			r.outcome.Logs = append(r.outcome.Logs, string(m.Body))
			continue
		case r.ctx.Err() != nil:
			return m, r.ctx.Err()
		case m.Kind == kindCall:
			made = &CallMade{Name: fmt.Sprintf("%.*s", maxListedName, m.Name), Ran: fault.RanYes}
			r.calls, ask = append(r.calls, made), r.host.Begin(r.ctx, m.Name, m.Body)
		}
		if awaited { // nothing else can arrive meanwhile, so save the hop to another goroutine
			r.answer(m, ask, made)
		} else {
			r.inFlight.Go(func() { r.answer(m, ask, made) })
		}
	}
}

func (r *run) answer(request sandbox.Message, ask func() (rawjson.Value, error), made *CallMade) {
	value, err := ask()
	reply := sandbox.Message{Kind: kindResolved, ID: request.ID, Body: value}
	if err != nil {
		failed := fault.From(err)
		reply.Kind, reply.Body = kindRejected, rawjson.Encode(failed)
		if made != nil {
			made.Ran, made.Code = failed.Ran, failed.Code
		}
	}
	_ = r.child.Send(reply) // serve notices a child that has gone
	if made != nil {
		made.IsError = protocol.IsError(value)
	}
}

// lookUp answers describeTool and searchTools.
func (r *run) lookUp(request sandbox.Message) (rawjson.Value, error) {
	if request.Kind == kindDescribe {
		text, err := r.host.Describe(r.ctx, request.Name)
		return rawjson.String(text), err
	}
	var options struct {
		Server string `json:"server"`
		Limit  int    `json:"limit"`
	}
	if rawjson.Decode(request.Body, &options) != nil {
		return nil, fault.New(fault.InvalidArgs, "searchTools got wrong options").WithHint(`write them like {server: "files", limit: 5}`)
	}
	return r.host.Search(r.ctx, request.Name, options.Server, options.Limit)
}

// tally lists the calls in the outcome, and says whether any of them ran.
func (r *run) tally() fault.Ran {
	ran := fault.RanNo
	for _, made := range r.calls {
		r.outcome.Calls = append(r.outcome.Calls, *made)
		if made.Ran != fault.RanNo && ran != fault.RanYes {
			ran = made.Ran
		}
	}
	return ran
}

func thrown(report rawjson.Value) *fault.Error {
	f := failure{Message: "an exception that cannot be shown"}
	_ = rawjson.Decode(report, &f) // the script may have tampered with what made the report
	where := ""
	if f.Line > 0 {
		where = fmt.Sprintf(" at line %d", f.Line)
	}
	failed := fault.New(fault.ScriptError, "the script failed%s: %.4000s", where, f.Message)
	failed.Hint, failed.ApprovalID = cmp.Or(f.Hint, "correct the script; running it again repeats the calls that already ran"), f.ApprovalID
	return failed
}

func death(cause error, cpuLimit time.Duration) *fault.Error {
	if errors.Is(cause, sandbox.ErrCPU) {
		return fault.New(fault.ScriptError, "the script used more than %s of CPU time", cpuLimit).WithHint("look for an endless loop")
	}
	return fault.New(fault.ScriptError, "the script's process failed: %w", cause).WithHint("look for very deep nesting or very large values")
}
