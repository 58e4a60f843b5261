package agent

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/toolpost/toolpost/internal/agent/convo"
	"github.com/toolpost/toolpost/internal/agent/model"
	"github.com/toolpost/toolpost/internal/agent/modeltest"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/home"
)

const doomedArgument = "-doomed"

// runIfDoomed is a process that queues one input behind another, whose tool call
// never returns. It prints their ids once that call has begun.
func runIfDoomed() {
	if len(os.Args) != 4 || os.Args[1] != doomedArgument {
		return
	}
	ctx, calling := context.Background(), make(chan struct{})
	f := &fixture{target: model.Target{API: "openai", BaseURL: os.Args[3], Window: 100_000}}
	f.handle = func(context.Context, Call) (Result, error) {
		close(calling)
		select {}
	}
	a, err := Open(ctx, home.Dirs{State: os.Args[2]}, func(context.Context, Caller, string, func()) (Toolbox, error) { return fixtureBox{f}, nil })
	if err != nil {
		panic(err)
	}
	running, _ := a.Submit(ctx, Caller{}, convo.Input{Text: "call"})
	queued, _ := a.Submit(ctx, Caller{}, convo.Input{SessionID: running.SessionID, Text: "queued"})
	<-calling
	fmt.Println(running.SessionID, running.SubmissionID, queued.SubmissionID)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(1)
}

func TestACrashLosesNoInputAndRepeatsNoCall(t *testing.T) {
	f := newFixture(t, "openai", func(r modeltest.Request) modeltest.Reply {
		if r.Last().Text == "call" {
			return modeltest.Calling("s__echo", `{}`)
		}
		return echoing(r)
	})
	child := exec.CommandContext(t.Context(), os.Args[0], doomedArgument, f.dirs.State, f.model.URL)
	stdin, _ := child.StdinPipe()
	defer stdin.Close()
	stdout, _ := child.StdoutPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	var session string
	var running, queued convo.Receipt
	if _, err := fmt.Fscan(bufio.NewReader(stdout), &session, &running.SubmissionID, &queued.SubmissionID); err != nil {
		t.Fatal(err)
	}
	running.ExecutionID, queued.ExecutionID = session, session

	equal(t, "the run of a live process", f.awaitFor(running, 1).Execution.State, convo.Running)
	_, err := f.Submit(t.Context(), f.caller, convo.Input{SessionID: session, Text: "too early"})
	equal(t, "a second runner is refused", fault.Is(err, fault.Unavailable), true)

	_ = child.Process.Kill()
	_ = child.Wait()
	got := f.await(running)
	ended(t, got, convo.Interrupted, convo.Crashed)
	equal(t, "messages", transcript(got.Messages), "user: call | assistant: [s__echo {}]")
	equal(t, "the queued input after a wait", f.awaitFor(queued, 20).Execution.State, convo.Queued)
	equal(t, "requests", len(f.model.Requests()), 1)

	f.say(session, "next")
	equal(t, "the queued input's run", transcript(f.await(queued).Messages), "user: queued | assistant: re queued")
	contains(t, "the lost result", f.model.Requests()[1].Messages[2].Text, "It may have run")
	equal(t, "calls", len(f.called()), 0)
}

func TestShutdownInterruptsTheRunAndKeepsTheQueue(t *testing.T) {
	f := newFixture(t, "openai", gated(nil))
	running := f.submit(convo.Input{Text: "hold"})
	f.submit(convo.Input{SessionID: running.SessionID, Text: "queued"})
	f.event(running, convo.EventText)
	equal(t, "closing", f.Close(), nil)
	equal(t, "open toolboxes", f.open, 0)

	f.Agent = f.openAgent()
	ended(t, f.await(running), convo.Interrupted, convo.Shutdown)
	snapshot, _ := f.Get(t.Context(), f.caller, convo.Ref{SessionID: running.SessionID})
	if len(snapshot.Queue) != 1 || snapshot.Queue[0].Text != "queued" {
		t.Errorf("queue = %+v", snapshot.Queue)
	}
	page, _ := f.Events(t.Context(), f.caller, convo.EventQuery{Cursor: running.Cursor})
	equal(t, "an old cursor is told that it missed events", page.Missed, true)
}
