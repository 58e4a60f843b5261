package proc

import (
	"strings"
	"testing"
)

func TestATailNeverStartsInsideAWord(t *testing.T) {
	const token = "0123456789"
	for _, after := range []string{"\n", " ", `"`, "&"} {
		var last tail
		rest := strings.Repeat("x", tailSize-len(token)/2)
		last.add([]byte(token + after + rest))
		if got := last.String(); got != rest {
			t.Errorf("before %q it starts with %.10q", after, got)
		}
	}
}
