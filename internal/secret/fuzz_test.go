package secret

import (
	"testing"

	"github.com/toolpost/toolpost/internal/fault"
)

func FuzzForgedStoreNeverOpens(f *testing.F) {
	f.Add([]byte(`{"version":1,"key":"file","records":["a"],"sealed":"AAAA"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := new(Store).parse(data)
		if err != nil {
			if fault.From(err).Hint == "" {
				t.Fatalf("no hint: %v", err)
			}
		} else if _, err := file.open(make([]byte, 32)); err == nil {
			t.Fatal("it opened")
		}
	})
}
