package upstream

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/toolpost/toolpost/internal/config"
	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
	"github.com/toolpost/toolpost/internal/protocol"
	"github.com/toolpost/toolpost/internal/transport"
)

func (r *rig) expectStateAfter(wait time.Duration, want State) {
	r.t.Helper()
	time.Sleep(wait)
	synctest.Wait()
	expect(r.t, "state", r.Status().State, want)
}

func TestServerThatExitsAtStartSaysWhyAndRecovers(t *testing.T) {
	reason, journal := filepath.Join(t.TempDir(), "reason"), fakemcp.NewJournal(t)
	expect(t, "error", os.WriteFile(reason, []byte("no database here"), 0o600), nil)
	r := child(t, "--exit-while", reason, journal.Flag()).onDemand()
	for range 10 {
		_, err := r.try("echo", "{}")
		expectFault(t, err, fault.Unavailable, fault.RanNo, "exited with code 1", "no database here", "see `toolpost logs fake`")
	}
	expect(t, "starts", journal.Count("start"), 10)
	expect(t, "state", r.Status().State, Failed)
	expect(t, "error", os.Remove(reason), nil)
	r.call("echo", "{}")
	expect(t, "state", r.Status().State, Ready)
}

func TestReconnectingBacksOffGivesUpAndResumesOnACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakemcp.New()
		var down atomic.Bool
		r := newRig(t, config.Stdio, func(_ context.Context, _ config.Transport, to transport.Receiver) (transport.Conn, error) {
			if down.Load() {
				return nil, fault.New(fault.Unavailable, "it is down")
			}
			return server.Dial(to), nil
		})
		r.call("echo", "{}")
		server.Restart()
		r.expectStateAfter(usualTiming().Backoff.Initial, Ready)

		r.call("echo", "{}")
		down.Store(true)
		server.Restart()
		r.expectStateAfter(0, Reconnecting)
		r.expectStateAfter(10*usualTiming().Backoff.Max, Failed)
		r.expectStateAfter(time.Hour, Failed)
		expect(t, "connections tried", r.dials.Load(), 2+10)

		down.Store(false)
		r.call("echo", "{}")
	})
}

func TestBackoffStaysUnderItsCap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		longest := time.Duration(rapid.Int64Range(1, int64(30*24*time.Hour)).Draw(t, "longest"))
		initial := time.Duration(rapid.Int64Range(1, int64(longest)).Draw(t, "initial"))
		if got := backoff(initial, longest, rapid.IntRange(0, 1000).Draw(t, "failures")); got < 0 || got >= longest {
			t.Fatalf("got %v", got)
		}
	})
}

func TestSlowStartIsAwaitedAndSilenceIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := inMemory(t, fakemcp.New("--start-delay", "45s"))
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := slow.Do(impatient, toolCall(nil, "echo", "{}"))
		expectFault(t, err, fault.Timeout, fault.RanNo, "starting")
		slow.call("echo", "{}")
		expect(t, "connections", slow.dials.Load(), 1)

		_, err = inMemory(t, fakemcp.New("--silent")).try("echo", "{}")
		expectFault(t, err, fault.Unavailable, fault.RanNo, `"fake" did not answer within 1m0s`, "startupTimeoutMs")
	})
}

func TestUnusedServersStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakemcp.New()
		r := inMemory(t, server)
		timing := usualTiming()
		timing.Idle = 30 * time.Minute
		r.SetTiming(timing)
		r.connect()
		r.expectStateAfter(discoveryLinger, Idle)

		r.call("sleep", `{"ms":7200000,"progressMs":30000}`)
		r.expectStateAfter(29*time.Minute, Ready)
		r.expectStateAfter(time.Minute, Idle)

		r.call("echo", "{}")
		for range 31 { // as a proxy that cuts idle streams does
			server.Restart()
			time.Sleep(time.Minute)
		}
		r.expectStateAfter(0, Idle)
	})
}

func TestSubscriptionSurvivesAReconnect(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		stop, err := r.Subscribe(t.Context(), "fake://text")
		if err != nil {
			t.Fatal(err)
		}
		defer stop()
		_, _ = r.try("crash", "{}")
		eventually(t, "the update", func() bool {
			r.call("touch", `{"uri":"fake://text"}`)
			return r.heard(protocol.ResourceUpdated)
		})
	})
}

func TestRetireLetsCallsFinishAndCloseDoesNot(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		short, long := r.begin(t.Context(), "sleep", `{"ms":1000}`), r.begin(t.Context(), "sleep", `{"ms":50000}`)
		synctest.Wait()
		go r.Retire()
		expect(t, "a call in flight", <-short, nil)
		_, err := r.try("echo", "{}")
		expect(t, "a new call is refused", errors.Is(err, ErrRetired), true)
		r.Close()
		expectFault(t, <-long, fault.ConnectionLost, fault.RanUnknown, "stopped")
	})
}

func TestCloseDuringAProbeStartsNothing(t *testing.T) {
	eachEra(t, func(t *testing.T, r *rig, _ fakemcp.Journal) {
		_, _ = r.try("hang", "{}")
		waiting := r.begin(t.Context(), "echo", "{}")
		synctest.Wait()
		r.Close()
		expect(t, "refused", errors.Is(<-waiting, ErrRetired), true)
		expect(t, "connections", r.dials.Load(), 1)
	})
}

func TestStopEndsAStartAndTheNextCallStartsAfresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := inMemory(t, fakemcp.New("--start-delay", "10s"))
		waiting := r.begin(t.Context(), "echo", "{}")
		r.expectStateAfter(time.Second, Connecting)
		r.Stop()
		expectFault(t, <-waiting, fault.Unavailable, fault.RanNo, "stopped while it was starting")
		r.expectStateAfter(time.Minute, Idle)
		r.call("echo", "{}")
	})
}

func TestEveryCallRunsAtMostOnceWhateverHappens(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig, journal fakemcp.Journal) {
		const callers, each = 8, 25
		var outcomes [callers * each]error
		var running sync.WaitGroup
		for caller := range callers {
			running.Go(func() {
				for n := caller * each; n < (caller+1)*each; n++ {
					switch n % 37 {
					case 5:
						_, _ = r.try("crash", "{}")
					case 20:
						r.Stop()
					}
					arguments := fmt.Sprintf(`{"n":%d}`, n)
					var got string
					if got, outcomes[n] = r.try("write", arguments); outcomes[n] == nil {
						expect(t, "result", got, arguments)
					}
				}
			})
		}
		running.Wait()
		r.call("echo", "{}")
		runs := map[string]int{}
		for _, arguments := range journal.Lines("call write") {
			runs[arguments]++
		}
		for n, err := range outcomes {
			ran := runs[fmt.Sprintf(`{"n":%d}`, n)]
			if ran > 1 || err == nil && ran == 0 || err != nil && fault.From(err).Ran == fault.RanNo && ran > 0 {
				t.Errorf("call %d ran %d times, and ended with: %v", n, ran, err)
			}
		}
		expect(t, "in flight", r.Status().InFlight, 0)
	})
}
