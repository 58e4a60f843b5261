package tune

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyARapidRunOfSingleCallsKeepsTheProcessAwake(t *testing.T) {
	for name, test := range map[string]struct {
		pause    time.Duration
		together int32
		awake    bool
	}{
		"a script's loop":    {100 * time.Microsecond, 1, true},
		"an agent's pace":    {5 * time.Millisecond, 1, false},
		"calls side by side": {100 * time.Microsecond, 2, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			w := &waker{epoch: time.Now(), start: make(chan struct{}, 1)}
			for range 10 * shortestRun {
				w.note(test.together)
				time.Sleep(test.pause)
				w.note(-test.together)
			}
			if awake := w.now() < w.until.Load(); awake != test.awake {
				t.Errorf("%s: awake is %v", name, awake)
			}
			if time.Sleep(time.Millisecond); w.now() < w.until.Load() {
				t.Errorf("%s: still awake after the last call", name)
			}
		})
	}
}
