package model

import (
	"cmp"
	"context"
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
// be left out when there is only one.
func Resolve(ctx context.Context, name string, cfg *config.Config, secrets config.Secrets) (Target, error) {
	if name == "" {
		return Target{}, fault.New(fault.Config, "no model is chosen").
			WithHint(`pass --model PROVIDER/MODEL, or set "model" in the config`)
	}
	providerName, modelName, qualified := strings.Cut(name, "/")
	if usable := usableProviders(cfg.Providers, cfg.Source.Env); !qualified && len(usable) == 1 {
		providerName, modelName = usable[0], name
	}
	if modelName == "" {
		return Target{}, fault.New(fault.Config, "model %q does not name both a provider and a model", name).
			WithHint("write it as PROVIDER/MODEL, where PROVIDER is anthropic, openai or a name under \"providers\"")
	}
	key, err := cfg.ProviderKey(ctx, providerName, secrets)
	if err != nil {
		return Target{}, err
	}
	provider := cfg.Providers[providerName]
	at := slices.IndexFunc(vendors[:], func(v vendor) bool { return strings.EqualFold(v.api, cmp.Or(provider.API, providerName)) })
	if at < 0 {
		return Target{}, fault.New(fault.Config, "provider %q has no api", providerName).WithHint(`set its "api" to "anthropic" or "openai"`)
	}
	v := vendors[at]
	baseURL, err := cfg.Expand(ctx, provider.BaseURL, secrets)
	if err == nil && provider.BaseURL != "" && baseURL == "" { // the key was not meant for the vendor
		err = fault.New(fault.Config, "the baseUrl of provider %q is empty", providerName).WithHint("check the variables that it uses")
	}
	if providerName == v.api { // another provider's key was not meant for the variable's address
		baseURL = cmp.Or(baseURL, cfg.Source.Env.Get(v.urlVariable))
	}
	return Target{
		Provider: providerName, Name: modelName, API: v.api, APIKey: strings.TrimSpace(key),
		BaseURL: cmp.Or(baseURL, v.baseURL), Window: cmp.Or(provider.ContextTokens, v.window),
	}, err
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
