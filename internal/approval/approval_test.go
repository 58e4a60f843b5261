package approval

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
	"github.com/toolpost/toolpost/internal/rawjson"
)

var request = Request{Session: "a", Server: "db", Tool: "drop", Definition: "v1", Arguments: rawjson.Value(`{"n":12345678901234567890}`), Digest: "d"}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore(t *testing.T) *Store { return Open(home.Dirs{State: t.TempDir()}) }

func changed(change func(*Request)) Request {
	r := request
	change(&r)
	return r
}

func TestApprovalIsGoodForOneIdenticalCall(t *testing.T) {
	store, ctx := newStore(t), t.Context()
	id := must(store.File(ctx, request))
	if again := must(store.File(ctx, request)); again != id || must(store.Claim(ctx, request)) != None {
		t.Fatalf("filed as %s and %s, or answered unasked", id, again)
	}
	if pending := must(store.Pending()); len(pending) != 1 || string(pending[0].Arguments) != string(request.Arguments) {
		t.Fatalf("pending: %+v", pending)
	}
	must(store.Approve(ctx, id, false))
	must(store.File(ctx, request)) // filing again must not lose the answer
	if len(must(store.Pending())) != 0 || store.Remembered(request) {
		t.Fatal("still pending, or remembered")
	}
	for _, other := range []Request{
		changed(func(r *Request) { r.Session = "b" }), changed(func(r *Request) { r.Digest = "e" }),
		changed(func(r *Request) { r.Definition = "v2" }), changed(func(r *Request) { r.Subject = "x" }),
		changed(func(r *Request) { r.Server, r.Tool = "dbd", "rop" }),
	} {
		if must(store.Claim(ctx, other)) != None {
			t.Errorf("%+v used the approval", other)
		}
	}
	var winners atomic.Int32
	var group sync.WaitGroup
	for range 16 {
		group.Go(func() {
			if must(Open(store.dirs).Claim(ctx, request)) == Approved {
				winners.Add(1)
			}
		})
	}
	if group.Wait(); winners.Load() != 1 {
		t.Errorf("%d calls used one approval", winners.Load())
	}
}

func TestRejectionIsReportedOnce(t *testing.T) {
	store, ctx := newStore(t), t.Context()
	must(store.Reject(ctx, must(store.File(ctx, request))))
	if first, second := must(store.Claim(ctx, request)), must(store.Claim(ctx, request)); first != Rejected || second != None {
		t.Errorf("got %q, then %q", first, second)
	}
}

func TestQuestionsAndAnswersExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, ctx := newStore(t), t.Context()
		id := must(store.File(ctx, request))
		time.Sleep(lifetime)
		if _, err := store.Approve(ctx, id, false); !fault.Is(err, fault.NotFound) || len(must(store.Pending())) != 0 {
			t.Fatalf("an expired question is still there: %v", err)
		}
		must(store.Approve(ctx, must(store.File(ctx, request)), false))
		time.Sleep(lifetime)
		if must(store.Claim(ctx, request)) != None {
			t.Error("an expired approval was used")
		}
	})
}

func TestFloodKeepsOtherSessionsEntries(t *testing.T) {
	store, ctx := newStore(t), t.Context()
	id := must(store.File(ctx, request))
	for i := range maxEntries + 5 {
		must(store.File(ctx, Request{Session: "flood", Digest: fmt.Sprint(i)}))
	}
	pending := must(store.Pending())
	if kept := slices.ContainsFunc(pending, func(e Entry) bool { return e.ID == id }); len(pending) != maxEntries || !kept {
		t.Errorf("%d entries, the other session's among them: %v", len(pending), kept)
	}
}

func TestLargeArgumentsShowStartAndEnd(t *testing.T) {
	store := newStore(t)
	must(store.File(t.Context(), changed(func(r *Request) { r.Arguments = rawjson.String("head" + strings.Repeat("é", 1<<20) + "tail") })))
	entry := must(store.Pending())[0]
	if text := rawjson.Text(entry.Arguments); !entry.Shortened || len(text) > 2*maxShownBytes || !strings.HasPrefix(text, `"head`) || !strings.HasSuffix(text, `tail"`) {
		t.Errorf("shortened %v to %d bytes", entry.Shortened, len(text))
	}
}

func TestAlwaysIsBoundToDefinitionAndSubject(t *testing.T) {
	store, ctx := newStore(t), t.Context()
	other := Open(store.dirs)
	must(store.Approve(ctx, must(store.File(ctx, request)), true))
	if !other.Remembered(changed(func(r *Request) { r.Session, r.Digest = "b", "e" })) {
		t.Error("not remembered for another session")
	}
	if other.Remembered(changed(func(r *Request) { r.Definition = "v2" })) || other.Remembered(changed(func(r *Request) { r.Subject = "x" })) {
		t.Error("remembered for a changed tool or another host")
	}
	id := must(other.Grants())[0].ID
	if err := store.Revoke(ctx, id); err != nil || other.Remembered(request) {
		t.Errorf("not revoked: %v", err)
	}
	for _, id := range []string{id, "../inbox/" + makeID(request.identity()...)} {
		if err := store.Revoke(ctx, id); !fault.Is(err, fault.NotFound) {
			t.Errorf("revoke %s: %v", id, err)
		}
	}
}

func TestDamagedOrNewerFileGrantsNothing(t *testing.T) {
	store, ctx := newStore(t), t.Context()
	path := store.grants.path(grantID(request))
	for content, replaced := range map[string]bool{`{"version":1,"ser`: true, `{"version":2,"server":"db","tool":"drop","definition":"v1"}`: false} {
		if err := home.Write(path, []byte(content), 0o600); err != nil || store.Remembered(request) {
			t.Fatalf("%s is remembered, or: %v", content, err)
		}
		err := store.Remember(ctx, request)
		if kept := string(must(os.ReadFile(path))) == content; kept == replaced || (err == nil) != replaced {
			t.Errorf("%s: kept %v, error %v", content, kept, err)
		}
	}
}
