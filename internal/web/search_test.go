package web

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func (n *network) search(t *testing.T, settings config.WebSearch, callTool CallTool) (string, error) {
	n.options.Settings.Search = settings
	result, err := n.Search(t.Context(), rawjson.Value(`{"query":"a&b"}`), callTool)
	return protocol.ParseResult(result).Text(), err
}

func TestSearchBackends(t *testing.T) {
	for _, test := range []struct {
		settings             config.WebSearch
		request, key, answer string
	}{
		{config.WebSearch{Backend: "searxng", URL: "http://localhost:8080/sx/"}, "/sx/search?format=json&q=a%26b", "",
			`{"results":[{"title":"Go","url":"https://go.test/","content":"fast & top_*secret"}]}`},
		{config.WebSearch{Backend: "Brave", URL: "http://localhost/web", APIKey: "k"}, "/web?count=10&q=a%26b", "k",
			`{"web":{"results":[{"title":"Go","url":"https://go.test/","description":"<strong>fast</strong> &amp; top_*secret"}]}}`},
	} {
		n := newNetwork(t, func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI != test.request || r.Header.Get("X-Subscription-Token") != test.key {
				t.Errorf("%s with %v", r.RequestURI, r.Header)
			}
			serve("application/json", test.answer)(w, r)
		})
		for _, receipt := range []string{"(fresh", "(cached"} {
			text, err := n.search(t, test.settings, nil)
			if expect(t, text, receipt, "1. [Go](https://go.test/)\n   fast & [masked]"); err != nil || len(n.dialled) != 1 {
				t.Errorf("dialled %q, error %v", n.dials(), err)
			}
		}
	}
}

func TestSearchKeyNeverFollowsARedirect(t *testing.T) {
	n := newNetwork(t, http.RedirectHandler("http://other.test/", http.StatusFound).ServeHTTP)
	_, err := n.search(t, config.WebSearch{Backend: "brave", URL: "http://localhost", APIKey: "k"}, nil)
	if !fault.Is(err, fault.Unavailable) || n.dials() != "localhost:80" {
		t.Errorf("dialled %q, error %v", n.dials(), err)
	}
}

func TestSearchByTool(t *testing.T) {
	text, err := newNetwork(t, nil).search(t, config.WebSearch{Backend: "mcp", Tool: "finder.search"},
		func(_ context.Context, name string, args rawjson.Value) (rawjson.Value, error) {
			return protocol.TextResult(name+" got "+string(args)+" top_*secret"+strings.Repeat("x", 2*maxPartBytes), false), nil
		})
	if expect(t, text, "Source: finder.search", `finder.search got {"query":"a&b"} [masked]`, "was cut"); err != nil || len(text) > maxPartBytes+500 {
		t.Errorf("%d bytes, error %v", len(text), err)
	}
}

func TestMissingBackendSaysHowToSetOne(t *testing.T) {
	for _, settings := range []config.WebSearch{
		{}, {Backend: "bing"}, {Backend: "brave"}, {Backend: "mcp", Tool: "websearch"}, {Backend: "brave", APIKey: "k", URL: "http://far.test"},
	} {
		if _, err := newNetwork(t, nil).search(t, settings, nil); !fault.Is(err, fault.Config) || !strings.Contains(fault.From(err).Hint, "web.search") {
			t.Errorf("%+v: %v", settings, err)
		}
	}
}
