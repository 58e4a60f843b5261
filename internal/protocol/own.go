package protocol

import (
	"errors"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// What toolpost adds to MCP between its own processes.
const (
	// MetaOwnPrefix begins toolpost's keys of _meta, which are dropped from what a server sends.
	MetaOwnPrefix = "toolpost/"
	// MetaAsker names the server behind an elicitation, for a client that is not a host.
	MetaAsker = MetaOwnPrefix + "server"
	// MetaShell holds the [ShellOptions] of a call.
	MetaShell = MetaOwnPrefix + "shell"
	// MetaError holds a failure of toolpost's own, in a result or in the data of an error.
	MetaError = MetaOwnPrefix + "error"
	// OwnWarning is a notification to the shell, whose "text" its user should see although the call goes on.
	OwnWarning = MetaOwnPrefix + "warning"
)

// ShellOptions are the parts of a shell's call that need the tool's schema or the engine.
type ShellOptions struct {
	Pairs      []string `json:"pairs,omitzero"` // KEY=VALUE words, on top of the arguments
	TimeoutMs  int64    `json:"timeoutMs,omitzero"`
	NoValidate bool     `json:"noValidate,omitzero"`
}

// WrapFault returns a failure of toolpost's own as a JSON-RPC error.
func WrapFault(code int, failure *fault.Error) *jsonrpc.Error {
	message := failure.Message
	if failure.Hint != "" {
		message += " (" + failure.Hint + ")"
	}
	return &jsonrpc.Error{Code: code, Message: message, Data: new(rawjson.Object).Add(MetaError, rawjson.Encode(failure)).Value()}
}

// UnwrapFault undoes [WrapFault] on the other side. Any other error comes back as it is.
func UnwrapFault(err error) error {
	var failure fault.Error
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok && rawjson.Decode(rawjson.Get(rpc.Data, MetaError), &failure) == nil {
		return &failure
	}
	return err
}
