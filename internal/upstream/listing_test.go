package upstream

import (
	"context"
	"fmt"
	"testing"

	"github.com/toolpost/toolpost/internal/catalog"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

func TestEveryPageIsRead(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, journal fakemcp.Journal) {
		offer := r.connect()
		expect(t, "tools", len(offer.Tools.All), 100)
		expect(t, "pages", journal.Count(protocol.ListTools), 4)
		expect(t, "prompts", len(offer.Prompts.All), 1)
	}, "--count", "100", "--page", "30")
}

func TestPagingEndsWhateverTheCursors(t *testing.T) {
	for name, test := range map[string]struct {
		pages map[string]string // by cursor
		want  string
	}{
		"empty cursor that leads on":     {map[string]string{``: `[1],"nextCursor":""`, `""`: `[2]`}, "[1,2]"},
		"empty cursor that starts again": {map[string]string{``: `[1],"nextCursor":""`, `""`: `[1],"nextCursor":""`}, "[1]"},
		"empty cursor that is refused":   {map[string]string{``: `[1],"nextCursor":""`}, "[1]"},
		"cursor that repeats":            {map[string]string{``: `[1],"nextCursor":"a"`, `"a"`: `[2],"nextCursor":"a"`}, "[1,2]"},
		"empty page":                     {map[string]string{``: `[],"nextCursor":"a"`, `"a"`: `[1]`}, "[1]"},
	} {
		send := Sender(func(_ context.Context, r *Request) (rawjson.Value, error) {
			if page, ok := test.pages[string(rawjson.Get(r.Params, "cursor"))]; ok {
				return rawjson.Value(`{"tools":` + page + `}`), nil
			}
			return nil, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "bad cursor")
		})
		items, err := send.All(t.Context(), protocol.Tools, 0)
		expect(t, name, err, nil)
		expect(t, name, string(rawjson.Array(items)), test.want)
	}
}

func TestEndlessListMeetsTheLimit(t *testing.T) {
	page := 0
	_, err := Sender(func(context.Context, *Request) (rawjson.Value, error) {
		page++
		return fmt.Appendf(nil, `{"tools":[%d],"nextCursor":"%d"}`, page, page), nil
	}).All(t.Context(), protocol.Tools, 0)
	expectFault(t, err, fault.Limit, fault.RanNo, "50000 tools")
}

func TestChangedListReplacesTheCatalogueAndABrokenOneDoesNot(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		r.call("echo", "{}")
		expect(t, "tools", r.toolNames(), "a,b")
		eventually(t, "the new tools", func() bool {
			r.call("swap", `{"names":["c","d"]}`) // again, in case the GET stream was not yet open
			return r.toolNames() == "c,d" && r.discovered.Load() > 1
		})
		r.call("swap", `{"broken":true}`)
		eventually(t, "the stale mark", func() bool { return r.Status().Stale })
		expect(t, "tools", r.toolNames(), "c,d")
		r.call("swap", `{"names":["e"]}`)
		eventually(t, "the recovery", func() bool { return !r.Status().Stale && r.toolNames() == "e" })
	}, "--tools", "a,b")
}

func TestConnectingRefreshesTheCatalogueOrFallsBackOnTheCache(t *testing.T) {
	server := fakemcp.New("--tools", "a,b")
	r, other := inMemory(t, server), inMemory(t, server)
	before := r.connect()
	r.Stop()
	expect(t, "an unchanged catalogue", r.connect(), before)
	expect(t, "discoveries", r.discovered.Load(), 2)
	r.Stop()
	other.call("swap", `{"names":["c","d"]}`)
	expect(t, "difference", catalog.Diff(before, r.connect()).String(), "added [c d], removed [a b], changed []")

	other.call("swap", `{"broken":true}`)
	_, err := inMemory(t, server).Connect(t.Context())
	expectFault(t, err, fault.Unavailable, fault.RanNo, "the list is broken")
	cached := inMemory(t, server)
	cached.cached = before
	expect(t, "catalogue", cached.connect(), before)
	expect(t, "stale", cached.Status().Stale, true)
}
