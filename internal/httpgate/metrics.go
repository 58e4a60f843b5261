package httpgate

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/version"
)

// outcome is how a request ended.
type outcome int

const (
	succeeded outcome = iota
	failed
	cancelled
)

var outcomeNames = [...]string{"result", "error", "cancelled"}

// methodNames are the values of the label method. A client's own words never become a label.
var methodNames = [...]string{
	"other", protocol.CallTool, protocol.ListTools, protocol.Initialize, protocol.Discover, protocol.Ping, protocol.Listen,
	protocol.ListResources, protocol.ListTemplates, protocol.ReadResource, protocol.Subscribe, protocol.Unsubscribe,
	protocol.ListPrompts, protocol.GetPrompt, protocol.Complete, protocol.SetLogLevel,
}

// bucketBounds are in seconds.
var bucketBounds = [...]float64{0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120}

// metrics names no token, server or tool, so that any token may read them.
type metrics struct {
	requests [len(methodNames)][len(outcomeNames)]atomic.Int64
	refusals [len(reasonNames)]atomic.Int64
	calls    [len(bucketBounds) + 1]atomic.Int64
	callTime atomic.Int64
}

func (m *metrics) refused(why reason) { m.refusals[why].Add(1) }

func (m *metrics) answered(method string, how outcome, took time.Duration) {
	m.requests[max(0, slices.Index(methodNames[:], method))][how].Add(1)
	if method == protocol.CallTool {
		bucket, _ := slices.BinarySearch(bucketBounds[:], took.Seconds())
		m.calls[bucket].Add(1)
		m.callTime.Add(int64(took))
	}
}

// writeMetrics answers in Prometheus's text format.
func (s *Server) writeMetrics(w http.ResponseWriter) {
	var text bytes.Buffer
	var name string
	family := func(metric, kind, help string) {
		name = "toolpost_" + metric
		fmt.Fprintf(&text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
	}
	sample := func(format string, args ...any) { fmt.Fprintf(&text, name+format+"\n", args...) }
	m := &s.metrics

	family("build_info", "gauge", "The version of the gateway.")
	sample("{version=%q} 1", version.Number)
	family("requests_total", "counter", "MCP requests that have ended.")
	for method := range methodNames {
		for how := range outcomeNames {
			if n := m.requests[method][how].Load(); n > 0 || methodNames[method] == protocol.CallTool {
				sample("{method=%q,outcome=%q} %d", methodNames[method], outcomeNames[how], n)
			}
		}
	}
	family("refusals_total", "counter", "HTTP requests that were refused before anything ran.")
	for why := range reasonNames {
		sample("{reason=%q} %d", reasonNames[why], m.refusals[why].Load())
	}

	family("call_duration_seconds", "histogram", "The time from a tools/call to its answer.")
	var calls int64
	for i, bound := range bucketBounds {
		calls += m.calls[i].Load()
		sample(`_bucket{le="%g"} %d`, bound, calls)
	}
	calls += m.calls[len(bucketBounds)].Load()
	sample(`_bucket{le="+Inf"} %d`, calls)
	sample("_sum %g", time.Duration(m.callTime.Load()).Seconds())
	sample("_count %d", calls)

	var inFlight, sessions int64
	for t := range s.allTenants {
		inFlight, sessions = inFlight+t.requests.Load(), sessions+t.sessions()
	}
	family("requests_in_flight", "gauge", "MCP requests that are being worked on, subscriptions included.")
	sample(" %d", inFlight)
	family("sessions", "gauge", "Open MCP sessions of the legacy era.")
	sample(" %d", sessions)

	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = text.WriteTo(w)
}
