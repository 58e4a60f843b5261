package home

import (
	"testing"

	"github.com/toolpost/toolpost/internal/environ"
)

func TestAHostThatPassesFewVariablesFindsTheShellsFolders(t *testing.T) {
	want := Dirs{`C:\Users\a\AppData\Roaming\toolpost`, `C:\Users\a\AppData\Local\toolpost`}
	for _, env := range []environ.Env{
		{"AppData": `C:\Users\a\AppData\Roaming`, "LocalAppData": `C:\Users\a\AppData\Local`},
		{"USERPROFILE": `C:\Users\a`},
	} {
		if got, err := Find(env); got != want || err != nil {
			t.Errorf("Find(%v) = %v, %v", env, got, err)
		}
	}
}
