// Package control is the API by which the CLI, the chat and the dashboard manage an engine.
//
// An [Op] is one operation, with typed input and output. Start with [NewServer],
// which handles them, and a [Client], which calls them on a server in this process
// or, as POST /v1/NAME on a socket, in another. Tools are not called here but over
// MCP, on a stream that [Client.Stream] opens.
package control

import (
	"context"
	"errors"
	"io"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Caller says on whose behalf an operation runs. The server's own environment and folder never count.
type Caller struct {
	Env  environ.Env `json:"env"`
	Dir  string      `json:"dir"`
	File string      `json:"file,omitzero"` // the one config file, from --config
	// ConfigDir is the caller's config folder. Callers with one state folder, and so one daemon, may differ in it.
	ConfigDir string       `json:"configDir,omitzero"`
	Session   string       `json:"session,omitzero"`
	Route     policy.Route `json:"route"` // Shell or Dashboard
	Agent     bool         `json:"agent,omitzero"`
	// Token and Servers confine the chat agent's operations, for a gateway that acts for a token.
	Token   string   `json:"token,omitzero"`
	Servers []string `json:"servers,omitzero"` // nil is all

	Unsaved
}

// Unsaved is for a caller that wants a server of its own. Only a server in the same process honours it.
type Unsaved struct {
	Adhoc  *config.Entry `json:"-"`
	Fresh  bool          `json:"-"`
	Stderr io.Writer     `json:"-"`
}

// Op names an operation that takes In and gives Out.
type Op[In, Out any] string

// None is the input or output of an operation that has none.
type None struct{}

// Named is the input of an operation on one server, tool or entry.
type Named struct {
	Name string `json:"name"`
}

// Call runs the operation. A failure is a *fault.Error.
func (op Op[In, Out]) Call(ctx context.Context, c *Client, in In) (out Out, err error) {
	raw, err := c.Do(ctx, string(op), rawjson.Encode(in))
	if err == nil {
		err = rawjson.Decode(raw, &out)
	}
	return out, err
}

// Handle makes a server answer the operation. Call it before the server is in use.
func (op Op[In, Out]) Handle(s *Server, handle func(context.Context, *Request, In) (Out, error)) {
	s.handlers[string(op)] = func(ctx context.Context, r *Request, raw rawjson.Value) (rawjson.Value, error) {
		var in In
		if err := rawjson.Decode(raw, &in); err != nil && len(raw) > 0 {
			if refusal, ok := errors.AsType[*fault.Error](err); ok {
				return nil, refusal
			}
			return nil, fault.New(fault.Usage, "the input of %s is wrong: %w", string(op), err)
		}
		out, err := handle(ctx, r, in)
		if err != nil {
			return nil, err
		}
		return rawjson.Encode(out), nil
	}
}

// InSession is [Op.Handle] for an operation on the caller's session.
func (op Op[In, Out]) InSession(s *Server, handle func(context.Context, *engine.Session, In) (Out, error)) {
	op.Handle(s, func(ctx context.Context, r *Request, in In) (out Out, err error) {
		session, err := r.Open()
		if err != nil {
			return out, err
		}
		defer session.Close()
		return handle(ctx, session, in)
	})
}

// envelope is the body of a request on a socket.
type envelope struct {
	Caller Caller        `json:"caller"`
	Input  rawjson.Value `json:"input,omitzero"`
}

// answer is the line that comes back.
type answer struct {
	Output rawjson.Value `json:"output,omitzero"`
	Error  *fault.Error  `json:"error,omitzero"`
}
