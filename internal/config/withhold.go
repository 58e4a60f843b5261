package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/secret"
)

// Withheld returns the entry with [secret.Mask] for each literal value of a variable
// or header, and for the credentials in its other keys. Expressions stay readable.
func (e Entry) Withheld() Entry {
	e, _ = e.WithoutCredentials(secret.Mask) // which copies the maps
	mask := func(string) string { return secret.Mask }
	for _, values := range []map[string]string{e.Env, e.Headers} {
		for name, value := range values {
			values[name] = concealNamed("secret", value, mask)
		}
	}
	return e
}

// restore gives e the values of old wherever it has them as [Entry.Withheld] showed them.
func (e Entry) restore(old Entry) (Entry, error) {
	shown := old.Withheld()
	if e.URL == shown.URL {
		e.URL = old.URL
	}
	if e.OAuth.ClientSecret == shown.OAuth.ClientSecret {
		e.OAuth.ClientSecret = old.OAuth.ClientSecret
	}
	e.Env = restoreValues(e.Env, shown.Env, old.Env)
	e.Headers = restoreValues(e.Headers, shown.Headers, old.Headers)
	e.Args = restoreArguments(e.Args, shown.Args, old.Args)
	for key, value := range rawjson.Members(rawjson.Encode(e)) {
		if secret.HasMask(value) {
			return e, fault.New(fault.Usage, "a withheld value in %s was changed or moved", key).WithHint("leave it as it was shown, or type the whole value")
		}
	}
	return e, nil
}

func restoreValues(given, shown, old map[string]string) map[string]string {
	restored := maps.Clone(given)
	for name, value := range shown {
		if given[name] == value && value != old[name] {
			restored[name] = old[name]
		}
	}
	return restored
}

// restoreArguments lets arguments move. A bare mask is known by the flag before it.
func restoreArguments(given, shown, old []string) []string {
	key := func(args []string, i int) string {
		if i > 0 && strings.HasSuffix(args[i], secret.Mask) && !strings.ContainsAny(args[i], "=:") {
			return args[i-1] + "\x00" + args[i]
		}
		return args[i]
	}
	withheld := map[string][]string{}
	for i := range shown {
		if shown[i] != old[i] {
			withheld[key(shown, i)] = append(withheld[key(shown, i)], old[i])
		}
	}
	restored := slices.Clone(given)
	for i := range given {
		if values := withheld[key(given, i)]; len(values) > 0 {
			restored[i], withheld[key(given, i)] = values[0], values[1:]
		}
	}
	return restored
}
