package engine_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolpost/toolpost/internal/approval"
	"github.com/toolpost/toolpost/internal/audit"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/policy"
)

// site is one loopback listener under two host names, which web.allowHosts lets in.
type site struct {
	near, far string // URLs
	pages     atomic.Int32
}

func (o *office) site(webKeys, top string) *site {
	s := new(site)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, s.far+"/there", http.StatusFound)
		case "/search":
			_, _ = fmt.Fprint(w, `{"results":[{"title":"Found","url":"https://example.com/","content":"A snippet"}]}`)
		default:
			s.pages.Add(1)
			w.Header().Set("Content-Type", "text/html")
			_, _ = fmt.Fprint(w, "<title>Page</title><h1>Heading</h1><p>The key is k3yk3yk3yk3yk3yk3y.</p>")
		}
	}))
	o.Cleanup(server.Close)
	s.near, s.far = server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	hosts := strings.ReplaceAll(fmt.Sprintf("[%q,%q]", s.near, s.far), "http://", "")
	o.declare("", `"web":{"allowHosts":`+hosts+","+strings.ReplaceAll(webKeys, "SITE", s.near)+"},"+top)
	return s
}

func fetching(url string) string { return fmt.Sprintf(`{"url":%q}`, url) }

func TestFetchAsksForAModelAndNotForAPerson(t *testing.T) {
	for _, w := range everyWay {
		t.Run(w.name, func(t *testing.T) {
			o := newOffice(t)
			site, s := o.site(`"enabled":true`, ""), o.openWith(w.session)
			name, arguments := "webfetch", fetching(site.near)
			switch w.through {
			case "call_tool":
				name, arguments = w.through, wrapped(name, arguments)
			case "run_code":
				name, arguments = w.through, scripted("await tools.webfetch("+arguments+")")
			}
			if w.audience != aPerson {
				o.contains(o.call(s, nil, name, arguments).Text(), "was not run")
				person := choosing(approval.No)
				o.contains(o.call(s, person, name, arguments).Text(), "did not approve")
				o.equal("prompts", person.prompts(), []string{"Run webfetch (127.0.0.1)?"})
				o.equal("requests before consent", site.pages.Load(), 0)
				o.call(s, choosing(approval.Once), name, arguments)
			} else {
				o.text(s, name, arguments)
			}
			o.equal("requests", site.pages.Load(), 1)
			o.equal("records", len(o.records(audit.Query{Tool: "webfetch", Outcome: audit.OK})), 1)
		})
	}
}

func TestAlwaysIsPerHostAndARedirectAsksAgain(t *testing.T) {
	o := newOffice(t)
	site, s := o.site("", ""), o.open(policy.Chat)
	o.engine.Redactor.Add("k3yk3yk3yk3yk3yk3y")
	page := o.call(s, choosing(approval.Always), "webfetch", fetching(site.near+"/a")).Text()
	o.contains(page, "# Heading", site.near+"/a")
	o.lacks(page, "k3yk3y")
	o.lacks(o.text(s, "webfetch", fetching(site.near+"/a")), "# Heading") // only the receipt
	o.contains(o.text(o.open(policy.Chat), "webfetch", fetching(site.near+"/a")), "# Heading")

	o.equal("another host", o.call(s, nil, "webfetch", fetching(site.far)).failure.Code, fault.ApprovalPending)
	person := choosing(approval.No)
	o.equal("a redirect to it", o.call(s, person, "webfetch", fetching(site.near+"/away")).failure.Code, fault.Denied)
	o.equal("prompts", person.prompts(), []string{"Run webfetch (localhost)?"})
	o.equal("requests before consent", site.pages.Load(), 2)
	o.contains(o.call(s, choosing(approval.Once), "webfetch", fetching(site.near+"/away")).Text(), "# Heading", site.far+"/there")
}

func TestTheInboxAsksOnceForEachHostOfARedirect(t *testing.T) {
	o := newOffice(t)
	site, s := o.site("", ""), o.open(policy.Chat)
	arguments := fmt.Sprintf(`{"url":%q,"refresh":true}`, site.near+"/away")
	for range 2 { // the approvals are good for one call
		for _, host := range []string{"127.0.0.1", "localhost"} {
			entry, err := o.engine.Approvals.Approve(t.Context(), o.call(s, nil, "webfetch", arguments).failure.ApprovalID, false)
			o.must(err)
			o.equal("the host asked about", entry.Subject, host)
		}
		o.contains(o.text(s, "webfetch", arguments), "# Heading")
	}
	o.equal("requests", site.pages.Load(), 2)
}

func TestWebToolsAreOfferedToAHostOnlyWhenEnabled(t *testing.T) {
	o := newOffice(t)
	site, s := o.site("", `"policy":{"allow":["webfetch"]}`), o.open(policy.Host)
	o.lacks(o.listed(s), "webfetch", "websearch")
	o.equal("by name", o.call(s, nil, "webfetch", fetching(site.near)).failure.Code, fault.NotFound)
	o.equal("from a script", o.call(s, nil, "run_code", scripted("await tools.webfetch("+fetching(site.near)+")")).IsError, true)
	o.equal("requests", site.pages.Load(), 0)
	o.contains(o.listed(o.open(policy.Chat)), "webfetch websearch")

	site, s = o.site(`"enabled":true`, `"policy":{"allow":["webfetch"],"deny":["websearch"]}`), o.open(policy.Host)
	o.equal("listed", strings.HasSuffix(o.listed(s), " webfetch"), true)
	o.contains(o.text(s, "webfetch", fetching(site.near+"/away")), "# Heading")
}

func TestSearchAsksWithItsQueryAndItsBackendHasItsOwnPolicy(t *testing.T) {
	const query = `{"query":"tide tables"}`
	o := newOffice(t)
	o.site("", "")
	o.contains(o.call(o.open(policy.Shell), nil, "websearch", query).Text(), "web.search")

	o.site(`"search":{"backend":"searxng","url":"SITE"}`, "")
	person := choosing(approval.Once)
	o.contains(o.call(o.open(policy.Chat), person, "websearch", query).Text(), "Found", "https://example.com/")
	o.equal("prompts", person.prompts(), []string{"Run websearch (tide tables)?"})

	o.site(`"search":{"backend":"mcp","tool":"fake.echo"}`, "")
	o.contains(o.text(o.open(policy.Shell), "websearch", query), "tide tables")
	o.site(`"search":{"backend":"mcp","tool":"fake.echo"}`, `"policy":{"deny":["fake__echo"]}`)
	o.equal("a denied backend", o.call(o.open(policy.Shell), nil, "websearch", query).failure.Code, fault.Denied)
	o.equal("calls at the server", o.journal.Count("call echo"), 1)
}
