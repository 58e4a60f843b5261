package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fault"
)

const (
	anthropicAPI = "anthropic"
	openAIAPI    = "openai"
)

// vendor holds the defaults of an API, which also make a provider of its name.
type vendor struct {
	api, baseURL, urlVariable, keyVariable string
	window                                 int
}

var vendors = [...]vendor{
	{anthropicAPI, "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", 200_000},
	{openAIAPI, "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", 128_000},
}

// Target says which model to ask, and where.
type Target struct {
	Provider, Name string
	API, BaseURL   string
	APIKey         string
	Window         int // in tokens
}

func (t Target) String() string { return t.Provider + "/" + t.Name }

// Resolve finds the model called name, which is provider/model. The provider may
// be left out when there is only one. expand evaluates the settings' expressions.
func Resolve(name string, configured map[string]config.Provider, env environ.Env, expand func(string) (string, error)) (Target, error) {
	if name == "" {
		return Target{}, fault.New(fault.Config, "no model is chosen").
			WithHint(`pass --model PROVIDER/MODEL, or set "model" in the config`)
	}
	providerName, modelName, qualified := strings.Cut(name, "/")
	if usable := usableProviders(configured, env); !qualified && len(usable) == 1 {
		providerName, modelName = usable[0], name
	}
	if modelName == "" {
		return Target{}, fault.New(fault.Config, "model %q does not name both a provider and a model", name).
			WithHint("write it as PROVIDER/MODEL, where PROVIDER is anthropic, openai or a name under \"providers\"")
	}
	provider := configured[providerName]
	at := slices.IndexFunc(vendors[:], func(v vendor) bool { return strings.EqualFold(v.api, cmp.Or(provider.API, providerName)) })
	if at < 0 {
		return Target{}, fault.New(fault.Config, "there is no provider %q with an api of anthropic or openai", providerName).
			WithHint(`add it to "providers" in the config, such as {%q: {"api": "openai", "baseUrl": "http://localhost:11434/v1"}}`, providerName)
	}
	return vendors[at].complete(Target{Provider: providerName, Name: modelName}, provider, env, expand)
}

func (v vendor) complete(t Target, provider config.Provider, env environ.Env, expand func(string) (string, error)) (_ Target, err error) {
	t.API, t.Window = v.api, cmp.Or(provider.ContextTokens, v.window)
	if t.BaseURL, err = expand(provider.BaseURL); err != nil {
		return t, err
	}
	if t.APIKey, err = expand(provider.APIKey); err != nil || provider.BaseURL != "" {
		return t, err // the vendor's key never goes to an address from the config unasked
	}
	t.BaseURL = cmp.Or(env.Get(v.urlVariable), v.baseURL)
	t.APIKey = cmp.Or(t.APIKey, strings.TrimSpace(env.Get(v.keyVariable)))
	if t.APIKey == "" && t.BaseURL == v.baseURL {
		return t, fault.New(fault.Config, "provider %q has no API key", t.Provider).
			WithHint("set %s, or the provider's apiKey in the config", v.keyVariable)
	}
	return t, nil
}

func usableProviders(configured map[string]config.Provider, env environ.Env) []string {
	names := slices.Collect(maps.Keys(configured))
	for _, v := range vendors {
		if env.Get(v.keyVariable) != "" && !slices.Contains(names, v.api) {
			names = append(names, v.api)
		}
	}
	return names
}
