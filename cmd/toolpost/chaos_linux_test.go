package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/fakemcp"
	"github.com/toolpost/toolpost/internal/fault"
)

var (
	chaosSeed     = flag.Uint64("chaos.seed", 1, "the seed of the calls and faults")
	chaosCalls    = flag.Int("chaos.calls", 600, "how many calls to make")
	chaosSessions = flag.Int("chaos.sessions", 5, "how many sessions make them; every fifth is a shell")
	chaosEvery    = flag.Int("chaos.every", 40, "how many calls pass between faults")
	chaosFor      = flag.Duration("chaos.for", 0, "spread the calls over this time")
)

// chaosServers covers each transport, both eras, and each way to share.
var chaosServers = []string{"own", "project", "user", "http", "modern", "sse", "ws"}

type chaos struct {
	*rig
	remotes []*fakemcp.Server
	config  string
	hosts   []*rigHost
	began   time.Time
	made    atomic.Int64

	mu      sync.Mutex
	random  *rand.Rand // for faults
	faults  map[string]int
	replies map[string]rigReply // by the call's tool and arguments, which no other call has
}

// TestChaos makes calls from many sessions while servers and the daemon are broken.
// The seed fixes what is tried; when each thing lands is up to the scheduler.
func TestChaos(t *testing.T) {
	c := newChaos(t)
	sessions := make([]func(tool, arguments string) rigReply, *chaosSessions)
	for i := range sessions {
		if user := c.in(fmt.Sprint("project", i%2), fmt.Sprint("TOOLPOST_SESSION=s", i)); i%5 == 4 {
			sessions[i] = user.call
		} else {
			c.hosts = append(c.hosts, user.serve())
			sessions[i] = c.hosts[len(c.hosts)-1].call
		}
	}
	c.useEverything(sessions)
	before := c.atRest()

	c.began = time.Now()
	var calling sync.WaitGroup
	for i, call := range sessions {
		calling.Go(func() { c.keepCalling(call, rand.New(rand.NewPCG(*chaosSeed, uint64(i+1)))) })
	}
	calling.Wait()

	c.useEverything(sessions)
	c.compareWithJournal()
	after := c.atRest()
	for deadline := time.Now().Add(rigPatience / 4); after.exceeds(before); after = c.atRest() {
		if time.Now().After(deadline) {
			t.Fatalf("at rest the engines held %+v before, and %+v after", before, after)
		}
	}
	t.Logf("at rest the engines held %+v before, and %+v after", before, after)
}

func newChaos(t *testing.T) *chaos {
	c := &chaos{rig: newRig(t), random: rand.New(rand.NewPCG(*chaosSeed, 0)), faults: map[string]int{}, replies: map[string]rigReply{}}
	remote := func(era string) string {
		c.remotes = append(c.remotes, fakemcp.New("--era", era, c.journal.Flag()))
		return c.remotes[len(c.remotes)-1].Listen(t)
	}
	c.config = fmt.Sprintf(`{"defaults": {"callTimeoutMs": 1000, "reconnect": {"initialDelayMs": 20}}, "mcpServers": {
		"own": {FAKE(), "env": {"EDITION": "%%d"}},
		"project": {FAKE(--era modern), "share": "project"},
		"user": {FAKE(--junk), "share": "user"},
		"http": {"url": "%s/mcp"},
		"modern": {"url": "%s/mcp"},
		"sse": {"url": "%s/sse", "type": "sse", "share": "user"},
		"ws": {"url": "ws%s/ws"}
	}, "directBudgetTokens": 1000000}`, remote("legacy"), remote("modern"), remote("legacy"), strings.TrimPrefix(remote("legacy"), "http"))
	c.configure(c.config, 0)
	return c
}

// useEverything shows that each session reaches each server. One that was left hung costs a call first.
func (c *chaos) useEverything(sessions []func(tool, arguments string) rigReply) {
	for _, call := range sessions {
		for _, server := range chaosServers {
			c.until(server+" answers", func() bool { return call(server+".echo", "{}").text == "{}" })
		}
	}
}

func (c *chaos) keepCalling(call func(tool, arguments string) rigReply, random *rand.Rand) {
	for done := false; !done && !c.t.Failed(); {
		var together sync.WaitGroup
		for range 1 + random.IntN(3) {
			n := int(c.made.Add(1))
			if done = n > *chaosCalls; done {
				break
			}
			time.Sleep(time.Until(c.began.Add(*chaosFor / time.Duration(*chaosCalls) * time.Duration(n))))
			if n%*chaosEvery == 0 {
				c.injectFault(n)
			}
			if testing.Verbose() && n%max(*chaosCalls/10, 1) == 0 {
				c.sample(n)
			}
			server, tool, arguments := chaosServers[random.IntN(len(chaosServers))], "write", fmt.Sprintf(`{"call":%d}`, n)
			switch chance := random.IntN(20 * *chaosEvery); {
			case chance == 0:
				tool = "hang"
			case chance < 5:
				tool = "crash"
			case chance < 2**chaosEvery:
				tool, arguments = "sleep", fmt.Sprintf(`{"call":%d,"ms":%d,"progressMs":10}`, n, random.IntN(100))
			}
			together.Go(func() {
				sent := time.Now()
				reply := call(server+"."+tool, arguments)
				if took := time.Since(sent); took > 10*time.Second {
					c.t.Logf("%s.%s took %v: %v", server, tool, took.Round(time.Second), reply.failure)
				}
				c.mu.Lock()
				defer c.mu.Unlock()
				c.replies[tool+" "+arguments] = reply
			})
		}
		together.Wait()
	}
}

// injectFault takes the kinds of fault in turn, so that a short run has them all.
func (c *chaos) injectFault(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	signalOne := func(part string, signal syscall.Signal) (victim rigProcess, found bool) {
		pick := c.random.Uint()
		if victims := c.processes(part); len(victims) > 0 {
			victim, found = victims[pick%uint(len(victims))], true
			victim.signal(signal)
		}
		return victim, found
	}
	var kind string
	done := true
	switch turn := n / *chaosEvery % 8; {
	case turn == 0 && n < *chaosCalls*2/3: // the last daemon lives long enough to show a leak
		kind = "daemon killed"
		_, done = signalOne(rigDaemon, syscall.SIGKILL)
	case turn == 1:
		kind = "server frozen"
		_, done = signalOne(rigServer, syscall.SIGSTOP)
	case turn == 2 || turn == 5:
		kind = "remote cut off"
		c.remotes[c.random.IntN(len(c.remotes))].Restart()
	case turn == 3:
		kind = "server slowed"
		var victim rigProcess
		if victim, done = signalOne(rigServer, syscall.SIGSTOP); done {
			time.AfterFunc(200*time.Millisecond, func() { victim.signal(syscall.SIGCONT) })
		}
	case turn == 4:
		kind = "config edited"
		c.configure(c.config, n)
	default:
		kind = "server killed"
		_, done = signalOne(rigServer, syscall.SIGKILL)
	}
	if done {
		c.faults[kind]++
	}
}

// compareWithJournal checks each reply against what the servers say that they were sent.
func (c *chaos) compareWithJournal() {
	runs := map[string]int{}
	for _, call := range c.journal.Lines("call ") {
		runs[call]++
	}
	outcomes := map[string]int{}
	for call, reply := range c.replies {
		tool, arguments, _ := strings.Cut(call, " ")
		outcome, right := "done", runs[call] == 1 && (tool == "write" && reply.text == arguments || tool == "sleep" && reply.text == "slept")
		if failure := reply.failure; failure != nil {
			outcome = fmt.Sprintf("%s (ran: %s)", failure.Code, failure.Ran)
			right = slices.Contains([]fault.Code{fault.Unavailable, fault.ConnectionLost, fault.Timeout}, failure.Code) &&
				(failure.Ran == fault.RanNo && runs[call] == 0 || failure.Ran == fault.RanUnknown && runs[call] <= 1)
		}
		if outcomes[outcome]++; !right {
			c.t.Errorf("%s ran %d times, and its caller got %q, %+v: %s", call, runs[call], reply.text, reply.failure, outcome)
		}
	}
	c.t.Logf("seed %d, %d sessions, %d calls in %v: %v; faults: %v",
		*chaosSeed, *chaosSessions, len(c.replies), time.Since(c.began).Round(time.Second), outcomes, c.faults)
	if len(c.replies) != *chaosCalls || outcomes["done"] == 0 || outcomes["done"] == *chaosCalls {
		c.t.Error("want every call answered, some with success and some with a failure")
	}
}

// atRest stops every server, and measures once only the gateways and the daemon are left.
func (c *chaos) atRest() rigHoldings {
	c.stop("")
	c.awaitCount("", len(c.hosts)+1)
	return c.holdings()
}

func (c *chaos) sample(n int) {
	c.t.Logf("%v, %d calls: %+v, %d processes", time.Since(c.began).Round(time.Second), n, c.holdings(), len(c.processes("")))
}
