package tracing

import (
	"net/url"
	"testing"
)

func FuzzEscapedPairsAreReadBack(f *testing.F) {
	f.Add("Basic YTpi==, %", "a=%zz,,=")
	f.Fuzz(func(t *testing.T, value, others string) {
		if got := pairs(others + ", name = " + url.PathEscape(value))["name"]; got != value {
			t.Fatalf("got %q", got)
		}
	})
}
