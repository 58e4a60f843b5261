package gateway

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

const (
	// parkPatience is how long a call waits for a modern client to come back with its input.
	parkPatience = 15 * time.Minute
	maxParked    = 256
)

// parkedCall is a call that outlives its request. A modern client cannot be sent a
// question: it is answered with input_required, and repeats the request with the input.
// The call stays in flight meanwhile, so it passes the gate and reaches its server once.
type parkedCall struct {
	first     *request
	latest    atomic.Pointer[request] // takes the progress
	cancel    context.CancelFunc
	questions chan *question
	done      chan struct{}
	result    rawjson.Value
	err       error

	// Set while the call is parked.
	open   *question
	expiry *time.Timer
}

type question struct {
	inputs   []protocol.Input
	results  []rawjson.Value
	answered chan struct{}
}

func (p *parkedCall) Client() any                 { return p.first.Client() }
func (p *parkedCall) Capabilities() rawjson.Value { return p.first.capabilities }
func (p *parkedCall) LogLevel() string            { return p.first.logLevel }
func (p *parkedCall) Notify(method string, v rawjson.Value) {
	if r := p.latest.Load(); r != nil {
		r.Notify(method, v)
	}
}

func (p *parkedCall) Answer(ctx context.Context, inputs []protocol.Input) ([]rawjson.Value, error) {
	q := &question{inputs: inputs, results: make([]rawjson.Value, len(inputs)), answered: make(chan struct{})}
	select {
	case p.questions <- q:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case <-q.answered:
		return q.results, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// resumable runs a request that may need input from the client.
func (r *request) resumable(ctx context.Context, run func(context.Context, engine.Caller) (rawjson.Value, error)) (rawjson.Value, error) {
	if !r.modern {
		return run(ctx, r)
	}
	var p *parkedCall
	switch state := rawjson.Get(r.params, "requestState"); {
	case !rawjson.IsNull(state):
		var err error
		if p, err = r.resume(rawjson.Text(state)); err != nil {
			return nil, err
		}
		if p.open != nil { // some of the input is still missing
			return r.conn.park(p)
		}
	case string(r.capabilities) == "{}":
		return run(ctx, r)
	default:
		p = r.begin(run)
	}
	select {
	case <-p.done:
		return p.result, p.err
	case p.open = <-p.questions:
		return r.conn.park(p)
	case <-ctx.Done():
		p.cancel()
		return nil, ctx.Err()
	}
}

func (r *request) begin(run func(context.Context, engine.Caller) (rawjson.Value, error)) *parkedCall {
	ctx, cancel := context.WithCancel(r.conn.life)
	p := &parkedCall{first: r, cancel: cancel, questions: make(chan *question), done: make(chan struct{})}
	p.latest.Store(r)
	r.conn.helpers.Go(func() {
		defer close(p.done)
		defer cancel()
		p.result, p.err = run(ctx, p)
	})
	return p
}

// park keeps a call under a new single-use state, and asks for the input that it lacks.
func (c *Conn) park(p *parkedCall) (rawjson.Value, error) {
	p.latest.Store(nil)
	p.first.visitor.Away.Store(true)
	var requests rawjson.Object
	for i, input := range p.open.inputs {
		if p.open.results[i] == nil {
			requests.Add(input.Key, new(rawjson.Object).Add("method", rawjson.String(input.Method)).Add("params", input.Params).Value())
		}
	}
	state := rand.Text()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.parked) >= maxParked {
		p.cancel()
		return nil, fault.New(fault.Limit, "this client is at the limit of %d calls that wait for its input", maxParked).WithRan(fault.RanUnknown)
	}
	c.parked[state] = p
	p.expiry = time.AfterFunc(parkPatience, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.parked[state] == p {
			delete(c.parked, state)
			p.cancel()
		}
	})
	return new(rawjson.Object).Add("resultType", rawjson.String(protocol.InputRequired)).
		Add("inputRequests", requests.Value()).Add("requestState", rawjson.String(state)).Value(), nil
}

// resume takes the parked call that a request repeats, and hands it the input.
func (r *request) resume(state string) (*parkedCall, error) {
	responses := rawjson.Get(r.params, "inputResponses")
	for key, response := range rawjson.Members(responses) {
		if response.Kind() != '{' {
			return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "inputResponses.%s is not an object", key)
		}
	}
	c := r.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.parked[state]
	if p == nil || !r.repeats(p.first) {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "the requestState has expired, has been used, or is not this request's")
	}
	delete(c.parked, state)
	p.expiry.Stop()
	p.first.visitor.Away.Store(false)
	p.latest.Store(r)

	missing := false
	for i, input := range p.open.inputs {
		if response := rawjson.Get(responses, input.Key); response != nil {
			p.open.results[i] = response
		}
		missing = missing || p.open.results[i] == nil
	}
	if !missing {
		close(p.open.answered)
		p.open = nil
	}
	return p, nil
}

func (r *request) repeats(first *request) bool {
	name, _ := protocol.RoutingName(r.method, r.params)
	firstName, _ := protocol.RoutingName(first.method, first.params)
	return r.method == first.method && name == firstName
}
