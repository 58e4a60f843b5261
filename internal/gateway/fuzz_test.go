package gateway_test

import (
	"bytes"
	"encoding/json"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/gateway"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/policy"
)

func FuzzWhateverAHostSendsTheAnswersAreMessages(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{"roots":{}}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
[{"jsonrpc":"2.0","id":"a","method":"tools/call","params":{"name":"a.b","arguments":{}}},{"jsonrpc":"2.0","id":2,"method":"resources/read","params":{"uri":"a://b"}}]
{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"a"}}
`))
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},"_meta":{` +
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}` + "\n"))
	dir := f.TempDir()
	e := engine.New(engine.Options{Dirs: home.Dirs{Config: dir, State: dir}})
	defer e.Close()
	f.Fuzz(func(t *testing.T, in []byte) {
		session, err := e.Open(engine.SessionOptions{Source: config.Source{Dir: dir, Data: []byte("{}")}, Route: policy.Host})
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		var out bytes.Buffer
		if err := gateway.Serve(t.Context(), session, bytes.NewReader(in), &out, gateway.Options{Linger: 100 * time.Millisecond}); err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(out.Bytes()) {
			if !json.Valid(line) || !bytes.HasPrefix(line, []byte(`{"jsonrpc":"2.0"`)) {
				t.Fatalf("it answered %q", line)
			}
		}
	})
}
