//go:build unix

package keeper

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
)

func FuzzCommandSurvivesThePipe(f *testing.F) {
	f.Add("/bin/sh", "sh,-c,,\x00", "A=1,B=é")
	f.Fuzz(func(t *testing.T, path, argv, env string) {
		sent := Command{Path: path, Argv: strings.Split(argv, ","), Env: strings.Split(env, ",")}
		pipe := bytes.NewBuffer(sent.Encode())
		if got := decodeCommand(pipe.Next); !reflect.DeepEqual(got, sent) || pipe.Len() > 0 {
			t.Fatalf("%q became %q", sent, got)
		}
	})
}
