//nolint:staticcheck // roots, sampling and logging are deprecated, and servers still use them
package gateway_test

import (
	"context"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func (h *host) resourceURIs() string {
	h.rig.Helper()
	listed, err := h.ListResources(h.rig.Context(), nil)
	h.rig.must(err)
	return joined(listed.Resources, func(item *mcp.Resource) string { return item.URI })
}

func (h *host) templates() string {
	h.rig.Helper()
	listed, err := h.ListResourceTemplates(h.rig.Context(), nil)
	h.rig.must(err)
	return joined(listed.ResourceTemplates, func(item *mcp.ResourceTemplate) string { return item.URITemplate })
}

func (h *host) promptNames() string {
	h.rig.Helper()
	listed, err := h.ListPrompts(h.rig.Context(), nil)
	h.rig.must(err)
	return joined(listed.Prompts, func(item *mcp.Prompt) string { return item.Name })
}

// read returns a resource's URI and text, or the failure.
func (h *host) read(uri string) string {
	read, err := h.ReadResource(h.rig.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return "failed: " + err.Error()
	}
	return read.Contents[0].URI + " " + read.Contents[0].Text
}

func (h *host) prompt(name string) string {
	h.rig.Helper()
	prompt, err := h.GetPrompt(h.rig.Context(), &mcp.GetPromptParams{Name: name, Arguments: map[string]string{"name": "Bo"}})
	h.rig.must(err)
	return prompt.Messages[0].Content.(*mcp.TextContent).Text
}

func (h *host) complete(ref mcp.CompleteReference) string {
	h.rig.Helper()
	completed, err := h.Complete(h.rig.Context(), &mcp.CompleteParams{Ref: &ref, Argument: mcp.CompleteParamsArgument{Name: "name", Value: "B"}})
	h.rig.must(err)
	return joined(completed.Completion.Values, func(value string) string { return value })
}

func (h *host) subscribe(uri string) {
	h.rig.Helper()
	h.rig.must(h.Subscribe(h.rig.Context(), &mcp.SubscribeParams{URI: uri}))
	h.listening(`"resourceSubscriptions":["` + uri)
}

func TestResourcesPromptsAndCompletion(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", "", "--page", "1")
		h := r.connect("ada")
		r.equal("resources", h.resourceURIs(), "fake://text fake://blob")
		r.equal("templates", h.templates(), "fake://notes/{id}")
		r.equal("text", h.read("fake://text"), "fake://text hello")
		r.equal("by template", h.read("fake://notes/7"), "fake://notes/7 note 7")
		h.read("fake://blob")
		r.contains(h.received(), `"blob":"AAECAw=="`)
		r.contains(h.read("fake://nothing"), "Resource not found")
		if r.hostEra == protocol.Modern || r.serverEra == protocol.Modern { // there it is any invalid parameter
			r.contains(h.received(), `"code":-32602`)
		} else {
			r.contains(h.received(), `"code":-32002`)
		}

		r.equal("prompts", h.promptNames(), "a__greet")
		r.equal("prompt", h.prompt("a__greet"), "Hello, Bo")
		r.equal("a prompt's completion", h.complete(mcp.CompleteReference{Type: "ref/prompt", Name: "a__greet"}), "B-completed")
		r.equal("a template's", h.complete(mcp.CompleteReference{Type: "ref/resource", URI: "fake://notes/{id}"}), "B-completed")
		r.contains(r.journal.Lines(protocol.Complete)[0], `"name":"greet"`)
	})
}

func TestSubscriptionsReachOnlyTheirHost(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", `"share":"user"`)
		ada, bob := r.connect("ada"), r.connect("bob")
		ada.subscribe("fake://text")
		bob.subscribe("fake://blob")
		bob.call("a__touch", `{"uri":"fake://text"}`)
		ada.hears("updated fake://text")
		ada.call("a__touch", `{"uri":"fake://blob"}`)
		bob.hears("updated fake://blob")
		r.equal("updates that were not asked for", bob.heard("updated fake://text"), 0)

		r.must(ada.Unsubscribe(r.Context(), &mcp.UnsubscribeParams{URI: "fake://text"}))
		if r.serverEra != protocol.Modern {
			r.journal.Await(r, protocol.Unsubscribe, 1)
		}
	})
}

func TestASubscriptionFollowsAServerThatAnEditReplaces(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", "")
		h := r.connect("ada")
		h.subscribe("fake://text")
		r.servers = rawjson.Object{}
		r.fake("a", "", "--instructions", "edited")
		r.configure()
		h.hears("updated fake://text")
		r.equal("servers started", r.journal.Count("start"), 2)
		h.call("a__touch", "{}")
		r.eventually("the new server's update", func() bool { return h.heard("updated fake://text") == 2 })
	})
}

// library is a server whose resources and prompts say whose they are.
type library struct {
	*mcp.Server
	name string
}

func newLibrary(name string) library {
	l := library{name: name, Server: mcp.NewServer(&mcp.Implementation{Name: name, Version: "1"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})}
	l.AddResource(&mcp.Resource{URI: "doc://readme", Name: "readme"}, l.read)
	l.AddResource(&mcp.Resource{URI: "ui://" + name, Name: "view", MIMEType: "text/html;profile=mcp-app"}, l.read)
	l.AddResourceTemplate(&mcp.ResourceTemplate{URITemplate: "doc://pages/{n}", Name: "page"}, l.read)
	l.AddPrompt(&mcp.Prompt{Name: "greet"}, l.greet)
	l.AddTool(&mcp.Tool{Name: "wake", InputSchema: rawjson.Value(`{"type":"object"}`)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
	return l
}

func (l library) read(_ context.Context, r *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: r.Params.URI, Text: "of " + l.name}}}, nil
}

func (l library) greet(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
	return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: "from " + l.name}}}}, nil
}

func TestCollidingURIsAndPromptsStayApart(t *testing.T) {
	everyPairing(t, func(r *rig) {
		const ofA, ofB = "toolpost://a/doc://readme", "toolpost://b/doc://readme"
		b := newLibrary("b")
		r.real("a", newLibrary("a").Server)
		r.real("b", b.Server)
		h := r.connect("ada")
		r.equal("resources", h.resourceURIs(), ofA+" ui://a "+ofB+" ui://b")
		r.equal("templates", h.templates(), "toolpost://a/doc://pages/{n} toolpost://b/doc://pages/{n}")
		r.equal("the first", h.read(ofA), ofA+" of a")
		r.equal("the second", h.read(ofB), ofB+" of b")
		r.equal("by template", h.read("toolpost://b/doc://pages/2"), "toolpost://b/doc://pages/2 of b")
		r.equal("an app's view", h.read("ui://b"), "ui://b of b")
		r.contains(h.read("doc://readme"), "failed", `could be that of "a" or of "b"`)
		r.equal("prompts", h.promptNames(), "a__greet b__greet")
		r.equal("prompt", h.prompt("b__greet"), "from b")

		h.subscribe(ofB)
		r.eventually("the update", func() bool { // a legacy server drops what it has no stream for yet
			r.must(b.ResourceUpdated(r.Context(), &mcp.ResourceUpdatedNotificationParams{URI: "doc://readme"}))
			return h.heard("updated "+ofB) > 0
		})
	})
}

func TestChangesToPromptsAndResourcesAreAnnounced(t *testing.T) {
	everyPairing(t, func(r *rig) {
		a := newLibrary("a")
		r.real("a", a.Server)
		h := r.connect("ada")
		h.call("a__wake", "{}")
		r.equal("prompts", h.promptNames(), "a__greet")
		r.equal("resources", h.resourceURIs(), "doc://readme ui://a")
		h.listening("promptsListChanged")
		prompts, resources := h.heard("prompts changed"), h.heard("resources changed")
		a.AddPrompt(&mcp.Prompt{Name: "part"}, a.greet)
		a.AddResource(&mcp.Resource{URI: "doc://news", Name: "news"}, a.read)
		r.eventually("the prompt", func() bool { return h.heard("prompts changed") > prompts && h.promptNames() == "a__greet a__part" })
		r.eventually("the resource", func() bool {
			return h.heard("resources changed") > resources && h.resourceURIs() == "doc://news doc://readme ui://a"
		})
	})
}

func TestLogsFollowTheHostsLevel(t *testing.T) {
	everyPairing(t, func(r *rig) {
		r.fake("a", "")
		h := r.connect("ada")
		meta := func() mcp.Meta { return mcp.Meta{protocol.MetaLogLevel: "warning"} }
		if r.hostEra != protocol.Modern {
			meta = func() mcp.Meta { return nil }
			r.must(h.SetLoggingLevel(r.Context(), &mcp.SetLoggingLevelParams{Level: "warning"}))
		}
		h.try(r.Context(), "a__log", `{"level":"info","text":"chatter"}`, meta())
		h.try(r.Context(), "a__log", `{"level":"error","text":"fire"}`, meta())
		h.hears("log fire")
		r.lacks(h.received(), "chatter")
	})
}
