// Package jsonrpc frames JSON-RPC 2.0 messages and leaves their payloads as bytes.
//
// [Parse] reads a [Message]. [Reader] and [Writer] carry messages over a byte
// stream, one a line. [Calls] pairs responses with the requests that await them.
package jsonrpc

import (
	"fmt"
	"slices"

	"github.com/toolpost/toolpost/internal/rawjson"
)

// Error codes of JSON-RPC itself.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
)

// Message is a request, a notification or a response.
type Message struct {
	ID     rawjson.Value // nil in a notification
	Method string        // empty in a response
	Params rawjson.Value
	Result rawjson.Value
	Error  *Error
	// Refused is set, in place of any payload, on a message that arrived but is
	// malformed or past a limit. Its ID and Method are there when they could be found.
	Refused error
}

// Error is the error member of a response.
type Error struct {
	Code    int           `json:"code"`
	Message string        `json:"message"`
	Data    rawjson.Value `json:"data,omitzero"`
}

// Errorf makes an Error.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// MethodNotFound is the answer to a request that the receiver does not handle.
func MethodNotFound(method string) *Error {
	return Errorf(CodeMethodNotFound, "Method not found: %s", method)
}

func (e *Error) Error() string { return fmt.Sprintf("%s (code %d)", e.Message, e.Code) }

// IsRequest reports whether m expects a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsResponse reports whether m answers a request.
func (m *Message) IsResponse() bool { return m.Method == "" }

// Split appends the envelope up to the payload to head, and returns the payload
// on one line. The message is head, payload and a closing brace; a large payload
// can thus be written without being copied.
func (m *Message) Split(head []byte) (_, payload []byte) {
	head = append(head, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		head = append(append(head, `,"id":`...), m.ID...)
	} else if m.IsResponse() {
		head = append(head, `,"id":null`...)
	}
	switch {
	case !m.IsResponse():
		head = rawjson.AppendString(append(head, `,"method":`...), m.Method)
		if len(m.Params) == 0 {
			return head, nil
		}
		return append(head, `,"params":`...), rawjson.OneLine(m.Params)
	case m.Error != nil:
		return append(head, `,"error":`...), rawjson.Encode(m.Error)
	case len(m.Result) == 0:
		return append(head, `,"result":{}`...), nil
	default:
		return append(head, `,"result":`...), rawjson.OneLine(m.Result)
	}
}

// Bytes returns the message as one line, without a line end.
func (m *Message) Bytes() []byte {
	head, payload := m.Split(make([]byte, 0, 96))
	return slices.Concat(head, payload, []byte("}"))
}
