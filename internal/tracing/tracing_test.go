package tracing

import (
	"encoding/hex"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlptrace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

const parent = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"

// receive decodes with OpenTelemetry's own generated code. TracesData is declared
// to have the wire form of an export request, and does not link gRPC.
func receive(t *testing.T, env environ.Env) (*Tracer, <-chan *otlptrace.ResourceSpans) {
	batches := make(chan *otlptrace.ResourceSpans, 16)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var data otlptrace.TracesData
		if err := proto.Unmarshal(body, &data); err != nil {
			t.Error(err)
			return
		}
		if r.URL.Path != "/v1/traces" || r.Header.Get("Content-Type") != "application/x-protobuf" || r.Header.Get("Authorization") != "Basic a+b=" {
			t.Errorf("%s with %v", r.URL, r.Header)
		}
		batches <- data.ResourceSpans[0]
	}))
	t.Cleanup(server.Close)
	env["OTEL_EXPORTER_OTLP_ENDPOINT"], env["OTEL_EXPORTER_OTLP_HEADERS"] = server.URL+"/", "x=1, Authorization=Basic%20a+b="
	return New(env), batches
}

func attributes(list []*common.KeyValue) map[string]string {
	values := map[string]string{}
	for _, pair := range list {
		values[pair.Key] = pair.Value.GetStringValue()
	}
	return values
}

func TestSpansDecodeAndFollowTheConventions(t *testing.T) {
	tracer, batches := receive(t, environ.Env{"OTEL_RESOURCE_ATTRIBUTES": "team=a%2Cb", "OTEL_BSP_SCHEDULE_DELAY": "600000"})
	child := tracer.Start(Call{"db", "drop", "s1", "stdio", "2025-11-25"}, parent, "vendor=1")
	child.End(ToolError)
	tracer.Start(Call{Tool: "bad\xff"}, "nonsense", "vendor=1").End("")
	if err := tracer.Close(); err != nil {
		t.Fatal(err)
	}
	batch := <-batches
	if got := attributes(batch.Resource.Attributes); got["service.name"] != "toolpost" || got["team"] != "a,b" {
		t.Errorf("resource: %v", got)
	}
	span, root := batch.ScopeSpans[0].Spans[0], batch.ScopeSpans[0].Spans[1]
	if span.Name != "tools/call drop" || span.Kind != otlptrace.Span_SPAN_KIND_CLIENT || span.Status.Code != otlptrace.Status_STATUS_CODE_ERROR ||
		hex.EncodeToString(span.ParentSpanId) != "00f067aa0ba902b7" || hex.EncodeToString(span.TraceId) != parent[3:35] || span.TraceState != "vendor=1" ||
		span.StartTimeUnixNano != uint64(child.start.UnixNano()) || span.EndTimeUnixNano < span.StartTimeUnixNano {
		t.Errorf("span: %v", span)
	}
	if want := parent[:36] + hex.EncodeToString(span.SpanId) + "-01"; child.Traceparent() != want {
		t.Errorf("passed on %s, want %s", child.Traceparent(), want)
	}
	if got := attributes(span.Attributes); !maps.Equal(got, map[string]string{
		"mcp.method.name": "tools/call", "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "drop", "mcp.protocol.version": "2025-11-25",
		"mcp.session.id": "s1", "network.transport": "pipe", "toolpost.server": "db", "error.type": "tool_error",
	}) {
		t.Errorf("attributes: %v", got)
	}
	if root.ParentSpanId != nil || root.TraceState != "" || root.Status != nil || len(root.TraceId) != 16 {
		t.Errorf("root: %v", root)
	}
}

func TestSampledSpansAloneAreSentWithoutAFlush(t *testing.T) {
	tracer, batches := receive(t, environ.Env{"OTEL_BSP_SCHEDULE_DELAY": "1"})
	defer tracer.Close()
	tracer.Start(Call{Tool: "skipped"}, parent[:53]+"00", "").End("")
	tracer.Start(Call{Tool: "kept"}, "", "").End("")
	if spans := (<-batches).ScopeSpans[0].Spans; len(spans) != 1 || spans[0].Name != "tools/call kept" {
		t.Errorf("sent %v", spans)
	}
}

func TestSamplers(t *testing.T) {
	for _, test := range []struct{ name, arg, parent, flags string }{
		{"always_on", "", parent[:53] + "00", "01"}, {"always_off", "", parent, "00"},
		{"parentbased_always_off", "", parent, "01"}, {"parentbased_always_off", "", "", "00"},
		{"traceidratio", "0.5", parent, "00"}, {"traceidratio", "0.6", parent, "01"}, // the id lies at 0.517
	} {
		tracer := New(environ.Env{"OTEL_TRACES_EXPORTER": "otlp", "OTEL_TRACES_SAMPLER": test.name, "OTEL_TRACES_SAMPLER_ARG": test.arg})
		if got := tracer.Start(Call{}, test.parent, "").Traceparent(); !strings.HasSuffix(got, test.flags) {
			t.Errorf("%+v: %s", test, got)
		}
	}
}

func TestStuckCollectorNeitherBlocksCallsNorGrowsTheQueue(t *testing.T) {
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		<-release
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	tracer := New(environ.Env{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT": server.URL})
	for range 3 * maxQueue {
		tracer.Start(Call{}, "", "").End("")
	}
	tracer.exporter.mu.Lock()
	queued := len(tracer.exporter.queue)
	tracer.exporter.mu.Unlock()
	close(release)
	if err := tracer.Flush(t.Context()); queued > maxQueue || err == nil || !strings.Contains(err.Error(), "503") {
		t.Errorf("queued %d; flush: %v", queued, err)
	}
}

func TestOffCostsNothing(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT"
	for _, test := range []struct {
		env     environ.Env
		mistake bool
	}{
		{environ.Env{}, false},
		{environ.Env{endpoint: "http://collector.test", "OTEL_SDK_DISABLED": "TRUE"}, false},
		{environ.Env{endpoint: "http://collector.test", "OTEL_TRACES_EXPORTER": "none"}, false},
		{environ.Env{endpoint: "http://collector.test", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}, true},
		{environ.Env{endpoint: "collector.test:4318"}, true},
	} {
		if New(test.env) != nil || fault.Is(Check(test.env), fault.Config) != test.mistake {
			t.Errorf("%v: on, or %v", test.env, Check(test.env))
		}
	}
	var off *Tracer
	if allocations := testing.AllocsPerRun(10, func() {
		span := off.Start(Call{}, parent, "")
		span.End(span.Traceparent())
	}); allocations != 0 || off.Close() != nil {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzTraceparent(f *testing.F) {
	for _, seed := range []string{parent, strings.ToUpper(parent), parent + "-x", "01" + parent[2:] + "-x", "00-" + strings.Repeat("0", 32) + parent[35:]} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if context, ok := parseTraceparent(header); ok {
			if again := (&Span{context: context}).Traceparent(); again[2:53] != header[2:53] || context.trace == [16]byte{} {
				t.Errorf("%q read as %q", header, again)
			}
		}
	})
}
