package engine_test

import (
	"context"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestTrailHasEachOutcomeAndACallInFlight(t *testing.T) {
	o := newOffice(t)
	o.declare("", "")
	s := o.open(policy.Shell)
	outcomes := func() (all []audit.Status) {
		for _, record := range o.records(audit.Query{}) {
			all = append(all, record.Outcome)
		}
		return all
	}
	ctx, cancel := context.WithCancel(t.Context())
	var calling sync.WaitGroup
	calling.Go(func() { _, _ = s.Call(ctx, engine.Call{Name: "fake.sleep", Arguments: rawjson.Value(`{"ms":600000}`)}) })
	o.journal.Await(t, "call sleep", 1)
	o.equal("in flight", outcomes(), "[unfinished]")
	cancel()
	calling.Wait()

	o.call(s, nil, "fake.echo", "{}")
	o.call(s, nil, "fake.fail", "{}")
	o.call(s, nil, "fake.raw", `{"error":{"code":-32000,"message":"no"}}`)
	o.call(s, nil, "fake.echo", `{"text":1}`)
	o.call(s, nil, "fake.crash", "{}")
	o.equal("afterwards", outcomes(), "[cancelled ok error failed failed unknown]")
}

func TestCallIsASpanWhoseContextReachesTheServer(t *testing.T) {
	const trace, parent = "0af7651916cd43dd8448eb211c80319c", "00f067aa0ba902b7"
	const traceparent = "00-" + trace + "-" + parent + "-01"
	received := make(chan *otlp.Span, 16)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var data otlp.TracesData
		if err := proto.Unmarshal(body, &data); err != nil {
			t.Error(err)
			return
		}
		for _, span := range data.ResourceSpans[0].ScopeSpans[0].Spans {
			received <- span
		}
	}))
	defer collector.Close()
	o := newOffice(t)
	o.declare("", "")
	seenByServer := func(s *engine.Session, name, arguments string) string {
		meta := rawjson.Value(`{"traceparent":"` + traceparent + `","tracestate":"vendor=1"}`)
		raw, err := s.Call(t.Context(), engine.Call{Name: name, Arguments: rawjson.Value(arguments), Meta: meta})
		o.must(err)
		seen := rawjson.Get(rawjson.Value(protocol.ParseResult(raw).Text()), "_meta")
		o.equal("tracestate", rawjson.Text(rawjson.Get(seen, "tracestate")), "vendor=1")
		return rawjson.Text(rawjson.Get(seen, "traceparent"))
	}
	o.equal("with traces off", seenByServer(o.open(policy.Host), "fake__params", "{}"), traceparent)

	o.source.Env = map[string]string{"HOME": o.source.Dir, "OTEL_EXPORTER_OTLP_ENDPOINT": collector.URL, "OTEL_EXPORTER_OTLP_TIMEOUT": "60000", "OTEL_BSP_SCHEDULE_DELAY": "1"}
	s := o.open(policy.Host)
	next := func(name, parent, errorType string) string {
		span := <-received
		attributes := map[string]string{}
		for _, pair := range span.Attributes {
			attributes[pair.Key] = pair.Value.GetStringValue()
		}
		o.equal("span", []string{span.Name, hex.EncodeToString(span.ParentSpanId), attributes["mcp.session.id"], attributes["error.type"]},
			[]string{"tools/call " + name, parent, s.Name(), errorType})
		return hex.EncodeToString(span.SpanId)
	}
	for name, arguments := range map[string]string{"fake__params": "{}", "call_tool": wrapped("fake__params", "{}")} {
		seen := seenByServer(s, name, arguments)
		o.equal("passed on by "+name, seen, "00-"+trace+"-"+next("params", parent, "")+"-01")
	}
	o.call(s, nil, "fake__fail", "{}")
	next("fail", "", "tool_error")
	o.call(s, nil, "fake__raw", `{"error":{"code":-32001,"message":"no"}}`)
	next("raw", "", "-32001")

	seenByServer(s, "run_code", scripted("return (await tools.fake__params()).content[0].text"))
	inner := <-received
	o.equal("parent of a script's call", hex.EncodeToString(inner.ParentSpanId), next("run_code", parent, ""))
}
