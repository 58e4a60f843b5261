package jsonrpc

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
)

func TestMessagesPassByteForByte(t *testing.T) {
	for _, text := range []string{
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"m","params":{"z":1.0,"a":"\u00e9"}}`,
		`{"jsonrpc":"2.0","method":"m"}`,
		`{"jsonrpc":"2.0","id":"a","result":null}`,
		`{"jsonrpc":"2.0","id":null,"error":{"code":-1,"message":"m","data":{"z":1e400,"a":"\u00e9"}}}`,
	} {
		messages, err := Parse([]byte("\ufeff[" + text + ",\n" + text + "]"))
		if err != nil || len(messages) != 2 || string(messages[1].Bytes()) != text {
			t.Errorf("%s: got %v, %v", text, messages, err)
		}
	}
}

func TestLogLinesAreNotMessages(t *testing.T) {
	for _, text := range []string{"", "Listening…", "[INFO] ready", "[]", `{"id":1,"method":"GET"}`, `{"error":"oops"}`} {
		if _, err := Parse([]byte(text)); !errors.Is(err, ErrNotMessage) {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestABadMessageIsRefusedWithItsID(t *testing.T) {
	nest := func(depth int) string {
		return `,"result":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	for rest, refused := range map[string]bool{`,"result":NaN}`: true, `,"result":{"a":`: true, `}`: true, nest(MaxDepth + 1): true, nest(MaxDepth): false} {
		messages, err := Parse([]byte(`{"jsonrpc":"2.0","id":7` + rest))
		if err != nil || string(messages[0].ID) != "7" || (messages[0].Refused != nil) != refused {
			t.Errorf("%.30s: got %v, %v", rest, messages, err)
		}
	}
}

func TestAnOversizedMessageFailsItsOwnCall(t *testing.T) {
	filler := bytes.Repeat([]byte("x"), 1<<20)
	for head, tail := range map[string]string{`{"jsonrpc":"2.0","id":7,"result":"`: `"}`, `{"result":"`: `","jsonrpc":"2.0","id":7}`} {
		var b Buffer
		_, _ = b.Write([]byte(head))
		for range MaxMessage / len(filler) {
			_, _ = b.Write(filler)
		}
		_, _ = b.Write([]byte(tail))
		messages, _, err := b.Take()
		if err != nil || string(messages[0].ID) != "7" || !fault.Is(messages[0].Refused, fault.Limit) || buffered.Load() != 0 {
			t.Errorf("%s: got %v, %v, with %d bytes held", head, messages, err, buffered.Load())
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"m\",\"params\":{\n}}"))
	f.Add([]byte(`[{"id":"a","result":[1]},{"id":2,"error":{"code":1,"data":{"a":1,"a":2}}}]`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":1x,"error":"text"`))
	f.Fuzz(func(t *testing.T, data []byte) {
		messages, _ := Parse(data)
		for _, m := range messages {
			line := m.Bytes()
			if !json.Valid(line) || bytes.ContainsAny(line, "\r\n") {
				t.Fatalf("%q is sent on as %q", data, line)
			}
			if again, err := Parse(line); err != nil || !bytes.Equal(again[0].Bytes(), line) {
				t.Fatalf("%q does not read back: %v", line, err)
			}
			var members map[string]json.RawMessage
			if json.Unmarshal(data, &members) == nil && m.Refused == nil && (!bytes.Equal(m.Params, members["params"]) || !bytes.Equal(m.Result, members["result"])) {
				t.Fatalf("%q is read as %+v", data, m)
			}
		}
	})
}
