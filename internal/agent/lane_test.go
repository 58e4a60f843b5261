package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/agent/modeltest"
	"github.com/toolpost/toolpost/internal/fault"
)

func TestConcurrentInputsEachGetTheirOwnRun(t *testing.T) {
	f := newFixture(t, "openai", echoing)
	var senders sync.WaitGroup
	for c := range 5 {
		session := f.say("", "start").Execution.ID
		for i := range 10 {
			senders.Go(func() {
				text := fmt.Sprint(c, ".", i)
				equal(t, "messages", transcript(f.say(session, text).Messages), "user: "+text+" | assistant: re "+text)
			})
		}
	}
	senders.Wait()
}

func TestTimeoutAndCancelledCallerEndOnlyTheWaiting(t *testing.T) {
	release := make(chan struct{})
	f := newFixture(t, "openai", gated(release))
	receipt := f.submit(convo.Input{Text: "hold"})
	f.event(receipt, convo.EventText)
	if got := f.awaitFor(receipt, 1); !got.TimedOut || len(got.Messages) > 0 || got.Execution.State != convo.Running {
		t.Errorf("a timeout gave %+v", got)
	}
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := f.Await(gone, f.caller, convo.Await{ExecutionID: receipt.ExecutionID}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled caller got %v", err)
	}
	close(release)
	ended(t, f.await(receipt), convo.Success, convo.EndTurn)
}

func TestClearedInputEndsInterruptedWithoutMessages(t *testing.T) {
	release := make(chan struct{})
	f := newFixture(t, "openai", gated(release))
	running := f.submit(convo.Input{Text: "hold"})
	queued := f.submit(convo.Input{SessionID: running.SessionID, Text: "dropped"})
	waited := make(chan convo.Awaited)
	go func() { waited <- f.awaitFor(queued, patienceMs) }()
	cleared, err := f.Clear(t.Context(), f.caller, convo.Ref{SessionID: running.SessionID})
	equal(t, "cleared", fmt.Sprint(cleared.SubmissionIDs, err), fmt.Sprint([]string{queued.SubmissionID}, nil))
	got := <-waited
	ended(t, got, convo.Interrupted, convo.InputCleared)
	equal(t, "messages", len(got.Messages), 0)
	close(release)
	ended(t, f.await(running), convo.Success, convo.EndTurn)
	equal(t, "requests", len(f.model.Requests()), 1)
}

func TestWaitingWithoutASubmissionObservesTheLane(t *testing.T) {
	release := make(chan struct{})
	f := newFixture(t, "openai", gated(release))
	first := f.submit(convo.Input{Text: "hold"})
	last := f.submit(convo.Input{SessionID: first.SessionID, Text: "last"})
	lane := convo.Receipt{ExecutionID: first.ExecutionID}
	if e := f.awaitFor(lane, 1).Execution; e.SubmissionID != first.SubmissionID || e.Queued != 1 {
		t.Errorf("the busy lane is %+v", e)
	}
	close(release)
	equal(t, "submission", f.await(lane).SubmissionID, last.SubmissionID)
	equal(t, "the first run's messages", transcript(f.await(first).Messages), "user: hold | assistant: re hold")
}

func TestAFailureBeforeTheModelIsAskedBelongsToItsInput(t *testing.T) {
	f := newFixture(t, "openai", echoing)
	failing := f.submit(convo.Input{Text: "one", Model: "missing"})
	ended(t, f.await(f.submit(convo.Input{SessionID: failing.SessionID, Text: "two", Model: "mock/m"})), convo.Success, convo.EndTurn)
	got := f.await(failing)
	ended(t, got, convo.Failed, convo.Error)
	equal(t, "error", got.Execution.Error.Message, "no such model")
	equal(t, "messages", transcript(got.Messages), "user: one")
}

func TestBadInputIsRefused(t *testing.T) {
	f := newFixture(t, "openai", echoing)
	for _, test := range []struct {
		input convo.Input
		code  fault.Code
	}{
		{convo.Input{Text: " \n"}, fault.Usage},
		{convo.Input{Text: strings.Repeat("x", maxInputBytes+1)}, fault.Limit},
		{convo.Input{Text: "x", Images: []convo.Image{{Data: "bm90IGFuIGltYWdl"}}}, fault.Usage},
		{convo.Input{Text: "x", SessionID: "../elsewhere"}, fault.NotFound},
	} {
		if _, err := f.Submit(t.Context(), f.caller, test.input); !fault.Is(err, test.code) {
			t.Errorf("%.60v gave %v, want %s", test.input, err, test.code)
		}
	}
}

func TestATokenSeesOnlyItsOwnConversations(t *testing.T) {
	f := newFixture(t, "openai", echoing)
	f.caller.Owner = "a"
	session := f.say("", "mine").Execution.ID
	ctx, other := t.Context(), Caller{Owner: "b"}
	_, get := f.Get(ctx, other, convo.Ref{SessionID: session})
	_, history := f.History(ctx, other, convo.HistoryQuery{SessionID: session})
	_, submit := f.Submit(ctx, other, convo.Input{SessionID: session, Text: "x"})
	_, await := f.Await(ctx, other, convo.Await{ExecutionID: session})
	_, events := f.Events(ctx, other, convo.EventQuery{SessionID: session})
	for i, err := range []error{get, history, submit, await, events, f.Delete(ctx, other, convo.Ref{SessionID: session})} {
		if !fault.Is(err, fault.NotFound) {
			t.Errorf("operation %d gave %v", i, err)
		}
	}
	for owner, visible := range map[string]bool{"a": true, "b": false, "": true} {
		list, _ := f.List(ctx, Caller{Owner: owner}, convo.ListQuery{})
		all, _ := f.Events(ctx, Caller{Owner: owner}, convo.EventQuery{})
		equal(t, "listed to "+owner, len(list.Conversations) > 0, visible)
		equal(t, "events for "+owner, len(all.Events) > 0, visible)
	}
}

func TestAConversationKeepsToTheServersOfItsToken(t *testing.T) {
	for _, servers := range [][]string{{}, {"wiki"}} {
		f := newFixture(t, "openai", echoing)
		f.caller = Caller{Owner: "a", Servers: servers}
		session := f.say("", "from the token").Execution.ID
		f.caller = Caller{}
		f.say(session, "from the user")
		equal(t, "the servers in reach", fmt.Sprintf("%q %#v", f.opener.Owner, f.opener.Servers), fmt.Sprintf(`"" %#v`, servers))
	}
}

func TestEndingAnOwnersRunsLeavesTheOthers(t *testing.T) {
	release := make(chan struct{})
	f := newFixture(t, "openai", gated(release))
	f.caller.Owner = "kept"
	other := f.submit(convo.Input{Text: "hold"})
	f.caller.Owner = "revoked"
	running := f.submit(convo.Input{Text: "hold"})
	queued := f.submit(convo.Input{SessionID: running.SessionID, Text: "dropped"})
	f.caller.Owner = ""
	f.event(other, convo.EventText)
	f.event(running, convo.EventText)

	equal(t, "error", f.EndRuns(t.Context(), "revoked"), nil)
	equal(t, "outcome", f.await(running).Execution.Outcome, convo.Interrupted)
	ended(t, f.await(queued), convo.Interrupted, convo.InputCleared)
	f.change(func() { equal(t, "open toolboxes", f.open, 1) })
	_, err := f.Submit(t.Context(), Caller{Owner: "revoked"}, convo.Input{Text: "was on its way"})
	equal(t, "a late input is refused", fault.Is(err, fault.Denied), true)
	close(release)
	ended(t, f.await(other), convo.Success, convo.EndTurn)
}

func TestDeleteStopsTheRunAndItsServers(t *testing.T) {
	f := newFixture(t, "openai", gated(nil))
	receipt := f.submit(convo.Input{Text: "hold"})
	f.submit(convo.Input{SessionID: receipt.SessionID, Text: "queued"})
	f.event(receipt, convo.EventText)
	equal(t, "deleting", f.Delete(t.Context(), f.caller, convo.Ref{SessionID: receipt.SessionID}), nil)
	list, _ := f.List(t.Context(), f.caller, convo.ListQuery{})
	events, _ := f.Events(t.Context(), f.caller, convo.EventQuery{})
	equal(t, "what is left", len(list.Conversations)+len(events.Events)+f.open, 0)
	equal(t, "requests", len(f.model.Requests()), 1)
}

func TestDeleteEndsTheWaitForEvents(t *testing.T) {
	f := newFixture(t, "openai", echoing)
	session := f.say("", "hello").Execution.ID
	waited := make(chan error)
	go func() {
		_, err := f.Events(t.Context(), f.caller, convo.EventQuery{SessionID: session, Cursor: f.events.cursor(), TimeoutMs: patienceMs})
		waited <- err
	}()
	equal(t, "deleting", f.Delete(t.Context(), f.caller, convo.Ref{SessionID: session}), nil)
	equal(t, "the conversation is not found", fault.Is(<-waited, fault.NotFound), true)
}

func TestOnlySomeIdleConversationsKeepTheirServers(t *testing.T) {
	f := newFixture(t, "openai", echoing)
	f.closed = make(chan struct{}, 2*maxResting)
	for range maxResting + 3 {
		f.say("", "hello")
	}
	for range 3 {
		<-f.closed
	}
	f.change(func() { equal(t, "open toolboxes", f.open, maxResting) })
}

func TestOnlySomeSuspendedConversationsKeepTheirServers(t *testing.T) {
	f := newFixture(t, "openai", func(modeltest.Request) modeltest.Reply {
		return modeltest.Calling(convo.AskUser, `{"question":"Which?"}`)
	})
	f.closed = make(chan struct{}, 2*maxResting)
	for range maxResting + 1 {
		f.say("", "hello")
	}
	<-f.closed
	f.change(func() { equal(t, "open toolboxes", f.open, maxResting) })
}

func TestToolsThatComeAndGoAreAnnounced(t *testing.T) {
	f := newFixture(t, "openai", echoing)
	snapshot, err := f.Attach(t.Context(), f.caller, convo.Ref{})
	if err != nil {
		t.Fatal(err)
	}
	since := convo.Receipt{SessionID: snapshot.Conversation.ID, Cursor: snapshot.Cursor}
	f.change(func() { f.declared = []model.Tool{tool("s__new", `{}`)} })
	f.changed()
	event := f.event(since, convo.EventTools)
	equal(t, "change", fmt.Sprint(event.Added, event.Removed), "[s__new] [s__echo]")

	since.Cursor = f.event(convo.Receipt{SessionID: since.SessionID, Cursor: event.Cursor}, convo.EventServers).Cursor
	f.changed() // with the same tools
	f.event(since, convo.EventServers)
}

func TestPagesCoverEverythingOnce(t *testing.T) {
	f := newFixture(t, "openai", echoing)
	var session string
	for i := range 5 {
		session = f.say("", fmt.Sprint(i)).Execution.ID
	}
	last := f.submit(convo.Input{SessionID: session, Text: "more"})
	f.await(last)

	var titles, texts, kinds []string
	for page := (convo.ConversationPage{More: true}); page.More; {
		page, _ = f.List(t.Context(), f.caller, convo.ListQuery{Cursor: page.NextCursor, Limit: 2})
		for _, c := range page.Conversations {
			titles = append(titles, c.Title)
		}
	}
	equal(t, "titles", fmt.Sprint(titles), "[4 3 2 1 0]")
	for page := (convo.MessagePage{More: true}); page.More; {
		page, _ = f.History(t.Context(), f.caller, convo.HistoryQuery{SessionID: session, Cursor: page.NextCursor, Limit: 3, Backward: true})
		texts = append(texts, transcript(page.Messages))
	}
	equal(t, "history", fmt.Sprint(texts), "[assistant: re 4 | user: more | assistant: re more user: 4]")
	for cursor := last.Cursor; ; {
		page, _ := f.Events(t.Context(), f.caller, convo.EventQuery{Cursor: cursor, Limit: 1})
		if cursor = page.NextCursor; len(page.Events) == 0 {
			break
		}
		kinds = append(kinds, string(page.Events[0].Type))
	}
	equal(t, "events", fmt.Sprint(kinds), "[state state message message state]")
}
