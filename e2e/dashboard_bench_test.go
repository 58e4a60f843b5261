//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/environ"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/home"
)

// dashboardStopwatch defines painted(), which gives the time of the first frame after the page stops being busy.
const dashboardStopwatch = `
	window.painted = () => new Promise((resolve) => {
		const observer = new MutationObserver(() => {
			if (document.querySelector("main").ariaBusy !== "false") return;
			observer.disconnect();
			requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
		});
		observer.observe(document, {subtree: true, attributeFilter: ["aria-busy"]});
	});
	window.loaded = painted();`

// BenchmarkDashboard times each page, until it is drawn with its data, with 10,000 tools on 100 servers
// and 1,000,000 calls in the last day. "click" comes from another page, and "load" is a reload.
func BenchmarkDashboard(b *testing.B) {
	const servers, toolsEach, calls = 100, 100, 1_000_000
	root := b.TempDir()
	must := func(err error) {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
	}
	run := func(args ...string) string {
		cmd := exec.CommandContext(context.Background(), toolpost, args...)
		cmd.Dir, cmd.Env = root, []string{"HOME=" + root, "TOOLPOST_HOME=" + root}
		output, err := cmd.Output()
		must(err)
		return strings.TrimSpace(string(output))
	}

	var tools, entries []string
	for i := range toolsEach {
		tools = append(tools, fmt.Sprintf(`{"name": "update_record_%d", "description": "Update a record of kind %[1]d in the store, and return it with its history and owners.",
			"inputSchema": {"type": "object", "required": ["id"], "properties": {"id": {"type": "integer", "description": "The record to change"},
			"title": {"type": "string", "description": "Its new title"}, "labels": {"type": "array", "items": {"type": "string"}}}}}`, i))
	}
	catalog := filepath.Join(root, "catalog.json")
	must(os.WriteFile(catalog, []byte("["+strings.Join(tools, ",")+"]"), 0o600))
	address := fakemcp.New("--catalog", catalog).Listen(b)
	for i := range servers {
		entries = append(entries, fmt.Sprintf(`"server%d": {"url": "%s/mcp?server=%[1]d"}`, i, address))
	}
	must(os.WriteFile(filepath.Join(root, "config.json"), []byte(`{"mcpServers": {`+strings.Join(entries, ",")+"}}"), 0o600))

	dirs, err := home.Find(environ.Env{"TOOLPOST_HOME": root})
	must(err)
	trail, now := audit.Open(dirs), time.Now()
	for i := range calls {
		ticket, err := trail.Start(audit.Record{
			Time: now.Add(time.Duration(i-calls) * 80 * time.Millisecond), Session: "host-1a2b3c4d", Route: "host", Decision: "run", Rule: "auto",
			Server: fmt.Sprint("server", i%servers), Tool: fmt.Sprint("update_record_", i/servers%toolsEach),
		})
		if err = errors.Join(err, trail.Finish(ticket, audit.Outcome{ResultBytes: 100})); err != nil {
			b.Fatal(err)
		}
	}
	must(trail.Close())

	b.Cleanup(func() { run("daemon", "stop") })
	if listed := strings.Count(run("tools", "--json"), `"visibleName"`); listed != servers*toolsEach {
		b.Fatalf("%d tools are listed", listed)
	}
	tab := startBrowser(b, root)
	_, err = chromedp.Call(tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: dashboardStopwatch})
	must(errors.Join(err, chromedp.Do(tab, chromedp.EmulateViewport(1360, 860), chromedp.Navigate(run("dashboard", "--no-browser")))))
	eval := func(script string) float64 {
		ms, err := chromedp.Run(tab, chromedp.Evaluate[float64](script, chromedp.EvalAwaitPromise))
		must(err)
		return ms
	}
	click := func(address string) float64 {
		return eval(fmt.Sprintf(`((start) => (location.hash = %q, painted().then((end) => end - start)))(performance.now())`, address))
	}
	eval("loaded")
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }

	b.Run("link", func(b *testing.B) { // a new dashboard, so the browser has cached nothing
		var loads []float64
		for b.Loop() {
			must(chromedp.Do(tab, chromedp.Navigate(run("dashboard", "--no-browser"))))
			loads = append(loads, eval("loaded"))
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(median(loads), "load-ms")
	})
	for _, p := range []struct{ name, address, shows string }{
		{"servers", "#/servers", "10,000"},
		{"server", "#/servers?name=server7", "100 tools"},
		{"tools", "#/tools", "50 of 10,000 tools"},
		{"search", "#/tools?q=update+kind+42", "update_record_42"},
		{"tool", "#/tools?item=server99.update_record_99", "The record to change"},
		{"resources", "#/resources", "fake://text"},
		{"prompts", "#/prompts", "100 prompts"},
		{"approvals", "#/approvals", "Nothing is waiting"},
		{"activity", "#/activity", "1,000,000"},
		{"filtered", "#/activity?server=server7", "10,000"},
	} {
		b.Run(p.name, func(b *testing.B) {
			var clicks, loads []float64
			for b.Loop() {
				click("#/approvals?from")
				clicks = append(clicks, click(p.address))
				must(chromedp.Do(tab, chromedp.Reload()))
				loads = append(loads, eval("loaded"))
			}
			if eval(fmt.Sprintf(`document.querySelector("main").innerText.indexOf(%q)`, p.shows)) < 0 {
				b.Fatalf("the page does not show %q", p.shows)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(clicks[0], "first-ms")
			b.ReportMetric(median(clicks), "click-ms")
			b.ReportMetric(median(loads), "load-ms")
		})
	}
}
