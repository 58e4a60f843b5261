package upstream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/jsonrpc"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/rawjson"
)

// eachEra runs a test on the fake clock.
func eachEra(t *testing.T, test func(*testing.T, *rig, fakemcp.Journal)) {
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				journal := fakemcp.NewJournal(t)
				r := inMemory(t, fakemcp.New("--era", era, journal.Flag()))
				if era == "modern" {
					r.spec.ProtocolVersion = protocol.Modern
				}
				test(t, r, journal)
			})
		})
	}
}

// gate returns the arguments of a sleep that lasts until open is called.
func gate(t *testing.T) (arguments string, open func()) {
	path := filepath.Join(t.TempDir(), "gate")
	return fmt.Sprintf(`{"until":%q}`, path), func() { expect(t, "opening the gate", os.WriteFile(path, nil, 0o600), nil) }
}

func TestResultsAndErrorsKeepTheirBytes(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		const want = `{"z":1.0,"content":[{"type":"new","n":12345678901234567890}],"a":"\u00e9é","resultType":"complete"}`
		got, err := r.Do(t.Context(), toolCall(nil, "raw", `{"result":`+want+`}`))
		expect(t, "error", err, nil)
		expect(t, "result", string(got), want)

		_, err = r.try("raw", `{"error":{"code":-7,"message":"no","data":{"b":1,"a":2}}}`)
		expectFault(t, err, fault.ServerError, fault.RanUnknown, `server "fake": no`)
		if rpc, ok := errors.AsType[*jsonrpc.Error](err); !ok || rpc.Code != -7 || string(rpc.Data) != `{"b":1,"a":2}` {
			t.Errorf("got %+v, want the server's own error", rpc)
		}
	})
}

func TestCallersShareOneStartAndGetTheirOwnResults(t *testing.T) {
	journal := fakemcp.NewJournal(t)
	r := child(t, journal.Flag())
	var callers sync.WaitGroup
	for n := range 20 {
		callers.Go(func() {
			arguments := fmt.Sprintf(`{"n":%d}`, n)
			got, err := r.try("echo", arguments)
			expect(t, "error", err, nil)
			expect(t, "echo", got, arguments)
		})
	}
	callers.Wait()
	expect(t, "starts", journal.Count("start"), 1)
}

func TestCallerMetaPassesButNotItsTokenOrProtocolKeys(t *testing.T) {
	r := inMemory(t, fakemcp.New())
	request := toolCall(nil, "params", "{}")
	request.Meta = rawjson.Value(`{"trace":1.0,"progressToken":"mine","io.modelcontextprotocol/protocolVersion":"x"}`)
	result, err := r.Do(t.Context(), request)
	expect(t, "error", err, nil)
	got := protocol.ParseResult(result).Text()
	if !strings.HasPrefix(got, `{"name":"params","arguments":{},"_meta":{"trace":1.0,"progressToken":`) || strings.Contains(got, "mine") || strings.Contains(got, protocol.MetaPrefix) {
		t.Errorf("the server got %s", got)
	}
}

func TestMetaJoinsAnyParams(t *testing.T) {
	c := &connection{}
	for params, want := range map[string]string{
		``: `{`, `{}`: `{`, " { \n} ": `{`, `{"a":{}}`: `{"a":{},`, `{ "a": "}" } `: `{ "a": "}",`,
	} {
		got := c.params(&Request{Method: protocol.CallTool, Params: rawjson.Value(params)}, rawjson.Int(1))
		expect(t, params, string(got), want+`"_meta":{"progressToken":1}}`)
	}
}

func TestProgressKeepsALongCallAlive(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		caller := new(person)
		_, err := r.tryAs(caller, "sleep", `{"ms":180000,"progressMs":20000}`)
		expect(t, "error", err, nil)
		expect(t, "progress", caller.progress.Load(), 9)
		_, err = r.tryAs(nil, "sleep", `{"ms":180000,"progressMs":20000}`)
		expect(t, "error with nobody listening", err, nil)
	})
}

func TestCancellingOneCallLetsTheOtherFinish(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, journal fakemcp.Journal) {
		arguments, open := gate(t)
		ctx, cancel := context.WithCancel(t.Context())
		kept, dropped := r.begin(t.Context(), "sleep", arguments), r.begin(ctx, "sleep", `{"ms":600000}`)
		journal.Await(t, "call sleep", 2)
		cancel()
		expectFault(t, <-dropped, fault.Cancelled, fault.RanUnknown)
		journal.Await(t, `cancel sleep {"ms":600000}`, 1)
		open()
		expect(t, "the other call", <-kept, nil)
		expect(t, "cancellations", journal.Count("cancel"), 1)
	})
}

func TestCancellationArrivesEvenIfTheInstanceClosesAtOnce(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, journal fakemcp.Journal) {
		ctx, cancel := context.WithCancel(t.Context())
		done := r.begin(ctx, "sleep", `{"ms":600000}`)
		journal.Await(t, "call sleep", 1)
		cancel()
		<-done
		r.Close()
		journal.Await(t, "cancel sleep", 1)
	})
}

func TestTimeoutCancelsOnlyItsCall(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, journal fakemcp.Journal) {
		other := r.begin(t.Context(), "sleep", `{"ms":90000,"progressMs":1000}`)
		_, err := r.try("sleep", `{"ms":90000}`)
		expectFault(t, err, fault.Timeout, fault.RanUnknown, "1m0s", "may have run", "callTimeoutMs")
		expect(t, "the other call", <-other, nil)
		r.call("echo", "{}")
		expect(t, "cancelled", strings.Join(journal.Lines("cancel"), ";"), `sleep {"ms":90000}`)
		expect(t, "connections", r.dials.Load(), 1)
	})
}

func TestHungServerIsRestartedForTheNextCall(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, journal fakemcp.Journal) {
		// Calls that time out together must not each leave the probe to the other.
		first, second := r.begin(t.Context(), "hang", "{}"), r.begin(t.Context(), "hang", "{}")
		expectFault(t, <-first, fault.Timeout, fault.RanUnknown)
		expectFault(t, <-second, fault.Timeout, fault.RanUnknown)
		r.call("echo", "{}")
		expect(t, "connections", r.dials.Load(), 2)
		expect(t, "calls", journal.Count("call hang"), 2)
	})
}

func TestSteadyCallsDoNotKeepAServerHung(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		first := r.begin(t.Context(), "hang", "{}")
		time.Sleep(time.Second)
		overlapping := r.begin(t.Context(), "echo", "{}")
		expectFault(t, <-first, fault.Timeout, fault.RanUnknown)
		r.call("echo", "{}")
		expectFault(t, <-overlapping, fault.Timeout, fault.RanUnknown)
		expect(t, "connections", r.dials.Load(), 2)
	})
}

func TestCallThatMayHaveRunIsNeverSentAgain(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, journal fakemcp.Journal) {
		_, err := r.try("crash", "{}")
		expectFault(t, err, fault.ConnectionLost, fault.RanUnknown, "outcome is unknown", "toolpost logs fake")
		expect(t, "retryable", fault.From(err).Retryable, false)
		expect(t, "the next call", r.call("echo", `{"a":1}`), `{"a":1}`)
		expect(t, "crashes", journal.Count("call crash"), 1)
		expect(t, "echoes", journal.Count("call echo"), 1)
	})
}

func TestClockPausesWhileThePersonIsAsked(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		got, err := r.tryAs(&person{name: "Ada", delay: 10 * callTimeout}, "elicit", "{}")
		expect(t, "error", err, nil)
		expect(t, "answer", got, `{"action":"accept","content":{"name":"Ada"}}`)
	})
}

func TestQuestionWithNobodyToAskGoesToTheOwner(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		got, err := r.tryAs(nil, "elicit", "{}")
		expect(t, "error", err, nil)
		expect(t, "answer", got, string(protocol.Declined()))
	})
}

func TestQuestionNeverReachesAnotherClient(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, journal fakemcp.Journal) {
		arguments, open := gate(t)
		bystander := r.begin(t.Context(), "sleep", arguments)
		journal.Await(t, "call sleep", 1)
		got, err := r.tryAs(&person{name: "Ada"}, "elicit", "{}")
		expect(t, "error", err, nil)
		if r.spec.Type == "http" || r.Catalog().ProtocolVersion == protocol.Modern {
			expect(t, "answer", got, `{"action":"accept","content":{"name":"Ada"}}`)
		} else { // nothing says which call the question belongs to
			expect(t, "answer", got, string(protocol.Declined()))
			expect(t, "contested", r.contested.Load(), 1)
		}
		open()
		expect(t, "the other call", <-bystander, nil)
	})
}

func TestCancellingACallWithdrawsItsQuestion(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		caller := &person{delay: time.Hour}
		_, _ = r.Do(ctx, toolCall(caller, "elicit", "{}"))
		synctest.Wait()
		expect(t, "questions withdrawn", caller.withdrawn.Load(), 1)
	})
}

func TestLogMessagesReachTheCallerAndTheLog(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		caller := &person{level: "debug"}
		_, err := r.tryAs(caller, "log", `{"level":"warning","text":"low on disk"}`)
		expect(t, "error", err, nil)
		expect(t, "messages", caller.logs.Load(), 1)
		expect(t, "logged", r.heard("log: warning: low on disk"), true)
	})
}

func TestLargeResultArrivesWhole(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		expect(t, "letters", strings.Count(r.call("blob", `{"bytes":20000000}`), "z"), 20_000_000)
	})
}

func TestNoiseOnBothOutputsCostsNothing(t *testing.T) {
	r := child(t, "--junk", "--flood", "10000000")
	for range 3 {
		expect(t, "echo", r.call("echo", `{"a":1}`), `{"a":1}`)
	}
	expect(t, "connections", r.dials.Load(), 1)
	r.Close()
	expect(t, "banner logged", r.heard("Fake server v1 is ready!"), true)
	expect(t, "JSON line logged", r.heard(`"msg":"listening"`), true)
	expect(t, "stderr logged", r.heard("stderr: eeee"), true)
	if size := len(strings.Join(r.news, "")); size > 64<<10 {
		t.Errorf("the log took %d bytes", size)
	}
}

func TestLinePastTheLimitFailsOnlyItsCall(t *testing.T) {
	r := child(t)
	_, err := r.try("blob", fmt.Sprintf(`{"bytes":%d}`, jsonrpc.MaxMessage))
	expectFault(t, err, fault.Limit, fault.RanYes, "128 MiB")
	r.call("echo", "{}")
	expect(t, "connections", r.dials.Load(), 1)
}

// The first of a script's calls may wait for approval while the server hangs.
func TestCallThatWaitsItsTurnDoesNotKeepAServerHung(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, journal fakemcp.Journal) {
		var line Line
		first, second := toolCall(new(person), "echo", `{"n":1}`), toolCall(new(person), "echo", `{"n":2}`)
		first.Place, second.Place = line.Join(), line.Join()
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		waiting := make(chan error, 1)
		go func() {
			_, err := r.Do(ctx, second)
			waiting <- err
		}()
		expectFault(t, <-r.begin(ctx, "hang", "{}"), fault.Timeout, fault.RanUnknown)
		_, err := r.Do(ctx, first)
		expect(t, "first", err, nil)
		expect(t, "second", <-waiting, nil)
		expect(t, "calls", strings.Join(journal.Lines("call echo"), ""), `{"n":1}{"n":2}`)
	})
}
