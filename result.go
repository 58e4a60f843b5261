package toolpost

import (
	"encoding/json"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// Result is what a tool returned.
type Result struct {
	// Raw is the MCP result as the server sent it, with known credentials masked.
	Raw json.RawMessage
}

// IsError reports whether the tool ran and reported an error.
func (r Result) IsError() bool { return protocol.IsError(rawjson.Value(r.Raw)) }

// Text returns the result's texts, joined by newlines.
func (r Result) Text() string { return protocol.ParseResult(rawjson.Value(r.Raw)).Text() }

// Structured returns the result's structuredContent, or nil.
func (r Result) Structured() json.RawMessage {
	return json.RawMessage(rawjson.Get(rawjson.Value(r.Raw), "structuredContent"))
}

// Error is a failure of toolpost's own. Its fields are Code, Message, Hint (the
// next step), Retryable, Ran and, for [ApprovalPending], ApprovalID.
type Error = fault.Error

// Code names a kind of [Error].
type Code = fault.Code

// The codes that a [Client] gives.
const (
	BadConfig       = fault.Config
	Untrusted       = fault.Untrusted
	NotFound        = fault.NotFound
	InvalidArgs     = fault.InvalidArgs
	Denied          = fault.Denied
	ApprovalPending = fault.ApprovalPending
	Unavailable     = fault.Unavailable
	SignInRequired  = fault.SignInRequired
	ServerError     = fault.ServerError
	ConnectionLost  = fault.ConnectionLost
	Timeout         = fault.Timeout
	Cancelled       = fault.Cancelled
	Limit           = fault.Limit
)

// The values of an [Error]'s Ran. A call that may have run is never sent again.
const (
	RanYes     = fault.RanYes
	RanNo      = fault.RanNo
	RanUnknown = fault.RanUnknown
)
