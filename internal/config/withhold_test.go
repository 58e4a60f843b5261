package config

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/secret"
)

func TestAWithheldEntryComesBackWhole(t *testing.T) {
	const hidden = "HIDDEN"
	value := rapid.StringMatching(hidden + `[a-z0-9]{4,8}`)
	rapid.Check(t, func(t *rapid.T) {
		draw := func() string { return value.Draw(t, "value") }
		entry := Entry{
			URL:     "https://me:" + draw() + "@example.com/?api_key=" + draw(),
			Env:     map[string]string{"LEVEL": draw(), "TOKEN": "${TOKEN:-" + draw() + "}", "DB": "postgres://me:" + draw() + "@${HOST}/db", "OPEN": "${OPEN}"},
			Headers: map[string]string{"Authorization": "Bearer " + draw(), "X-Team": draw()},
			OAuth:   OAuth{ClientID: "id", ClientSecret: draw()},
		}
		for _, flag := range rapid.SliceOfN(rapid.SampledFrom([]string{"--token ", "--api-key ", "--password=", "-e API_KEY="}), 0, 5).Draw(t, "flags") {
			entry.Args = append(entry.Args, strings.Fields(flag+draw())...)
		}
		shown := string(rawjson.Encode(entry.Withheld()))
		if strings.Contains(shown, hidden) || !strings.Contains(shown, "${OPEN}") {
			t.Fatalf("shown as %s", shown)
		}
		back, err := entry.Withheld().restore(entry)
		if got, want := string(rawjson.Encode(back)), string(rawjson.Encode(entry)); err != nil || got != want {
			t.Fatalf("came back as %s (%v), want %s", got, err, want)
		}
	})
}

func TestReplaceKeepsWithheldValues(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"db": {"command": "db", "args": ["--token", "first-token", "--api-key", "second-key"], "env": {"A": "kept", "B": "changed", "C": "dropped"}}`))
	written, _, err := Written(w.Source, "db", "")
	w.must(err)

	entry := written.Withheld()
	entry.Args = []string{"--verbose", "--api-key", secret.Mask}
	entry.Env["B"] = "new"
	delete(entry.Env, "C")
	w.edited(Replace(t.Context(), w.Source, "db", "", written.Withheld(), entry))
	w.equal(w.server("db").Args, []string{"--verbose", "--api-key", "second-key"})
	w.equal(w.server("db").Env, map[string]string{"A": "kept", "B": "new"})

	written, _, err = Written(w.Source, "db", "")
	w.must(err)
	entry = written.Withheld()
	entry.Env["RENAMED"] = secret.Mask
	w.fails(errorOf(Replace(t.Context(), w.Source, "db", "", written.Withheld(), entry)), fault.Usage, "env", "withheld")
}

func TestAWithheldCredentialCannotBeSentToAnotherHost(t *testing.T) {
	w := newWorld(t)
	w.user(servers(`"wiki": {"url": "https://a.example.com/?token=in-the-url"}`))
	shown, moved := Entry{URL: "https://a.example.com/?token=" + secret.Mask}, Entry{URL: "https://b.example.com/?token=" + secret.Mask}
	w.fails(errorOf(Replace(t.Context(), w.Source, "wiki", "", shown, moved)), fault.Usage, "url")
}
