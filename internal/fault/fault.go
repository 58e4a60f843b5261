// Package fault is the error that toolpost shows to people, models and programs.
//
// Start with [New]. An [Error] says what happened, what to do next, whether the
// call ran and whether trying again can help. Its [Code] decides the exit status.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Code names a kind of failure. The values are part of the JSON output.
type Code string

// The kinds of failure.
const (
	Failed          Code = "failed"       // a check or an operation of toolpost's own failed
	ServerError     Code = "server_error" // the server answered with a protocol error
	ScriptError     Code = "script_error"
	Usage           Code = "usage"
	InvalidArgs     Code = "invalid_arguments"
	NotFound        Code = "not_found"
	Config          Code = "config"
	Untrusted       Code = "untrusted"
	Limit           Code = "limit"
	Denied          Code = "denied"
	ApprovalPending Code = "approval_pending"
	Unavailable     Code = "unavailable"
	SignInRequired  Code = "sign_in_required"
	LoginCancelled  Code = "login_cancelled"
	ConnectionLost  Code = "connection_lost"
	Timeout         Code = "timeout"
	Cancelled       Code = "cancelled"
)

// Ran says whether the tool was run.
type Ran string

// The answers to "did it run?".
const (
	RanYes     Ran = "yes"
	RanNo      Ran = "no"
	RanUnknown Ran = "unknown"
)

// Error is a failure with a next step. Its methods return changed copies, so a
// stored Error can be handed to many callers.
type Error struct {
	Code      Code   `json:"code"`
	Message   string `json:"message"`
	Hint      string `json:"hint"`
	Retryable bool   `json:"retryable"`
	Ran       Ran    `json:"ran"`
	// ApprovalID names the inbox entry of a call that waits for a person.
	ApprovalID string `json:"approvalId,omitzero"`
	// SignInTo names the server at which a login would mend the failure.
	SignInTo string `json:"signInTo,omitzero"`

	cause error
}

// New formats an error as fmt.Errorf does, %w included. Ran and Retryable
// start at what is usual for the code.
func New(code Code, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	e := &Error{Code: code, Message: cause.Error(), Ran: RanNo, cause: cause}
	switch code {
	case ConnectionLost, Timeout, Cancelled, ServerError:
		e.Ran = RanUnknown
	case Unavailable, ApprovalPending:
		e.Retryable = true
	default:
	}
	return e
}

// From returns the Error in err's chain, with err's whole text, or makes one.
func From(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		wrapped := *e
		wrapped.Message = err.Error()
		return &wrapped
	}
	switch {
	case errors.Is(err, context.Canceled):
		return New(Cancelled, "%w", err)
	case errors.Is(err, context.DeadlineExceeded):
		return New(Timeout, "%w", err)
	default:
		return New(Failed, "%w", err)
	}
}

// Is reports whether err is an Error with the given code.
func Is(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.cause }

// WithHint adds the next step.
func (e *Error) WithHint(format string, args ...any) *Error {
	c := *e
	c.Hint = fmt.Sprintf(format, args...)
	return &c
}

// WithRan says whether the call ran.
func (e *Error) WithRan(ran Ran) *Error {
	c := *e
	c.Ran = ran
	return &c
}

// WithRetry says whether trying again can help.
func (e *Error) WithRetry(retryable bool) *Error {
	c := *e
	c.Retryable = retryable
	return &c
}

// ExitCode is the process exit status for the error.
func (e *Error) ExitCode() int {
	switch e.Code {
	case Usage, InvalidArgs, NotFound, Config, Untrusted:
		return 2
	case Denied, ApprovalPending:
		return 3
	case Unavailable:
		return 4
	case SignInRequired, LoginCancelled:
		return 5
	case ConnectionLost, Timeout, Cancelled:
		if e.Ran == RanNo {
			return 4
		}
		return 6
	case Limit:
		if e.Ran == RanNo {
			return 2
		}
	default:
	}
	return 1
}
