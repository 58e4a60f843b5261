package codemode

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/sandbox"
)

const (
	maxScripts = 64 // at once, each with a process of its own
	keepWarm   = 30 * time.Second
)

// Runner runs scripts, any number of them at once. The zero value is ready, and
// starts nothing until it is used.
type Runner struct {
	cpuLimit time.Duration // maxCPU when zero

	mu     sync.Mutex
	busy   map[*run]bool
	warm   *sandbox.Child // left by the last script
	expiry *time.Timer
	closed bool
}

// Run runs a script until it has returned and its calls have ended. When it
// fails, calls in flight are cancelled, and the error is a fault.ScriptError
// whose Ran says whether any tool ran.
func (r *Runner) Run(ctx context.Context, host Host, script Script) (Outcome, error) {
	request, err := r.request(script)
	if err != nil {
		return Outcome{}, err
	}
	run := &run{host: host}
	run.ctx, run.cancel = context.WithCancel(ctx)
	defer run.cancel()
	if run.child, err = r.admit(run); err != nil {
		return Outcome{}, err
	}
	err = run.execute(request)
	r.release(run, err == nil)
	return run.outcome, err
}

// Close ends running scripts and the warm child. Later scripts are refused.
func (r *Runner) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.closed = true
	for run := range r.busy {
		run.cancel()
	}
	if child := r.takeWarm(); child != nil {
		_ = child.Stop()
	}
}

func (r *Runner) request(script Script) (sandbox.Message, error) {
	args := bytes.TrimSpace(script.Args)
	switch {
	case len(script.Code) > maxCodeBytes:
		return sandbox.Message{}, fault.New(fault.Limit, "the script is larger than %d MiB", maxCodeBytes>>20).WithHint("pass data as its arguments")
	case len(args) == 0:
		args = []byte("{}")
	case !rawjson.Valid(args):
		return sandbox.Message{}, fault.New(fault.InvalidArgs, "the script's arguments are not JSON").WithHint(`write them like {"key": "value"}`)
	}
	code := strings.TrimPrefix(script.Code, "\ufeff")
	if strings.HasPrefix(code, "#!") {
		code = "//" + code
	}
	limit := maxCPU
	if r.cpuLimit > 0 {
		limit = r.cpuLimit
	}
	return sandbox.Message{Kind: kindRun, ID: int(limit.Milliseconds()), Name: code, Body: args}, nil
}

// admit counts a run as busy, and gives it the warm child if there is one.
func (r *Runner) admit(started *run) (*sandbox.Child, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return nil, fault.New(fault.Unavailable, "toolpost is shutting down").WithHint("run the script again")
	case len(r.busy) >= maxScripts:
		return nil, fault.New(fault.Limit, "%d scripts are running already", maxScripts).WithRetry(true).WithHint("wait for one to end")
	case r.busy == nil:
		r.busy = map[*run]bool{}
	}
	r.busy[started] = true
	return r.takeWarm(), nil
}

// release keeps the child of a script that ended well, unless one is warm already.
func (r *Runner) release(ended *run, reusable bool) {
	child := ended.child
	r.mu.Lock()
	delete(r.busy, ended)
	keep := reusable && !r.closed && r.warm == nil
	if keep {
		r.warm, r.expiry = child, time.AfterFunc(keepWarm, func() { r.expire(child) })
	}
	r.mu.Unlock()
	if !keep && child != nil {
		_ = child.Stop()
	}
}

func (r *Runner) expire(child *sandbox.Child) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.warm == child {
		_ = r.takeWarm().Stop()
	}
}

func (r *Runner) takeWarm() *sandbox.Child {
	child := r.warm
	if child != nil {
		r.warm = nil
		r.expiry.Stop()
	}
	return child
}
