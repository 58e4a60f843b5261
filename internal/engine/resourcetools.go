package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/upstream"
)

const (
	listInput = `"inputSchema":{"type":"object","properties":{"server":{"type":"string"},` +
		`"cursor":{"type":"string","description":"A nextCursor from this server"}}},"annotations":{"readOnlyHint":true}}`
	listResourcesDefinition = `{"name":"list_mcp_resources","description":"List the resources (files, records, documents) ` +
		`of all MCP servers, or one page of one server's.",` + listInput
	listTemplatesDefinition = `{"name":"list_mcp_resource_templates","description":"List the URI templates ` +
		`of all MCP servers' resources, or one page of one server's.",` + listInput
	readResourceDefinition = `{"name":"read_mcp_resource","description":"Read a resource of an MCP server by its URI.",` +
		`"inputSchema":{"type":"object","properties":{"server":{"type":"string"},"uri":{"type":"string"}},` +
		`"required":["server","uri"]},"annotations":{"readOnlyHint":true}}`
)

func listTool(listing protocol.Listing) func(context.Context, *passage) (rawjson.Value, error) {
	return func(ctx context.Context, p *passage) (rawjson.Value, error) {
		server := p.text("server")
		listed, err := p.session.resourcePage(ctx, listing, server, p.text("cursor"))
		if err != nil {
			return nil, err
		}
		listed.Items = slices.DeleteFunc(listed.Items, func(item Item) bool { return isAppUI(item.Definition, uriMember(listing)) })
		answer := new(rawjson.Object).Add(listing.Member, listed.Labelled())
		if server != "" {
			answer.Add("server", rawjson.String(server))
		}
		if listed.NextCursor != "" {
			answer.Add("nextCursor", rawjson.String(listed.NextCursor))
		}
		return structured(answer.Add("errors", rawjson.Encode(listed.Errors)).Value()), nil
	}
}

// Labelled returns the items as a JSON array, each with a member that names its server.
func (l Listed) Labelled() rawjson.Value {
	items := make([]rawjson.Value, len(l.Items))
	for i, item := range l.Items {
		items[i] = rawjson.Set(item.Definition, "server", rawjson.String(item.Server))
	}
	return rawjson.Array(items)
}

func (s *Session) resourcePage(ctx context.Context, listing protocol.Listing, server, cursor string) (Listed, error) {
	if server == "" {
		if cursor != "" {
			return Listed{}, fault.New(fault.InvalidArgs, "cursor needs server").WithHint("name the server that gave the cursor")
		}
		return s.Resources(ctx, listing, "")
	}
	m, err := s.settings.Load().named(server)
	if err == nil {
		err = s.barred(m)
	}
	if err != nil {
		return Listed{}, err
	}
	_, send, err := s.sender(ctx, m)
	if send == nil {
		return Listed{}, err
	}
	items, next, err := send.Page(ctx, listing, cursor, 0)
	return Listed{Items: itemsFrom(server, items), NextCursor: next}, err
}

// isAppUI reports whether a resource is the page of an MCP App, which is for a host to draw.
func isAppUI(resource rawjson.Value, uriMember string) bool {
	return strings.HasPrefix(rawjson.Text(rawjson.Get(resource, uriMember)), "ui://") ||
		strings.Contains(rawjson.Text(rawjson.Get(resource, "mimeType")), "profile=mcp-app")
}

func readResource(ctx context.Context, p *passage) (rawjson.Value, error) {
	s, server, uri := p.session, p.text("server"), p.text("uri")
	m, err := p.settings.named(server)
	if err == nil {
		err = s.barred(m)
	}
	if err != nil {
		return nil, err
	}
	sl, _, err := s.connect(ctx, m)
	if err != nil {
		return nil, err
	}
	params := new(rawjson.Object).Add("uri", rawjson.String(uri)).Value()
	raw, err := s.request(ctx, sl, &upstream.Request{Method: protocol.ReadResource, Params: params, Caller: p.Caller})
	if err != nil {
		return nil, err
	}
	var contents, blocks []rawjson.Value
	for content := range rawjson.Elements(rawjson.Get(raw, "contents")) {
		if !isAppUI(content, "uri") {
			contents = append(contents, content)
			blocks = append(blocks, new(rawjson.Object).Add("type", rawjson.String("resource")).Add("resource", content).Value())
		}
	}
	answer := new(rawjson.Object).Add("server", rawjson.String(server)).Add("uri", rawjson.String(uri)).Add("contents", rawjson.Array(contents))
	return new(rawjson.Object).Add("content", rawjson.Array(blocks)).Add("structuredContent", answer.Value()).Value(), nil
}
