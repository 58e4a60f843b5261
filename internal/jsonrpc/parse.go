package jsonrpc

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// MaxDepth is how deeply a message may nest.
const MaxDepth = 1000

// ErrNotMessage means that the text is not JSON-RPC at all, such as a banner or a log line.
var ErrNotMessage = errors.New("not a JSON-RPC message")

// Parse reads one message, or the several of a batch. They point into data.
// A message that can be recognised but not accepted has Refused set, so that the
// call it belongs to fails and the connection goes on.
func Parse(data []byte) ([]*Message, error) {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if rawjson.Value(data).Kind() != '[' {
		m, err := parseOne(data)
		if err != nil {
			return nil, err
		}
		return []*Message{m}, nil
	}
	var batch []*Message
	for element := range rawjson.Elements(data) {
		if m, err := parseOne(element); err == nil {
			batch = append(batch, m)
		}
	}
	if batch == nil {
		return nil, ErrNotMessage
	}
	return batch, nil
}

func parseOne(data []byte) (*Message, error) {
	m, versioned := envelope(data)
	answers := m.Result != nil || m.Error != nil
	// A log line may well have a method or an id, but seldom an id and a result.
	recognised := versioned && (answers || m.Method != "" || m.ID != nil) || answers && m.ID != nil
	if !recognised {
		return nil, ErrNotMessage
	}
	switch depth, valid := inspect(data); {
	case depth > MaxDepth:
		return m.refuse(fault.New(fault.Limit, "the message nests deeper than the limit of %d levels", MaxDepth)), nil
	case !valid:
		return m.refuse(errors.New("the message is not valid JSON")), nil
	case m.Method == "" && !answers:
		return m.refuse(errors.New("the message has no method, result or error")), nil
	}
	return m, nil
}

func inspect(data []byte) (depth int, valid bool) {
	if len(data) <= 2*MaxDepth { // too short to be too deep
		return 0, rawjson.Valid(data)
	}
	return rawjson.Inspect(data)
}

func envelope(data []byte) (m *Message, versioned bool) {
	m = new(Message)
	for name, value := range rawjson.Members(data) {
		switch string(name) {
		case "jsonrpc":
			versioned = true
		case "id":
			if kind := value.Kind(); kind == '"' || kind == '0' {
				m.ID = value
			}
		case "method":
			m.Method = rawjson.Text(value)
		case "params":
			m.Params = value
		case "result":
			m.Result = value
		case "error":
			m.Error = parseError(value)
		}
	}
	return m, versioned
}

func parseError(value rawjson.Value) *Error {
	if rawjson.IsNull(value) {
		return nil
	}
	code, err := strconv.Atoi(string(rawjson.Get(value, "code")))
	if err != nil {
		return &Error{Code: CodeInternal, Message: string(value)}
	}
	return &Error{Code: code, Message: rawjson.Text(rawjson.Get(value, "message")), Data: rawjson.Get(value, "data")}
}

func (m *Message) refuse(reason error) *Message {
	refused := &Message{Method: m.Method, Refused: reason}
	if rawjson.Valid(m.ID) {
		refused.ID = bytes.Clone(m.ID)
	}
	return refused
}

// refuseEdges stands in for a message of which only the two ends were kept.
// SDKs write the id either before the payload or after it.
func refuseEdges(head, tail []byte, reason error) *Message {
	m, _ := envelope(head)
	if at := bytes.LastIndex(tail, []byte(`"id"`)); m.ID == nil && at >= 0 {
		if last := append([]byte("{"), tail[at:]...); rawjson.Valid(last) {
			end, _ := envelope(last)
			m.ID = end.ID
		}
	}
	return m.refuse(reason)
}
