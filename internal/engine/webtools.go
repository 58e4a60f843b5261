package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/web"
)

func fetchPage(ctx context.Context, p *passage) (rawjson.Value, error) {
	client, err := p.webClient(ctx)
	if err != nil {
		return nil, err
	}
	return client.Fetch(ctx, p.Arguments, func(ctx context.Context, host string) error {
		if p.decide(false).Verdict == policy.Run {
			return nil
		}
		return p.askAbout(ctx, host)
	})
}

func searchWeb(ctx context.Context, p *passage) (rawjson.Value, error) {
	client, err := p.webClient(ctx)
	if err != nil {
		return nil, err
	}
	return client.Search(ctx, p.Arguments, func(ctx context.Context, name string, args rawjson.Value) (rawjson.Value, error) {
		if p.session.builtinNamed(name) != nil {
			return nil, fault.New(fault.Config, "web.search.tool is %q, which is not a server's tool", name).WithHint("name it as server.tool")
		}
		_, raw, err := p.session.pass(ctx, Call{Name: name, Arguments: args, Caller: p.Caller}, p.route)
		return raw, err
	})
}

// webClient returns the client that holds the session's recent pages.
func (p *passage) webClient(ctx context.Context) (*web.Client, error) {
	e, o, cfg := p.session.engine, p.session.owner, p.settings.config
	settings := cfg.Web
	if p.tool == web.SearchTool { // fetching must not depend on the search backend's key
		var err error
		for _, field := range []*string{&settings.Search.URL, &settings.Search.APIKey} {
			if *field, err = cfg.Expand(ctx, *field, e.Secrets.Get); err != nil {
				return nil, err
			}
		}
		e.Redactor.Add(settings.Search.APIKey)
		e.Redactor.AddURL(settings.Search.URL)
	}
	var proxies []string
	for _, variable := range cfg.Source.Env.List() {
		if name, _, _ := strings.Cut(strings.ToUpper(variable), "="); strings.HasSuffix(name, "_PROXY") || strings.HasPrefix(name, "SSL_CERT_") {
			proxies = append(proxies, variable)
		}
	}
	key := digest(fmt.Appendf(rawjson.Encode(settings), "%q", proxies))
	client, _ := o.webClients.LoadOrStore(key, web.New(web.Options{Settings: settings, Env: cfg.Source.Env, Redact: e.Redactor.String}))
	return client.(*web.Client), nil
}
