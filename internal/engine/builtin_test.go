package engine_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/rawjson"
	"github.com/toolpost/toolpost/internal/result"
)

func TestJSONInAStringIsDecodedOnlyInWrappersAndChat(t *testing.T) {
	catalog := catalogFile(t, `[{"name":"put","inputSchema":{"type":"object","properties":{
		"object":{"type":"object"},"list":{"type":"array"},"number":{"type":"number"},"text":{"type":"string"},"either":{"type":["string","object"]}}}}]`)
	o := newOffice(t, "--catalog", catalog)
	o.declare(`"permission":"allow"`, "")
	const sent = `{"object":"{\"a\":1}","list":"[1]","number":"1.10","text":"[1]","either":"{}"}`
	const decoded = `{"object":{"a":1},"list":[1],"number":1.10,"text":"[1]","either":"{}"}`
	host, inString := o.open(policy.Host), string(rawjson.String(sent))
	o.equal("direct", o.text(host, "fake__put", sent), sent)
	o.equal("call_tool", o.text(host, "call_tool", wrapped("fake__put", sent)), decoded)
	o.equal("its arguments in a string", o.text(host, "call_tool", wrapped("fake__put", inString)), decoded)
	o.equal("all of it in a string", o.text(host, "call_tool", string(rawjson.String(wrapped("fake__put", sent)))), decoded)
	o.equal("chat", o.text(o.open(policy.Chat), "fake__put", sent), decoded)
	o.contains(o.call(host, nil, "call_tool", wrapped("fake__put", `{"list":"{}"}`)).Text(), `"list"`)
	o.equal("calls at the server", o.journal.Count("call put"), 5)
}

func (o *office) handleIn(shortened string) string {
	o.Helper()
	handle := regexp.MustCompile(`"handle":"(\w+)"`).FindStringSubmatch(shortened)
	if handle == nil || len(shortened) > result.DefaultLimit+1024 {
		o.Fatalf("%d bytes, with the handle %v", len(shortened), handle)
	}
	return handle[1]
}

func TestBigResultIsWholeForADirectCallerAndPagedBehindAWrapper(t *testing.T) {
	const size = 2_000_000
	o := newOffice(t)
	o.declare("", "")
	s, arguments := o.open(policy.Host), fmt.Sprintf(`{"bytes":%d}`, size)
	o.equal("direct", len(o.text(s, "fake__blob", arguments)), size)
	o.equal("in a script", o.text(s, "run_code", scripted("return (await tools.fake__blob("+arguments+")).content[0].text.length")), size)

	handle, read := o.handleIn(o.text(s, "call_tool", wrapped("fake__blob", arguments))), 0
	run := regexp.MustCompile(`zz+`)
	for read < size && !t.Failed() {
		page := o.text(s, "read_result", fmt.Sprintf(`{"handle":%q,"offset":%d}`, handle, read))
		letters := len(run.FindString(page))
		o.equal("a page has text", letters > 0, true)
		read += letters
	}
	o.equal("bytes read", read, size)
	o.equal("calls at the server", o.journal.Count("call blob"), 3)
	o.equal("another session is refused", o.call(o.open(policy.Host), nil, "read_result", `{"handle":"`+handle+`"}`).IsError, true)
}

func TestSavedResultIsMaskedAndCanBeFiltered(t *testing.T) {
	o := newOffice(t)
	o.declare("", "")
	o.engine.Redactor.Add("k3yk3yk3yk3yk3yk3y")
	s := o.open(policy.Host)
	shortened := o.text(s, "run_code", scripted(`return {rows: Array.from({length: 5000}, (_, id) => ({id, note: id == 2500 ? "mid k3y" + "k3y".repeat(5) : ""}))}`))
	o.contains(shortened, "5000 ×")
	handle := o.handleIn(shortened)
	o.contains(o.text(s, "read_result", `{"handle":"`+handle+`","jq":".rows[4321].id"}`), "4321")
	middle := o.text(s, "read_result", `{"handle":"`+handle+`","grep":"mid "}`)
	o.contains(middle, `"id":2500`)
	o.lacks(middle, "k3yk3y")
}

func TestMaxResultBytesShortensDirectResultsForAHostAlone(t *testing.T) {
	o := newOffice(t)
	o.declare(`"maxResultBytes":2000`, "")
	s := o.open(policy.Host)
	handle := o.handleIn(o.text(s, "fake__blob", `{"bytes":9000}`))
	o.contains(o.text(s, "read_result", `{"handle":"`+handle+`"}`), strings.Repeat("z", 9000))
	o.equal("in the shell", len(o.text(o.open(policy.Shell), "fake.blob", `{"bytes":9000}`)), 9000)
}

func TestWrapperKeepsBlocksInOrderAndAnErrorAnError(t *testing.T) {
	o := newOffice(t)
	o.declare("", "")
	const blocks = `[{"type":"text","text":"a"},{"type":"image","mimeType":"image/png","data":"AA=="},{"type":"text","text":"b"}]`
	r := o.call(o.open(policy.Host), nil, "call_tool", wrapped("fake__raw", `{"result":{"content":`+blocks+`,"isError":true}}`))
	o.equal("result", []any{len(r.Content), r.Content[1].Type, r.Text(), r.IsError}, []any{3, "image", "a\nb", true})
}

func TestFailedScriptReportsItsLineItsLogAndTheCallsThatRan(t *testing.T) {
	o := newOffice(t)
	o.declare(`"disabledTools":["write"]`, "")
	r := o.call(o.open(policy.Host), nil, "run_code", scripted(`await tools.fake__echo(); await tools.fake__echo()
		console.log("so far", (await tools.fake__fail()).isError)
		await tools.fake__write()`))
	o.equal("isError", r.IsError, true)
	o.contains(r.Text(), "so far true", "at line 3", "policy refused fake.write", "calls that already ran: 2 × fake__echo, fake__fail (reported an error)\n")
}

func TestResourceToolsListPageAndRead(t *testing.T) {
	o := newOffice(t, "--page", "1")
	o.configure(`{"mcpServers":{"a":{URL},"b":{URL},"hidden":{URL,"exposure":"hidden"},"ghost":{"command":"no-such-program"}}}`)
	s := o.open(policy.Host)
	get := func(name, arguments string, path ...string) rawjson.Value {
		return rawjson.Get(rawjson.Value(o.text(s, name, arguments)), path...)
	}
	all := string(get("list_mcp_resources", "{}", "resources"))
	o.equal("items by server", []int{strings.Count(all, `"server":"a"`), strings.Count(all, `"server":"b"`), strings.Count(all, "hidden")}, "[2 2 0]")
	o.contains(string(get("list_mcp_resources", "{}", "errors")), `"server":"ghost"`)
	o.contains(string(get("list_mcp_resource_templates", "{}", "resourceTemplates")), "fake://notes/{id}")

	first := get("list_mcp_resources", `{"server":"a"}`)
	o.lacks(string(first), "fake://blob")
	cursor := rawjson.Get(first, "nextCursor")
	second := string(get("list_mcp_resources", fmt.Sprintf(`{"server":"a","cursor":%s}`, cursor)))
	o.contains(second, "fake://blob", `"errors":[]`)
	o.lacks(second, "nextCursor")
	o.equal("reads before one is asked for", o.journal.Count("resources/read"), 0)

	read := o.call(s, nil, "read_mcp_resource", `{"server":"b","uri":"fake://text"}`)
	o.contains(string(read.StructuredContent), `{"server":"b","uri":"fake://text","contents":[{`)
	for arguments, code := range map[string]fault.Code{
		fmt.Sprintf(`{"cursor":%s}`, cursor): fault.InvalidArgs, `{"server":"ghost"}`: fault.Unavailable, `{"server":"hidden"}`: fault.Denied, `{"server":"c"}`: fault.NotFound,
	} {
		o.equal(arguments, o.call(s, nil, "list_mcp_resources", arguments).failure.Code, code)
	}
	o.equal("reading a hidden server", o.call(s, nil, "read_mcp_resource", `{"server":"hidden","uri":"fake://text"}`).failure.Code, fault.Denied)
}

func TestResourceToolsTakeTheWidestExposure(t *testing.T) {
	for _, test := range []struct {
		a, b             string
		listed, searched bool
	}{{"direct", "deferred", true, false}, {"codemode", "deferred", false, false}, {"hidden", "deferred", false, true}, {"hidden", "hidden", false, false}} {
		o := newOffice(t)
		o.configure(fmt.Sprintf(`{"mcpServers":{"a":{URL,"exposure":%q},"b":{URL,"exposure":%q}}}`, test.a, test.b))
		s := o.open(policy.Host)
		o.equal(fmt.Sprint("listed under ", test), strings.Contains(o.listed(s), resourceToolNames), test.listed)
		o.equal(fmt.Sprint("found under ", test), strings.Contains(o.text(s, "search_tools", `{"query":"read_mcp_resource"}`), "read_mcp_resource"), test.searched)
	}
}

func TestResourcesReachAScriptUncutAndAppPagesAreLeftOut(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	server := mcp.NewServer(&mcp.Implementation{Name: "real", Version: "1"}, nil)
	for _, uri := range []string{"real://long", "ui://panel"} {
		server.AddResource(&mcp.Resource{URI: uri, Name: uri}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, Text: long}}}, nil
		})
	}
	listener := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	t.Cleanup(listener.Close)
	o := newOffice(t)
	o.url = listener.URL
	o.declare("", "")
	s := o.open(policy.Host)
	listed := o.text(s, "list_mcp_resources", "{}")
	o.contains(listed, "real://long")
	o.lacks(listed, "ui://")
	const arguments = `{"server":"fake","uri":"real://long"}`
	o.handleIn(o.text(s, "read_mcp_resource", arguments))
	o.equal("in a script", o.text(s, "run_code", scripted("return (await tools.read_mcp_resource("+arguments+")).structuredContent.contents[0].text.length")), len(long))
}
