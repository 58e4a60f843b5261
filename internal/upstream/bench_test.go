package upstream

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/transport"
)

// instant answers each call from within Send, so that only the instance is measured.
type instant struct {
	transport.Conn
	to     transport.Receiver
	result rawjson.Value
}

func (c instant) Send(ctx context.Context, m *jsonrpc.Message, header http.Header) error {
	if m.Method != protocol.CallTool {
		return c.Conn.Send(ctx, m, header)
	}
	c.to.Receive(&jsonrpc.Message{ID: m.ID, Result: c.result}, nil)
	return nil
}

func BenchmarkDo(b *testing.B) {
	for _, size := range []struct {
		name  string
		bytes int
	}{{"small", 16}, {"1MiB", 1 << 20}} {
		request := toolCall(new(person), "blob", `{"bytes":`+string(rawjson.Int(int64(size.bytes)))+`}`)
		measure := func(b *testing.B, r *rig) {
			r.call("echo", "{}")
			b.ReportAllocs()
			for b.Loop() {
				if result, err := r.Do(b.Context(), request); err != nil || len(result) < size.bytes {
					b.Fatal(len(result), err)
				}
			}
		}
		for _, era := range []string{"legacy", "modern"} {
			b.Run(size.name+"/alone/"+era, func(b *testing.B) {
				server, result := fakemcp.New("--era", era), protocol.TextResult(strings.Repeat("z", size.bytes), false)
				measure(b, newRig(b, config.Stdio, func(_ context.Context, _ config.Transport, to transport.Receiver) (transport.Conn, error) {
					return instant{server.Dial(to), to, result}, nil
				}))
			})
		}
		b.Run(size.name+"/stdio", func(b *testing.B) { measure(b, child(b)) })
	}
}
