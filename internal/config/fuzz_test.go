package config

import (
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/rawjson"
)

func FuzzExpressionsAreFoundAsWritten(f *testing.F) {
	f.Add("a${B:-${env:C}}$${d}${cmd:echo {}}${")
	f.Fuzz(func(t *testing.T, text string) {
		evaluated := func(expression) string { return "evaluated" }
		if got, flaw := substitute(strings.ReplaceAll(text, "${", "$${"), evaluated); flaw != nil || got != text {
			t.Fatalf("escaped, it became %q, %v", got, flaw)
		}
		got, flaw := substitute(text, func(e expression) string { return e.written })
		if flaw != nil && flaw.hint == "" || !strings.Contains(text, "$${") && got != text {
			t.Fatalf("its expressions add up to %q, %v", got, flaw)
		}
	})
}

func FuzzATypedSettingIsJSON(f *testing.F) {
	for _, key := range []string{"args", "enabled", "auth", "auth.kind", "oauth.scope", "reconnect.maxAttempts", "env.A.b", "inheritEnv", "toolExposure.*"} {
		f.Add(key, ` ["a", 1`)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		if path, typed, err := typeValue(key, value); err == nil && (!rawjson.Valid(typed) || strings.Join(path, ".") != key) {
			t.Fatalf("got %s at %q", typed, path)
		}
	})
}
