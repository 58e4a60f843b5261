package upstream

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	// maxQuestions bounds the requests of one legacy server that await an answer.
	maxQuestions = 256
	// maxRounds bounds how often a modern server may ask for input in one call.
	maxRounds = 32
)

// serve answers a legacy server's request, without holding up the reader.
func (c *connection) serve(request *jsonrpc.Message, related rawjson.Value) {
	if c.openQuestions.Add(1) > maxQuestions {
		c.openQuestions.Add(-1)
		c.spec.Owner.Log(LogEvent, "dropped a request: the server has too many unanswered")
		return
	}
	// Both must be known before the next message is read, which may end a call or cancel this one.
	flights, contested := c.askers(related)
	ctx, cancel := context.WithCancel(c.ctx)
	c.questions.Store(string(request.ID), cancel)
	go func() {
		defer c.openQuestions.Add(-1)
		defer c.questions.Delete(string(request.ID))
		defer cancel()
		result, err := c.answer(ctx, request, flights, contested)
		select {
		case <-c.dialled:
		case <-ctx.Done():
		}
		if ctx.Err() == nil {
			_ = c.link.Send(ctx, &jsonrpc.Message{ID: request.ID, Result: result, Error: asRPCError(err)}, nil)
		}
	}()
}

func (c *connection) answer(ctx context.Context, request *jsonrpc.Message, flights []*flight, contested bool) (rawjson.Value, error) {
	switch {
	case request.Refused != nil:
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidRequest, "%v", request.Refused)
	case request.Method == protocol.Ping:
		return nil, nil
	}
	inputs := []protocol.Input{{Key: "input", Method: request.Method, Params: request.Params}}
	var results []rawjson.Value
	var err error
	if len(flights) == 0 {
		results, err = c.spec.Owner.Answer(ctx, inputs, contested)
	} else {
		results, err = askFor(ctx, flights, inputs)
	}
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// askFor puts a question to the one client behind flights. Any of its calls may
// have raised it, so all their clocks pause, and it stands until all have ended.
func askFor(ctx context.Context, flights []*flight, inputs []protocol.Input) ([]rawjson.Value, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for _, f := range flights {
		f.pause()
		defer f.resume()
	}
	go func() {
		defer cancel()
		for _, f := range flights {
			select {
			case <-f.done():
			case <-ctx.Done():
			}
		}
	}()
	return flights[0].caller.Answer(ctx, inputs)
}

// Visitor is the client of one stateless request, which cannot be matched with any other.
type Visitor struct {
	Session any
	// Away is set while the client has left with a question. It may never come
	// back, so its call does not contest the questions of its own session.
	Away atomic.Bool
}

// askers finds the calls that a message from the server may belong to, newest
// first. A legacy server does not name the call, so with calls from several
// clients in flight there are none: toolpost never guesses between clients.
func (c *connection) askers(related rawjson.Value) (flights []*flight, contested bool) {
	if related != nil {
		if call := c.calls.Find(related); call != nil && call.Data.caller != nil {
			return []*flight{call.Data}, false
		}
	}
	present := map[any]bool{} // the sessions with a visitor who is not away
	for _, call := range c.calls.All() {
		if f := call.Data; f.caller != nil {
			flights = append(flights, f)
			if v, ok := f.caller.Client().(*Visitor); ok && !v.Away.Load() {
				present[v.Session] = true
			}
		}
	}
	flights = slices.DeleteFunc(flights, func(f *flight) bool {
		v, ok := f.caller.Client().(*Visitor)
		return ok && v.Away.Load() && present[v.Session]
	})
	if slices.ContainsFunc(flights, func(f *flight) bool { return f.caller.Client() != flights[0].caller.Client() }) {
		return nil, true
	}
	slices.SortFunc(flights, func(a, b *flight) int { return b.started.Compare(a.started) })
	return flights, false
}

func asRPCError(err error) *jsonrpc.Error {
	if err == nil {
		return nil
	}
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return rpc
	}
	return jsonrpc.Errorf(jsonrpc.CodeInternal, "%v", err)
}

// request sends a request and, while a modern server asks for input, gets that
// input and sends the request again with it.
func (c *connection) request(ctx context.Context, r *Request) (rawjson.Value, error) {
	round := *r
	for n := range maxRounds {
		result, err := c.exchange(ctx, &round)
		if n > 0 && err != nil && fault.From(err).Ran == fault.RanNo {
			// The earlier rounds did reach the server, so the call must not start over.
			return nil, fault.New(fault.ConnectionLost, "the call could not go on after the server asked for input: %s", err.Error())
		}
		if err != nil || !c.modern || rawjson.Text(rawjson.Get(result, "resultType")) != protocol.InputRequired {
			return result, err
		}
		responses, err := c.gatherInput(ctx, r.Caller, rawjson.Get(result, "inputRequests"))
		if err != nil {
			return nil, fault.From(err).WithRan(fault.RanUnknown)
		}
		round.Params = rawjson.Set(r.Params, "inputResponses", responses)
		round.Params = rawjson.Set(round.Params, "requestState", rawjson.Get(result, "requestState"))
	}
	return nil, fault.New(fault.Limit, "the server asked for input more than the limit of %d times in one call", maxRounds).WithRan(fault.RanUnknown)
}

func (c *connection) gatherInput(ctx context.Context, caller Caller, requests rawjson.Value) (rawjson.Value, error) {
	var inputs []protocol.Input
	for key, request := range rawjson.Members(requests) {
		inputs = append(inputs, protocol.Input{Key: string(key), Method: rawjson.Text(rawjson.Get(request, "method")), Params: rawjson.Get(request, "params")})
	}
	if inputs == nil {
		return nil, nil
	}
	var results []rawjson.Value
	var err error
	if caller == nil {
		results, err = c.spec.Owner.Answer(ctx, inputs, false)
	} else {
		results, err = caller.Answer(ctx, inputs)
	}
	if err != nil {
		return nil, err
	}
	var responses rawjson.Object
	for i, input := range inputs {
		responses.Add(input.Key, results[i])
	}
	return responses.Value(), nil
}
