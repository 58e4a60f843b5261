package engine_test

import (
	"sync/atomic"
	"testing"

	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/policy"
	"github.com/toolpost/toolpost/internal/upstream"
)

// onlooker is a peer that counts the changes that it is told of.
type onlooker struct {
	*clerk
	changes atomic.Int32
}

func (l *onlooker) Changed() { l.changes.Add(1) }

func TestAChatHearsOfEachChangeOfState(t *testing.T) {
	o := newOffice(t)
	s, peer := o.open(policy.Chat), &onlooker{clerk: new(clerk)}
	s.Attach(peer)
	o.declare(`"permission":"allow"`, "")
	o.must(s.Reload())
	hears := func(want upstream.State) {
		t.Helper()
		o.eventually("the news of "+string(want), func() bool { return peer.changes.Swap(0) > 0 && s.Servers()[0].State == want })
	}
	o.text(s, "fake__echo", "{}")
	hears(upstream.Ready)
	o.engine.Stop(engine.Selector{Server: "fake"})
	hears(upstream.Idle)
	o.text(s, "fake__echo", "{}") // with the same catalogue
	hears(upstream.Ready)
}
