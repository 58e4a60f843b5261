package agent

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Caller says on whose behalf the agent acts.
type Caller struct {
	Source config.Source
	// Owner is the token that the caller came with. It sees only the conversations
	// that it started; the user, whose Owner is empty, sees all.
	Owner   string
	Servers []string // the only servers in reach; nil for all
}

func (c Caller) equal(other Caller) bool {
	return c.Owner == other.Owner && slices.Equal(c.Servers, other.Servers) &&
		c.Source.Dir == other.Source.Dir && c.Source.File == other.Source.File && maps.Equal(c.Source.Env, other.Source.Env)
}

// Opener opens the tools of a conversation. The Toolbox calls changed, which
// does not block, whenever its tools or servers may have changed.
type Opener func(ctx context.Context, caller Caller, conversation string, changed func()) (Toolbox, error)

// Toolbox is all that a run needs from outside. Its methods may overlap.
type Toolbox interface {
	// Model returns the model called name or, for "", the configured one.
	Model(ctx context.Context, name string) (*model.Model, error)
	// Summary describes the servers to a model. It alone may wait for them.
	Summary(ctx context.Context) string
	// Declarations returns the tools that a model is always shown, with their own schemas.
	Declarations() []model.Tool
	// Tools returns every server's tool that a model may call by name.
	Tools(ctx context.Context) []model.Tool
	// LineUp returns for each call the place that keeps it in order at its server. Each must be left.
	LineUp(calls []convo.ToolCall) []*engine.Place
	// Call runs a tool, once.
	Call(ctx context.Context, call Call) (Result, error)
	Close()
}

// Call is a request to run a tool.
type Call struct {
	Name      string
	Arguments rawjson.Value
	Validated bool // against the schema that the model was shown
	Place     *engine.Place
	Progress  func(text string)
	// Ask puts a question to a person. It is nil when there is none.
	Ask func(context.Context, convo.Question) (convo.Answer, error)
}

// Result is a tool's result, shaped for a model.
type Result struct {
	Text    string
	Images  []convo.Image
	IsError bool
	Found   []string // the tools that a search turned up
}

// laneTools keeps a lane's Toolbox open between runs, since servers hold state.
type laneTools struct {
	mu        sync.Mutex
	box       Toolbox // nil while closed
	caller    Caller
	stopWatch func()
}

// useTools calls use with a conversation's tools, opening them if need be.
func (a *Agent) useTools(ctx context.Context, caller Caller, ref convo.Ref, use func(Toolbox) error) error {
	l, err := a.hold(caller, ref.SessionID)
	if err != nil {
		return err
	}
	defer l.release()
	box, err := l.openTools(ctx, caller, false)
	if err != nil {
		return err
	}
	return use(box)
}

// openTools opens the tools for caller. Those of a caller with another
// environment are closed if replace is set, and else are returned.
func (l *lane) openTools(ctx context.Context, caller Caller, replace bool) (Toolbox, error) {
	if caller.Servers == nil { // the user, in a conversation that a token began
		caller.Servers = l.servers
	}
	t := &l.tools
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := context.Cause(l.agent.ctx); err != nil {
		return nil, err
	}
	if t.box != nil && (!replace || t.caller.equal(caller)) {
		return t.box, nil
	}
	changes := make(chan struct{}, 1)
	box, err := l.agent.open(ctx, caller, l.id, func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	})
	if err != nil {
		return nil, err
	}
	t.closeLocked() // only now, so that the conversation's handles and approvals pass to the new one
	known := toolNames(ctx, box)
	watchCtx, cancel := context.WithCancel(l.agent.ctx)
	var watching sync.WaitGroup
	watching.Go(func() { l.watch(watchCtx, box, known, changes) })
	l.emit(convo.Event{Type: convo.EventServers}) // another caller's may differ
	t.box, t.caller, t.stopWatch = box, caller, func() { cancel(); watching.Wait() }
	return box, nil
}

func (t *laneTools) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closeLocked()
}

func (t *laneTools) closeLocked() {
	if t.box != nil {
		t.stopWatch()
		t.box.Close()
		t.box = nil
	}
}

func (t *laneTools) isOpen() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.box != nil
}

// watch announces the tools that come and go, and other changes to the servers, until ctx ends.
func (l *lane) watch(ctx context.Context, box Toolbox, known map[string]bool, changes <-chan struct{}) {
	for {
		select {
		case <-changes:
		case <-ctx.Done():
			return
		}
		if now := toolNames(ctx, box); !maps.Equal(known, now) {
			l.emit(convo.Event{Type: convo.EventTools, Added: missingFrom(known, now), Removed: missingFrom(now, known)})
			known = now
		}
		l.emit(convo.Event{Type: convo.EventServers})
	}
}

func toolNames(ctx context.Context, box Toolbox) map[string]bool {
	names := map[string]bool{}
	for _, tool := range box.Tools(ctx) {
		names[tool.Name] = true
	}
	return names
}

func missingFrom(set, names map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool { return set[name] })
}
