package httpgate

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

// BenchmarkCall is a small call to a stdio server, on a connection that is kept open.
func BenchmarkCall(b *testing.B) {
	r := newRig(b)
	c := r.named("ada").session()
	c.call("a__echo", "{}").text()
	kept := &http.Transport{}
	defer kept.CloseIdleConnections()
	b.ReportAllocs()
	for b.Loop() {
		const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"a__echo","arguments":{"text":"hello"}}}`
		request, _ := http.NewRequestWithContext(b.Context(), http.MethodPost, r.origin+Path, strings.NewReader(call))
		request.Header = c.header
		response, err := kept.RoundTrip(request)
		r.must(err)
		_, _ = io.Copy(io.Discard, response.Body)
		if _ = response.Body.Close(); response.StatusCode != http.StatusOK {
			b.Fatal(response.Status)
		}
	}
}
