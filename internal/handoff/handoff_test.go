package handoff

import (
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

func FuzzRequest(f *testing.F) {
	f.Add(Request{Dir: "/w", Args: []string{"call", "", "a=\x00"}, Env: []string{"A=1"}, Terminals: [3]bool{true, false, true}}.Encode())
	f.Add([]byte("a\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		request, ok := DecodeRequest(data)
		if again, okAgain := DecodeRequest(request.Encode()); ok && (!okAgain || !reflect.DeepEqual(again, request)) {
			t.Fatalf("%+v came back as %+v", request, again)
		}
	})
}

func TestItInitialisesBeforePackageOS(t *testing.T) {
	imports, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil || strings.Contains(string(imports), "\nos\n") || strings.Contains(string(imports), "\ntime\n") {
		t.Fatalf("%v; it depends on:\n%s", err, imports)
	}
}
