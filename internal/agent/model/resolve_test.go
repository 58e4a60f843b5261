package model

import (
	"fmt"
	"testing"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestResolve(t *testing.T) {
	local := `"local": {"api": "openai", "baseUrl": "http://localhost:11434/v1"}`
	for _, test := range []struct {
		why, name string
		providers string
		env       environ.Env
		want      string // "" for a config error
	}{
		{"a key is enough", "anthropic/m", "", environ.Env{"ANTHROPIC_API_KEY": "k"}, "anthropic/m https://api.anthropic.com k"},
		{"the only provider is implied", "m", "", environ.Env{"OPENAI_API_KEY": "k"}, "openai/m https://api.openai.com/v1 k"},
		{"the vendor's key stays away from other addresses", "local/org/m", local, environ.Env{"OPENAI_API_KEY": "k"}, "local/org/m http://localhost:11434/v1 "},
		{"the variable moves the vendor's provider", "openai/m", "", environ.Env{"OPENAI_API_KEY": "k", "OPENAI_BASE_URL": "https://proxy.test"}, "openai/m https://proxy.test k"},
		{"the variable draws no other provider's key", "work/m", `"work": {"api": "openai", "apiKey": "w"}`, environ.Env{"OPENAI_BASE_URL": "https://proxy.test"}, "work/m https://api.openai.com/v1 w"},
		{"two providers", "m", local, environ.Env{"OPENAI_API_KEY": "k"}, ""},
		{"no key", "openai/m", "", nil, ""},
		{"unknown provider", "other/m", local, nil, ""},
		{"no model", "", local, nil, ""},
	} {
		cfg, err := config.Load(config.Source{Env: test.env, Dir: t.TempDir(), Data: []byte(`{"providers": {` + test.providers + `}}`)})
		if err != nil {
			t.Fatal(err)
		}
		target, err := Resolve(t.Context(), test.name, cfg, nil)
		got := fmt.Sprint(target, " ", target.BaseURL, " ", target.APIKey)
		if test.want == "" && !fault.Is(err, fault.Config) || test.want != "" && (err != nil || got != test.want) {
			t.Errorf("%s: got %q, %v; want %q", test.why, got, err, test.want)
		}
	}
}

func FuzzArgumentsAreAlwaysAnObject(f *testing.F) {
	for _, seed := range []string{"", "null", `{"a":1}`, `{"a":`, "[1]", "{\"a\":\"\xff\"}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, arguments string) {
		if call := newCall("id", "name", arguments); !rawjson.Valid(call.Arguments) || call.Arguments.Kind() != '{' {
			t.Errorf("%q became %s", arguments, call.Arguments)
		}
	})
}
