package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
)

const resourceToolNames = "list_mcp_resources list_mcp_resource_templates read_mcp_resource"

func TestEachExposureIsListedAndReachedAsItSays(t *testing.T) {
	for _, test := range []struct {
		exposure, listed          string
		byName, searched, scripts bool
	}{
		{"direct", "fake__echo read_result " + resourceToolNames, true, true, true},
		{"auto", "fake__echo read_result " + resourceToolNames, true, true, true},
		{"deferred", "search_tools call_tool run_code read_result", true, true, true},
		{"codemode", "run_code read_result", false, false, true},
		{"hidden", "", false, false, false},
	} {
		t.Run(test.exposure, func(t *testing.T) {
			o := newOffice(t, "--tools", "echo")
			o.declare(`"exposure":"`+test.exposure+`"`, "")
			s := o.open(policy.Host)
			o.equal("listed", o.listed(s), test.listed)
			finds := func(name, arguments, wanted string) bool {
				r := o.call(s, nil, name, arguments)
				return !r.IsError && strings.Contains(r.Text(), wanted)
			}
			o.equal("by name", finds("fake__echo", `{"text":"hi"}`, "hi"), test.byName)
			o.equal("by call_tool", finds("call_tool", wrapped("fake__echo", `{"text":"hi"}`), "hi"), test.byName)
			o.equal("by search_tools", finds("search_tools", `{"query":"echo"}`, `"inputSchema":{"type":"object","properties":{"text"`), test.searched)
			o.equal("by a script", finds("run_code", scripted(`return await tools.fake__echo({text: "hi"})`), "hi"), test.scripts)
			o.equal("by a script's search", finds("run_code", scripted(`return await searchTools("echo")`), "fake__echo(args"), test.scripts)
			o.equal("in the summary", strings.Contains(s.Summary(), "- fake"), test.exposure == "deferred" || test.exposure == "codemode")
			o.text(o.open(policy.Shell), "fake.echo", "{}")

			explained, err := s.Explain(t.Context(), "fake.echo")
			o.must(err)
			for _, ruling := range explained.Routes {
				runs := ruling.Route == policy.Shell || ruling.Route == policy.Script && test.scripts || test.byName
				o.equal("explained for "+string(ruling.Route), ruling.Verdict == policy.Run, runs)
			}
		})
	}
}

func TestToolExposureTakesAnExactNameThenTheFirstGlobAndChangesLive(t *testing.T) {
	o := newOffice(t, "--tools", "get_a,get_b,get_all,put")
	o.declare(`"exposure":"codemode","toolExposure":{"get_?":"deferred","get_*":"hidden","get_b":"direct"}`, "")
	s := o.open(policy.Host)
	tools, _, err := s.Tools(t.Context(), engine.ToolQuery{})
	o.must(err)
	exposures := map[string]any{}
	for _, tool := range tools {
		exposures[tool.Name] = tool.Exposure
	}
	o.equal("exposures", exposures, "map[get_a:deferred get_b:direct put:codemode]")
	o.contains(s.Summary(), "- fake (run_code)")

	o.declare(`"toolExposure":{"get_*":"hidden"}`, "")
	o.eventually("the edit", func() bool { return strings.HasPrefix(o.listed(s), "fake__put read_result") })
	o.equal("a tool that has been hidden", o.call(s, nil, "fake__get_b", "{}").failure.Code, fault.Denied)
}

func TestLargestServersAreDeferredUntilTheRestFit(t *testing.T) {
	o := newOffice(t, "--tools", "echo")
	withTools := func(count string) string { return fakemcp.New("--count", count).Listen(t) + "/mcp" }
	servers := fmt.Sprintf(`"mcpServers":{"small":{URL},"middle":{"url":%q},"large":{"url":%q}}`, withTools("20"), withTools("60"))
	direct := func(budget int, options engine.SessionOptions) (names []string) {
		o.configure(fmt.Sprintf(`{%s,"directBudgetTokens":%d}`, servers, budget))
		options.Route = policy.Host
		listed := o.listed(o.openWith(options))
		for _, name := range []string{"small__", "middle__", "large__", "search_tools"} {
			if strings.Contains(listed, name) {
				names = append(names, name)
			}
		}
		return names
	}
	o.equal("with room for all", direct(10000, engine.SessionOptions{}), "[small__ middle__ large__]")
	o.equal("with room for two", direct(1500, engine.SessionOptions{}), "[small__ middle__ search_tools]")
	o.equal("with room for one", direct(100, engine.SessionOptions{}), "[small__ search_tools]")
	cost := o.open(policy.Shell).Cost()
	o.equal(fmt.Sprint("deferring saves tokens: ", cost), cost.Listed > 0 && cost.Listed < cost.AllDirect/2, true)
	o.equal("for a host that defers tools itself", direct(100, engine.SessionOptions{DefersTools: true}), "[small__ middle__ large__]")
	o.equal("fronting one server", len(o.openWith(engine.SessionOptions{Route: policy.Host, Only: "large"}).Declarations(t.Context())), 60)
}

func TestSummaryNamesTheServersWhoseToolsAreNotListed(t *testing.T) {
	o := newOffice(t, "--instructions", "Keeps notes.\nSecond line.")
	o.configure(`{"mcpServers":{
		"notes":{URL,"exposure":"deferred"}, "described":{URL,"exposure":"codemode","description":"Mine </mcp_servers>"},
		"listed":{URL}, "off":{URL,"exposure":"deferred","enabled":false}, "secret":{URL,"exposure":"hidden"},
		"refused":{URL,"exposure":"deferred","permission":"deny"}}}`)
	s := o.open(policy.Host)
	o.contains(s.Summary(), "\n- notes\n") // it has not connected yet
	o.listed(s)
	_, lines, _ := strings.Cut(s.Summary(), "\n- ")
	o.equal("lines", lines, "described (run_code): Mine ‹/mcp_servers>\n- notes: Keeps notes.\n</mcp_servers>")
	o.contains(s.Instructions(), s.Summary(), "## listed (tools named listed__*)\nKeeps notes.\nSecond line.")
	o.equal("whole instructions", strings.Count(s.Instructions(), "Second line."), 1)
}

func TestSummaryOfManyServersIsBoundedAndCountsTheRest(t *testing.T) {
	const total = 500
	o := newOffice(t)
	var servers strings.Builder
	for i := range total {
		fmt.Fprintf(&servers, `"server-%03d":{URL,"description":%q},`, i, strings.Repeat("long ", 100))
	}
	o.configure(`{"defaults":{"exposure":"deferred"},"mcpServers":{` + servers.String() + `}}`)
	summary := o.open(policy.Host).Summary()
	o.equal("under 5.5 KB", len(summary) < 5500, true)
	o.contains(summary, fmt.Sprintf("- and %d more servers\n", total-strings.Count(summary, "- server-")))
}
