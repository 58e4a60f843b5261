package control

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpost/toolpost/internal/daemon"
	"github.com/toolpost/toolpost/internal/engine"
	"github.com/toolpost/toolpost/internal/home"
)

func TestASuspendedGatewayIsWaitedForOnce(t *testing.T) {
	dirs := home.Dirs{Config: t.TempDir(), State: t.TempDir()}
	s := NewServer(engine.New(engine.Options{Dirs: dirs}))
	defer s.Close()
	var asked atomic.Int32
	resumed := make(chan struct{})
	_, stop, err := daemon.Announce(dirs, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			asked.Add(1)
		}
		<-resumed
		s.ServeHTTP(w, r)
	}))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()

	hurried, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	for _, ctx := range []context.Context{hurried, t.Context(), t.Context()} {
		if got := s.engines(ctx); len(got) != 1 || got[0].Error == "" || asked.Load() > 1 {
			t.Errorf("asked %d times, and got %+v", asked.Load(), got)
		}
	}
	close(resumed)
	for deadline := time.Now().Add(time.Minute); s.engines(t.Context())[0].Error != ""; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it is still held as silent")
		}
	}
}
